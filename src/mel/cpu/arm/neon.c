#define LANES 4
#define DSP_NAME insitu_mel_dsp_neon
#include "mel/cpu/vector.h"

#include <arm_neon.h>

#define larger vmaxq_f32
#define smaller vminq_f32

MEL_FN floats multiply_add(floats a, floats b, floats c)
{
    return vfmaq_f32(c, a, b);
}

MEL_FN floats slide(floats a, float next)
{
    return vextq_f32(a, vdupq_n_f32(next), 1);
}

MEL_FN void transpose(const uint8_t *from, size_t pitch, floats *to)
{
    float32x4x2_t even = vzipq_f32(load_floats(from), load_floats(from + 2 * pitch));
    float32x4x2_t odd = vzipq_f32(load_floats(from + pitch), load_floats(from + 3 * pitch));
    to[0] = vzip1q_f32(even.val[0], odd.val[0]);
    to[1] = vzip2q_f32(even.val[0], odd.val[0]);
    to[2] = vzip1q_f32(even.val[1], odd.val[1]);
    to[3] = vzip2q_f32(even.val[1], odd.val[1]);
}

MEL_FN floats load_i16(const uint8_t *address)
{
    return vcvtq_f32_s32(vmovl_s16(vreinterpret_s16_u8(vld1_u8(address))));
}

MEL_FN halves to_f16(floats values)
{
    return vreinterpret_u16_f16(vcvt_f16_f32(values));
}

MEL_FN floats from_f16(halves bits)
{
    return vcvt_f32_f16(vreinterpret_f16_u16(bits));
}

#include "mel/cpu/loops.h"
