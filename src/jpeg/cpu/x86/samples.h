/* From the caller's samples to strips. Compiled for each vector width: see avx2.c. */

ALWAYS_INLINE floats load_values(uint32_t type, const uint8_t *from)
{
    switch (type) {
    case INSITU_SAMPLE_U8:
        return V(cvtepi32_ps)(V(cvtepu8_epi32)(load_quarter(from)));
    case INSITU_SAMPLE_I8:
        return V(cvtepi32_ps)(V(cvtepi8_epi32)(load_quarter(from)));
    case INSITU_SAMPLE_U16:
        return V(cvtepi32_ps)(V(cvtepu16_epi32)(load_half(from)));
    case INSITU_SAMPLE_I16:
        return V(cvtepi32_ps)(V(cvtepi16_epi32)(load_half(from)));
    case INSITU_SAMPLE_U32: /* both halves convert exactly, so only their sum rounds */
        return V(cvtepi32_ps)(V(srli_epi32)(load(from), 16)) * V(set1_ps)(65536) +
               V(cvtepi32_ps)(load(from) & V(set1_epi32)(0xFFFF));
    case INSITU_SAMPLE_I32:
        return V(cvtepi32_ps)(load(from));
    case INSITU_SAMPLE_F16:
        return V(cvtph_ps)(load_half(from));
    case INSITU_SAMPLE_BF16:
        return (floats)V(slli_epi32)(V(cvtepu16_epi32)(load_half(from)), 16);
    default:
        return (floats)load(from);
    }
}

ALWAYS_INLINE void scale_as(uint32_t type, uint8_t *to, const uint8_t *from, uint32_t count,
                            float range_min, float range_scale)
{
    size_t size = insitu_sample_size(type);
    for (size_t x = 0; x < count; x = next_vector(x, WIDTH, count)) {
        vector level[4];
        UNROLL
        for (size_t i = 0; i < 4; i++) {
            floats value = load_values(type, from + (x + i * WIDTH / 4) * size);
            value = (value - V(set1_ps)(range_min)) * V(set1_ps)(range_scale);
            /* This minimum keeps NaN, which converts to INT_MIN. Packing clamps that to 0. */
            level[i] = V(cvtps_epi32)(V(min_ps)(V(set1_ps)(255), value));
        }
        store(to + x, order_dwords(V(packus_epi16)(V(packs_epi32)(level[0], level[1]),
                                                   V(packs_epi32)(level[2], level[3]))));
    }
}

static void scale(uint8_t *to, const uint8_t *from, uint32_t count, uint32_t type, float range_min,
                  float range_scale){
    WITH_CONSTANT_TYPE(scale_as, type, to, from, count, range_min, range_scale)}

/* level * 255 / span is level + level * (255 - span) / span, and that dividend is small. */
ALWAYS_INLINE vector stretch_vector(vector samples, int span, int rounding)
{
    vector level = V(min_epu8)(V(subs_epu8)(samples, V(set1_epi8)(16)), V(set1_epi8)((char)span));
    vector zero = V(set1_epi32)(0);
    vector gain[2] = {V(unpacklo_epi8)(level, zero), V(unpackhi_epi8)(level, zero)};
    UNROLL
    for (size_t i = 0; i < 2; i++) {
        vector dividend = V(add_epi16)(V(mullo_epi16)(gain[i], V(set1_epi16)((short)(255 - span))),
                                       V(set1_epi16)((short)rounding));
        gain[i] = V(srli_epi16)(
            V(mulhi_epu16)(dividend, V(set1_epi16)((short)((1 << 22) / span + 1))), 6);
    }
    return V(add_epi8)(level, V(packus_epi16)(gain[0], gain[1]));
}

ALWAYS_INLINE void stretch_as(uint8_t *to, const uint8_t *from, size_t count, int span,
                              int rounding)
{
    vector last = load(from + count - WIDTH); /* before an overlapping vector changes it */
    for (size_t x = 0; x + WIDTH < count; x += WIDTH)
        store(to + x, stretch_vector(load(from + x), span, rounding));
    store(to + count - WIDTH, stretch_vector(last, span, rounding));
}

static void stretch(uint8_t *to, const uint8_t *from, uint32_t count, bool is_chroma)
{
    if (is_chroma)
        stretch_as(to, from, count, 224, 223);
    else
        stretch_as(to, from, count, 219, 109);
}

static void every_other(uint8_t *to, const uint8_t *from, uint32_t count)
{
    for (size_t x = 0; x < count; x = next_vector(x, WIDTH, count)) {
        vector first = load(from + 2 * x) & V(set1_epi16)(0xFF);
        vector second = V(srli_epi16)(load(from + 2 * x + WIDTH - 1), 8);
        store(to + x, order_qwords(V(packus_epi16)(first, second)));
    }
}

ALWAYS_INLINE vector word_pair(int low, int high)
{
    return V(set1_epi32)((int)((uint32_t)high << 16 | ((uint32_t)low & 0xFFFF)));
}

ALWAYS_INLINE vector byte_pair(int low, int high)
{
    return V(set1_epi16)((short)((high & 0xFF) << 8 | (low & 0xFF)));
}

/* Four vectors of pixels whose bytes are green, channel 0, green and channel 2. */
ALWAYS_INLINE void load_planar(vector pixel[4], const uint8_t *const row[3], size_t x)
{
    vector green = load(row[1] + x);
    vector first[2] = {V(unpacklo_epi8)(green, load(row[0] + x)),
                       V(unpackhi_epi8)(green, load(row[0] + x))};
    vector last[2] = {V(unpacklo_epi8)(green, load(row[2] + x)),
                      V(unpackhi_epi8)(green, load(row[2] + x))};
    UNROLL
    for (size_t i = 0; i < 2; i++) {
        pixel[2 * i] = V(unpacklo_epi16)(first[i], last[i]);
        pixel[2 * i + 1] = V(unpackhi_epi16)(first[i], last[i]);
    }
}

/* The weights of Y sum to one and those of Cb and Cr to zero. So each is a sum of two products, of
 * green less red and green less blue, and its byte is the third of a dword. */
ALWAYS_INLINE void convert(uint8_t *const strip[3], const insitu_jpeg_pixels *pixels, size_t step)
{
    bool swap = pixels->blue_first;
    const vector weights[3] = {swap ? word_pair(-7471, -19595) : word_pair(-19595, -7471),
                               swap ? word_pair(-32768, 11059) : word_pair(11059, -32768),
                               swap ? word_pair(5329, -32768) : word_pair(-32768, 5329)};
    uint8_t *to[3] = {strip[0], strip[1], strip[2]};
    const insitu_jpeg_pixels from = *pixels;
    for (ptrdiff_t y = 0; y < from.height; y++) {
        const uint8_t *row[3];
        for (size_t c = 0; c < (step == 1 ? 3 : 1); c++)
            row[c] = from.channel[c] + y * from.y_stride;
        for (size_t x = 0; x < from.width; x = next_vector(x, WIDTH, from.width)) {
            vector pixel[4];
            vector sum[3][4];
            if (step == 1)
                load_planar(pixel, row, x);
            else
                load_packed(pixel, row[0] + x * step, step);
            UNROLL
            for (size_t i = 0; i < 4; i++) {
                vector differences = V(maddubs_epi16)(pixel[i], byte_pair(1, -1));
                sum[0][i] =
                    V(add_epi8)(dot(V(set1_epi32)(32768), differences, weights[0]), pixel[i]);
                sum[1][i] = dot(V(set1_epi32)(8421375), differences, weights[1]);
                sum[2][i] = dot(V(set1_epi32)(8421375), differences, weights[2]);
            }
            UNROLL
            for (size_t c = 0; c < 3; c++)
                store(to[c] + y * STRIDE + x, third_bytes(sum[c], step == 1));
        }
    }
}

static void from_planar(uint8_t *const strip[3], const insitu_jpeg_pixels *pixels)
{
    convert(strip, pixels, 1);
}

static void from_packed3(uint8_t *const strip[3], const insitu_jpeg_pixels *pixels)
{
    convert(strip, pixels, 3);
}

static void from_packed4(uint8_t *const strip[3], const insitu_jpeg_pixels *pixels)
{
    convert(strip, pixels, 4);
}

ALWAYS_INLINE vector reduce_vector(const uint8_t *from, bool rows_too)
{
    vector sum = V(maddubs_epi16)(load(from), byte_pair(1, 1));
    if (!rows_too)
        return V(srli_epi16)(V(add_epi16)(sum, word_pair(0, 1)), 1);
    sum = V(add_epi16)(sum, V(maddubs_epi16)(load(from + STRIDE), byte_pair(1, 1)));
    return V(srli_epi16)(V(add_epi16)(sum, word_pair(1, 2)), 2);
}

static void reduce(uint8_t *strip, uint32_t width, bool rows_too)
{
    for (size_t y = 0; y < 8; y++) {
        const uint8_t *from = strip + (y << rows_too) * STRIDE;
        uint8_t *to = strip + y * STRIDE;
        for (size_t x = 0; x < width; x += WIDTH)
            store(to + x,
                  order_qwords(V(packus_epi16)(reduce_vector(from + 2 * x, rows_too),
                                               reduce_vector(from + 2 * x + WIDTH, rows_too))));
    }
}
