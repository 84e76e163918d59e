#include "jpeg/content.h"

static int triangle(int phase)
{
    phase &= 511;
    return phase < 256 ? phase : 511 - phase;
}

static int smooth(uint32_t seed, int x, int y, int plane)
{
    return triangle((int)(seed & 255) * 37 + (x * (3 + plane) + y * (5 - plane)) / 4 + plane * 90);
}

static int clamp_level(int level)
{
    return level < 0 ? 0 : level > 255 ? 255 : level;
}

static int scene(uint32_t seed, int x, int y, int plane)
{
    uint32_t patch = content_hash(seed, (x + y / 3) / 23, y / 19, 3);
    int strength = (1 << patch % 8) - 1;
    int grain = (int)(content_hash(seed, x, y, patch & 8 ? plane : 0) & (uint32_t)strength);
    int edge = (int)(patch >> (8 + 6 * plane) & 63);
    return clamp_level(smooth(seed, x, y, plane) + edge - 32 + grain - strength / 2);
}

/* cos(step * pi / 16), times 128. */
static int cosine(int step)
{
    static const int half_turn[16] = {128, 126, 118, 106, 91,  71,   49,   25,
                                      0,   -25, -49, -71, -91, -106, -118, -126};
    return step & 16 ? -half_turn[step & 15] : half_turn[step & 15];
}

/* The block's own basis function of the DCT, in -127..127. */
static int wave(uint32_t seed, int x, int y)
{
    uint32_t block = content_hash(seed, x / 8, y / 8, 3);
    int across = cosine((2 * (x % 8) + 1) * (int)(block & 7));
    int down = cosine((2 * (y % 8) + 1) * (int)(block >> 3 & 7));
    return (block & 64 ? across : -across) * down / 129;
}

static int fading(uint32_t seed, int x, int y, int plane)
{
    uint32_t block = content_hash(seed, x / 8, y / 8, 3);
    int strength = 2 << __builtin_ctz(block | block >> 16 | 0x80);
    return 128 + (int)(content_hash(seed, x, y, plane) % (uint32_t)strength) - strength / 2;
}

static int level_at(const picture_spec *spec, int x, int y, int plane)
{
    uint32_t seed = spec->seed;
    if (spec->rgb)
        return spec->rgb[((size_t)y * (size_t)spec->width + (size_t)x) * 3 + (size_t)plane];
    switch (spec->content) {
    case CONTENT_SCENE:
        return scene(seed, x, y, plane);
    case CONTENT_SMOOTH:
        return smooth(seed, x, y, plane);
    case CONTENT_FLAT:
        return (int)(content_hash(seed, 0, 0, plane) & 255);
    case CONTENT_MID_GREY:
        return 128;
    case CONTENT_BLACK_AND_WHITE:
        return content_hash(seed, x, y, plane) & 1 ? 255 : 0;
    case CONTENT_WAVES:
        return 128 + wave(seed, x, y);
    case CONTENT_EXTREMES:
        return (wave(seed, x, y) > 0) != ((uint32_t)plane == seed % 4) ? 255 : 0;
    case CONTENT_FADING:
        return fading(seed, x, y, plane);
    case CONTENT_HALF_FLAT:
        return y < spec->height / 2 || content_hash(seed, x, y, plane) & 1 ? 255 : 0;
    default:
        return (int)(content_hash(seed, x, y, plane) & 255);
    }
}

void content_draw_row(const picture_spec *spec, int plane, int y, uint8_t *levels, int width)
{
    const picture_spec fixed = *spec; /* which the stores cannot change */
    for (int x = 0; x < width; x++)
        levels[x] = (uint8_t)level_at(&fixed, x, y, plane);
}
