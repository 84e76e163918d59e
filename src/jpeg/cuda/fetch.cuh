/* Fetches eight pixels of a row as 8-bit samples, whatever the input's layout and type. The usual
 * layouts are read in wide loads; the rest, and the image's edges, a sample at a time. */
#ifndef INSITU_JPEG_CUDA_FETCH_CUH
#define INSITU_JPEG_CUDA_FETCH_CUH

#include "jpeg/cuda/tile.cuh"
#include "kernel/source.cuh"

/* Red, green and blue in turn, four bytes a word. */
struct pixels {
    u32 word[6];
};

/* Four bytes, each from the low end of a word. */
INSITU_FN u32 pack_bytes(u32 a, u32 b, u32 c, u32 d)
{
    return __byte_perm(__byte_perm(a, b, 0x40), __byte_perm(c, d, 0x40), 0x5410);
}

INSITU_FN u32 scale(f32 value, const insitu_jpeg_item &item)
{
#ifdef __CUDA_ARCH__
    u32 level;
    asm("cvt.rni.u8.f32 %0, %1;" : "=r"(level) : "f"((value - item.range_min) * item.range_scale));
    return level;
#else
    return insitu_jpeg_scale(value, item.range_min, item.range_scale);
#endif
}

/* Reads `Count` samples that lie side by side, as bytes. */
template <u32 Type, int Count>
INSITU_FN void fetch_scaled(const u8 *address, const insitu_jpeg_item &item,
                            u32 (&bytes)[Count / 4])
{
    u32 words[Type == INSITU_SAMPLE_F32 ? Count : Count / 2];
    read_run(address, words);
#pragma unroll
    for (int i = 0; i < Count; i += 4)
        bytes[i / 4] = pack_bytes(
            scale(run_value<Type>(words, i), item), scale(run_value<Type>(words, i + 1), item),
            scale(run_value<Type>(words, i + 2), item), scale(run_value<Type>(words, i + 3), item));
}

INSITU_FN bool has_wide_reader(const insitu_jpeg_item &item)
{
    u32 type = item.plane[0].type;
    return !(item.flags & INSITU_JPEG_SCALED) || type == INSITU_SAMPLE_U16 ||
           type >= INSITU_SAMPLE_F16;
}

/* Reads `Runs` runs of `Count` samples. They come together so that their loads overlap. */
template <int Runs, int Count>
INSITU_FN void fetch_runs(const u8 *const (&address)[Runs], const insitu_jpeg_item &item,
                          u32 (&bytes)[Runs][Count / 4])
{
#define EACH_RUN(call) _Pragma("unroll") for (int i = 0; i < Runs; i++) call
    switch (item.plane[0].type) {
    case INSITU_SAMPLE_U8:
        EACH_RUN(read_run(address[i], bytes[i]));
        break;
    case INSITU_SAMPLE_U16:
        EACH_RUN((fetch_scaled<INSITU_SAMPLE_U16, Count>(address[i], item, bytes[i])));
        break;
    case INSITU_SAMPLE_F16:
        EACH_RUN((fetch_scaled<INSITU_SAMPLE_F16, Count>(address[i], item, bytes[i])));
        break;
    case INSITU_SAMPLE_BF16:
        EACH_RUN((fetch_scaled<INSITU_SAMPLE_BF16, Count>(address[i], item, bytes[i])));
        break;
    default:
        EACH_RUN((fetch_scaled<INSITU_SAMPLE_F32, Count>(address[i], item, bytes[i])));
    }
#undef EACH_RUN
}

/* Whether eight pixels from `x` can be read as a run. A run that is not `exact` touches bytes of
 * the pixels on each side. */
INSITU_FN bool run_fits(u32 x, u32 width, bool exact)
{
    return exact ? x + 8 <= width : x >= 8 && x + 11 <= width;
}

/* Eight samples of a plane's row from `x`, the last column repeated past the edge. */
static __device__ __noinline__ uint2 fetch_singly(const insitu_jpeg_item &item, u32 plane,
                                                  const u8 *row, u32 x, u32 width)
{
    u32 type = item.plane[plane].type;
    int64_t stride = insitu_wide_value(item.plane[plane].x_stride);
    u32 level[8];
#pragma unroll
    for (u32 i = 0; i < 8; i++)
        level[i] = read_sample(row + min(x + i, width - 1) * stride, insitu_sample_size(type));
    uint2 bytes = make_uint2(pack_bytes(level[0], level[1], level[2], level[3]),
                             pack_bytes(level[4], level[5], level[6], level[7]));
    if (item.flags == 0)
        return bytes;
#pragma unroll
    for (u32 i = 0; i < 8; i++)
        level[i] =
            insitu_jpeg_sample(level[i], type, plane, item.flags, item.range_min, item.range_scale);
    return make_uint2(pack_bytes(level[0], level[1], level[2], level[3]),
                      pack_bytes(level[4], level[5], level[6], level[7]));
}

INSITU_FN u32 stretch(u32 bytes, u32 plane)
{
    u32 level[4];
#pragma unroll
    for (int i = 0; i < 4; i++)
        level[i] = insitu_jpeg_sample(bytes >> 8 * i & 0xFF, INSITU_SAMPLE_U8, plane,
                                      INSITU_JPEG_LIMITED, 0, 0);
    return pack_bytes(level[0], level[1], level[2], level[3]);
}

/* One plane of a grey or YCbCr image, at eight columns. */
struct plane_reader {
    enum way {
        SINGLY,
        DENSE,
        ALTERNATE
    };

    const insitu_jpeg_item &item;
    u32 plane;
    u32 x;
    u32 width;
    const u8 *start;
    int64_t x_stride;
    int64_t y_stride;
    way how;

    __device__ plane_reader(const tile_job &job, u32 which, u32 first_x, u32 plane_width)
        : item(job.item), plane(which), x(first_x), width(plane_width),
          start(source_start(job.args, item.plane[plane])),
          x_stride(insitu_wide_value(item.plane[plane].x_stride)),
          y_stride(insitu_wide_value(item.plane[plane].y_stride)), how(SINGLY)
    {
        bool aligned = ((uintptr_t)start | (uintptr_t)y_stride) % 4 == 0;
        if (x_stride == insitu_sample_size(item.plane[0].type) && has_wide_reader(item) &&
            run_fits(x, width, aligned))
            how = DENSE;
        else if (x_stride == 2 && !(item.flags & INSITU_JPEG_SCALED) && run_fits(x, width, false))
            how = ALTERNATE; /* NV12's chroma, or grey beside alpha */
    }

    template <int Rows>
    __device__ void fetch(const u32 (&y)[Rows], u32 (&bytes)[Rows][2]) const
    {
        const u8 *address[Rows];
#pragma unroll
        for (int i = 0; i < Rows; i++)
            address[i] = start + y[i] * y_stride + (how == SINGLY ? 0 : x * x_stride);
        if (how == DENSE)
            fetch_runs<Rows, 8>(address, item, bytes);
#pragma unroll
        for (int i = 0; i < Rows; i++) {
            if (how == SINGLY) {
                uint2 row = fetch_singly(item, plane, address[i], x, width);
                bytes[i][0] = row.x;
                bytes[i][1] = row.y;
                continue;
            }
            if (how == ALTERNATE) {
                u32 words[4];
                read_run(address[i], words);
                bytes[i][0] = __byte_perm(words[0], words[1], 0x6420);
                bytes[i][1] = __byte_perm(words[2], words[3], 0x6420);
            }
            if (item.flags & INSITU_JPEG_LIMITED) {
                bytes[i][0] = stretch(bytes[i][0], plane);
                bytes[i][1] = stretch(bytes[i][1], plane);
            }
        }
    }
};

INSITU_FN pixels interleave(const u32 (&planes)[3][2])
{
    pixels mixed;
#pragma unroll
    for (int half = 0; half < 2; half++) {
        u32 red = planes[0][half], green = planes[1][half], blue = planes[2][half];
        mixed.word[3 * half] = __byte_perm(__byte_perm(red, green, 0x1040), blue, 0x3410);
        mixed.word[3 * half + 1] = __byte_perm(__byte_perm(red, green, 0x6205), blue, 0x3250);
        mixed.word[3 * half + 2] = __byte_perm(__byte_perm(red, green, 0x0730), blue, 0x7216);
    }
    return mixed;
}

INSITU_FN pixels swap_red_and_blue(const pixels &given)
{
    pixels swapped;
#pragma unroll
    for (int i = 0; i < 6; i += 3) {
        u32 a = given.word[i], b = given.word[i + 1], c = given.word[i + 2];
        swapped.word[i] = __byte_perm(a, b, 0x5012);
        swapped.word[i + 1] = __byte_perm(__byte_perm(a, b, 0x7034), c, 0x3410);
        swapped.word[i + 2] = __byte_perm(b, c, 0x5672);
    }
    return swapped;
}

INSITU_FN pixels drop_alpha(const u32 (&words)[8])
{
    pixels dense;
#pragma unroll
    for (int half = 0; half < 2; half++) {
        const int from = 4 * half;
        dense.word[3 * half] = __byte_perm(words[from], words[from + 1], 0x4210);
        dense.word[3 * half + 1] = __byte_perm(words[from + 1], words[from + 2], 0x5421);
        dense.word[3 * half + 2] = __byte_perm(words[from + 2], words[from + 3], 0x6542);
    }
    return dense;
}

/* An RGB image, at eight columns. Its three planes share a slot and their strides. */
struct rgb_reader {
    enum way {
        SINGLY,
        PACKED,
        WITH_ALPHA,
        PLANAR
    };

    const insitu_jpeg_item &item;
    u32 x;
    const u8 *red;
    int64_t to_green; /* and on to blue */
    int64_t x_stride;
    int64_t y_stride;
    way how;

    __device__ rgb_reader(const tile_job &job, u32 first_x)
        : item(job.item), x(first_x), red(source_start(job.args, item.plane[0])),
          to_green(insitu_wide_value(item.plane[1].offset) -
                   insitu_wide_value(item.plane[0].offset)),
          x_stride(insitu_wide_value(item.plane[0].x_stride)),
          y_stride(insitu_wide_value(item.plane[0].y_stride)), how(SINGLY)
    {
        int64_t size = insitu_sample_size(item.plane[0].type);
        bool side_by_side = to_green == size || to_green == -size;
        uintptr_t steps = (uintptr_t)y_stride | (uintptr_t)lowest();
        if (!has_wide_reader(item))
            return;
        if (side_by_side && x_stride == 3 * size && run_fits(x, item.width, steps % 4 == 0))
            how = PACKED;
        else if (side_by_side && x_stride == 4 && size == 1 &&
                 (steps % 4 == 0 ? x + 9 <= item.width : run_fits(x, item.width, false)))
            how = WITH_ALPHA;
        else if (x_stride == size &&
                 run_fits(x, item.width, (steps | (uintptr_t)to_green) % 4 == 0))
            how = PLANAR;
    }

    /* The first pixel's channel that lies lowest in memory. */
    __device__ const u8 *lowest() const
    {
        return to_green < 0 ? red + 2 * to_green : red;
    }

    __device__ pixels fetch(u32 y) const
    {
        const u8 *run = lowest() + y * y_stride + x * x_stride;
        if (how == PACKED || how == WITH_ALPHA) {
            pixels stored;
            if (how == PACKED) {
                u32 bytes[1][6];
                fetch_runs<1, 24>({run}, item, bytes);
                memcpy(&stored, bytes, sizeof stored);
            } else {
                u32 words[8];
                read_run(run, words);
                stored = drop_alpha(words);
            }
            return to_green < 0 ? swap_red_and_blue(stored) : stored;
        }
        const u8 *row = red + y * y_stride;
        u32 planes[3][2];
        if (how == PLANAR) {
            run = row + x * x_stride;
            fetch_runs<3, 8>({run, run + to_green, run + 2 * to_green}, item, planes);
            return interleave(planes);
        }
#pragma unroll
        for (u32 plane = 0; plane < 3; plane++) {
            uint2 bytes = fetch_singly(item, plane, row + plane * to_green, x, item.width);
            planes[plane][0] = bytes.x;
            planes[plane][1] = bytes.y;
        }
        return interleave(planes);
    }
};

#endif
