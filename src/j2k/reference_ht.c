/* The HT cleanup pass, one bit at a time. It codes whole magnitudes, so no other pass follows. */
#include "j2k/arithmetic.h"
#include "j2k/reference.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    MOST_SUFFIX_BYTES = 4079
};

typedef struct stream {
    uint8_t *bytes;
    uint32_t count;
    uint32_t pending; /* the byte being filled */
    uint32_t used;    /* its bits so far, a stuffed one included */
} stream;

typedef struct coder {
    const int32_t *coefficients;
    size_t pitch;
    int width;
    int height;
    stream magsgn;
    stream mel;
    stream vlc;
    uint32_t mel_state;
    uint32_t mel_run;
} coder;

static uint16_t vlc_table[INSITU_J2K_VLC_ENTRIES];

static void fill_vlc_table(void)
{
    insitu_j2k_vlc_table(vlc_table);
}

static uint32_t last_byte(const stream *s)
{
    return s->count ? s->bytes[s->count - 1] : 0;
}

static void close_byte(stream *s)
{
    s->bytes[s->count++] = (uint8_t)s->pending;
    s->pending = s->used = 0;
}

static void put_magsgn(stream *s, uint32_t value, uint32_t length)
{
    for (uint32_t bit = 0; bit < length; bit++) {
        s->pending |= (value >> bit & 1) << s->used++;
        if (s->used == (last_byte(s) == 0xFF ? 7 : 8))
            close_byte(s);
    }
}

static void put_vlc(stream *s, uint32_t value, uint32_t length)
{
    for (uint32_t bit = 0; bit < length; bit++) {
        s->pending |= (value >> bit & 1) << s->used++;
        if (s->used == 8 || (s->used == 7 && s->pending == 0x7F && last_byte(s) > 0x8F))
            close_byte(s);
    }
}

static void put_mel_bits(stream *s, uint32_t value, uint32_t length)
{
    while (length-- > 0) {
        s->pending |= (value >> length & 1) << (7 - s->used++);
        if (s->used == 8) {
            close_byte(s);
            s->used = last_byte(s) == 0xFF;
        }
    }
}

static void put_mel(coder *c, bool symbol)
{
    uint32_t exponent = insitu_j2k_mel_exponent(c->mel_state);
    if (symbol) {
        put_mel_bits(&c->mel, c->mel_run, 1 + exponent);
        c->mel_run = 0;
        c->mel_state -= c->mel_state > 0;
    } else if (++c->mel_run == 1U << exponent) {
        put_mel_bits(&c->mel, 1, 1);
        c->mel_run = 0;
        c->mel_state += c->mel_state < 12;
    }
}

static int32_t at(const coder *c, int x, int y)
{
    bool inside = x >= 0 && x < c->width && y < c->height;
    return inside ? c->coefficients[(size_t)y * c->pitch + (size_t)x] : 0;
}

static uint32_t exponent_at(const coder *c, int x, int y)
{
    int32_t value = at(c, x, y);
    return value ? insitu_bit_length(2 * (uint32_t)abs(value) - 1) : 0;
}

static uint32_t context_of(const coder *c, int x, int y)
{
    if (y == 0)
        return (at(c, x - 2, 0) || at(c, x - 2, 1)) + 2U * (at(c, x - 1, 0) != 0) +
               4U * (at(c, x - 1, 1) != 0);
    return (at(c, x - 1, y - 1) || at(c, x, y - 1)) +
           2U * (at(c, x - 1, y) || at(c, x - 1, y + 1)) +
           4U * (at(c, x + 1, y - 1) || at(c, x + 2, y - 1));
}

/* Kappa: the exponent that the row above predicts. */
static uint32_t predicted_exponent(const coder *c, int x, int y, uint32_t rho)
{
    uint32_t kappa = 1;
    if (y == 0 || (rho & (rho - 1)) == 0)
        return kappa;
    for (int above = x - 1; above <= x + 2; above++)
        if (exponent_at(c, above, y - 1) > kappa + 1)
            kappa = exponent_at(c, above, y - 1) - 1;
    return kappa;
}

/* Writes all of a quad but its u, and returns that. */
static uint32_t code_quad(coder *c, int x, int y)
{
    uint32_t exponents[4];
    uint32_t rho = 0;
    uint32_t largest = 0;
    for (int n = 0; n < 4; n++) {
        exponents[n] = exponent_at(c, x + n / 2, y + n % 2);
        rho |= (uint32_t)(exponents[n] > 0) << n;
        largest = exponents[n] > largest ? exponents[n] : largest;
    }
    uint32_t kappa = predicted_exponent(c, x, y, rho);
    uint32_t u = largest > kappa ? largest - kappa : 0;
    uint32_t eps = 0;
    for (int n = 0; n < 4; n++)
        eps |= (uint32_t)(u > 0 && exponents[n] == largest) << n;

    uint32_t context = context_of(c, x, y);
    if (context == 0)
        put_mel(c, rho != 0);
    uint32_t entry = vlc_table[INSITU_J2K_VLC_INDEX(y > 0 ? 1U : 0U, context, rho, eps)];
    put_vlc(&c->vlc, INSITU_J2K_VLC_CODE(entry), INSITU_J2K_VLC_LENGTH(entry));
    for (int n = 0; n < 4; n++) {
        int32_t value = at(c, x + n / 2, y + n % 2);
        if (value != 0)
            put_magsgn(&c->magsgn, 2 * ((uint32_t)abs(value) - 1) + (value < 0),
                       kappa + u - (INSITU_J2K_VLC_KNOWN(entry) >> n & 1));
    }
    return u;
}

static void code_u_pair(coder *c, uint32_t first, uint32_t second, bool first_row)
{
    bool second_is_one_bit = false;
    if (first_row && first > 0 && second > 0) {
        bool both_large = first > 2 && second > 2;
        put_mel(c, both_large);
        second_is_one_bit = first > 2 && !both_large;
        first -= both_large ? 2 : 0;
        second -= both_large ? 2 : 0;
    }
    put_vlc(&c->vlc, insitu_j2k_u_prefix(first), insitu_j2k_u_prefix_length(first));
    if (second_is_one_bit)
        put_vlc(&c->vlc, second - 1, 1);
    else
        put_vlc(&c->vlc, insitu_j2k_u_prefix(second), insitu_j2k_u_prefix_length(second));
    put_vlc(&c->vlc, insitu_j2k_u_suffix(first), insitu_j2k_u_suffix_length(first));
    put_vlc(&c->vlc, insitu_j2k_u_suffix(second), insitu_j2k_u_suffix_length(second));
}

static void end_magsgn(stream *s)
{
    while (s->used > 0)
        put_magsgn(s, 1, 1);
    if (last_byte(s) == 0xFF) /* a decoder supplies it */
        s->count--;
}

/* One byte can end both streams if it agrees with each on the bits that it uses. */
static void end_mel_and_vlc(stream *mel, stream *vlc)
{
    uint32_t both = mel->pending | vlc->pending;
    uint32_t mel_bits = 0xFF00U >> mel->used & 0xFF;
    uint32_t vlc_bits = (1U << vlc->used) - 1;
    bool merge = mel->used > 0 && vlc->used > 0 && vlc->count > 1 && both != 0xFF &&
                 (both & mel_bits) == mel->pending && (both & vlc_bits) == vlc->pending;
    if (merge)
        mel->pending = both;
    if (mel->used > 0)
        close_byte(mel);
    if (vlc->used > 0 && !merge)
        close_byte(vlc);
}

static uint32_t join_streams(coder *c, uint8_t *bytes)
{
    if (c->mel_run > 0)
        put_mel_bits(&c->mel, 1, 1);
    end_magsgn(&c->magsgn);
    end_mel_and_vlc(&c->mel, &c->vlc);

    uint32_t suffix = c->mel.count + c->vlc.count;
    uint32_t length = c->magsgn.count + suffix;
    c->vlc.bytes[0] = (uint8_t)(suffix >> 4);
    c->vlc.bytes[1] = (uint8_t)((c->vlc.bytes[1] & 0xF0) | (suffix & 15));
    memcpy(bytes + c->magsgn.count, c->mel.bytes, c->mel.count);
    for (uint32_t i = 0; i < c->vlc.count; i++)
        bytes[length - 1 - i] = c->vlc.bytes[i];
    return length;
}

insitu_j2k_coded insitu_j2k_reference_ht(const int32_t *coefficients, size_t pitch, uint32_t width,
                                         uint32_t height, uint8_t *bytes)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_vlc_table);

    uint8_t mel[MOST_SUFFIX_BYTES];
    uint8_t vlc[MOST_SUFFIX_BYTES] = {0};
    coder c = {coefficients, pitch, (int)width, (int)height, {bytes}, {mel}, {vlc}};
    bool any = false;
    for (int y = 0; y < c.height; y++)
        for (int x = 0; x < c.width; x++)
            any |= at(&c, x, y) != 0;
    if (!any)
        return (insitu_j2k_coded){0, 0};

    put_vlc(&c.vlc, 0xFFF, 12); /* room for the suffix's length */
    for (int y = 0; y < c.height; y += 2) {
        for (int x = 0; x < c.width; x += 4) {
            uint32_t first = code_quad(&c, x, y);
            uint32_t second = x + 2 < c.width ? code_quad(&c, x + 2, y) : 0;
            code_u_pair(&c, first, second, y == 0);
        }
    }
    return (insitu_j2k_coded){join_streams(&c, bytes), 1};
}
