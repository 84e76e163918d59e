/* The loops for any processor, in the compiler's own vectors. */
#define LANES 4
#define DSP_NAME insitu_mel_dsp_plain
#include "mel/cpu/vector.h"

MEL_FN floats multiply_add(floats a, floats b, floats c)
{
    return a * b + c;
}

MEL_FN floats larger(floats a, floats b)
{
    return choose(a > b, a, b);
}

MEL_FN floats smaller(floats a, floats b)
{
    return choose(a < b, a, b);
}

MEL_FN floats slide(floats a, float next)
{
    return (floats){a[1], a[2], a[3], next};
}

MEL_FN void transpose(const uint8_t *from, size_t pitch, floats *to)
{
    floats a = load_floats(from);
    floats b = load_floats(from + pitch);
    floats c = load_floats(from + 2 * pitch);
    floats d = load_floats(from + 3 * pitch);
    MEL_UNROLL
    for (int i = 0; i < LANES; i++)
        to[i] = (floats){a[i], b[i], c[i], d[i]};
}

MEL_FN floats load_i16(const uint8_t *address)
{
    int16_t samples[LANES];
    memcpy(samples, address, sizeof samples);
    return (floats){samples[0], samples[1], samples[2], samples[3]};
}

MEL_FN halves to_f16(floats values)
{
    halves bits = {0};
    for (int i = 0; i < LANES; i++)
        bits[i] = (uint16_t)insitu_mel_to_f16(((words)values)[i]);
    return bits;
}

MEL_FN floats from_f16(halves bits)
{
    floats values = {0};
    for (int i = 0; i < LANES; i++)
        values[i] = insitu_f16_to_f32(bits[i]);
    return values;
}

#include "mel/cpu/loops.h"
