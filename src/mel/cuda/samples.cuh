/* A group's run of tiles, its shared memory, and how each thread gets its samples. */
#ifndef INSITU_MEL_CUDA_SAMPLES_CUH
#define INSITU_MEL_CUDA_SAMPLES_CUH

#include "mel/cuda/cells.cuh"

namespace mel {

#define mel_value f32
#define mel_scale(a, k) ((a) * (k))
#define mel_scale_add __fmaf_rn
#define mel_square_add(a, b) __fmaf_rn(a, a, b)
#define MEL_FN INSITU_FN
#define MEL_UNROLL _Pragma("unroll")
#include "mel/transform.h"

constexpr u32 FRAMES = INSITU_MEL_TILE_FRAMES;
constexpr u32 THREADS = INSITU_MEL_TRANSFORM_THREADS;
constexpr u32 STEP = INSITU_MEL_STEP;
constexpr u32 TILE_SAMPLES = (FRAMES - 1) * STEP + INSITU_MEL_WINDOW;
constexpr u32 STAGING_TURNS = (TILE_SAMPLES + THREADS - 1) / THREADS;
constexpr u32 SHARED_PAIRS = 512; /* more than any count of Slaney's filters has */

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
constexpr bool ROOMY = true;
#else
constexpr bool ROOMY = false;
#endif

enum class reading : u32 {
    NOTHING, /* the tile is all padding */
    F32,
    I16,
    STAGED, /* at an end, or in an odd layout */
};

/* Worked out once for each tile, by one thread. */
struct tile_note {
    block features;
    const u8 *samples;
    uint16_t *lows;
    reading how;
    u32 item;
    bool usual; /* whole cells of scaled values, in vectors, from weights in shared memory */
};

typedef f32 power_table[INSITU_MEL_SPECTRUM + 1][FRAMES];

struct tile_memory {
    union {
        float2 rows[MEL_ROWS][MEL_COLUMNS][FRAMES + 2]; /* the pitch spreads columns over banks */
        struct {
            power_table tight_power;
            f32 staged[STAGING_TURNS * THREADS];
        } between;
    };
    tile_note notes[INSITU_MEL_LONGEST_RUN];
    uint4 bands[INSITU_MEL_MOST_BANDS];
    float2 weights[SHARED_PAIRS];
    power_table roomy_power; /* absent unless ROOMY */
};
static_assert(sizeof(tile_memory) <= INSITU_MEL_ROOMY_SHARED &&
                  offsetof(tile_memory, roomy_power) <= INSITU_MEL_TIGHT_SHARED,
              "the host asks for enough");

INSITU_FN power_table &power_of(tile_memory &memory)
{
    return ROOMY ? memory.roomy_power : memory.between.tight_power;
}

INSITU_FN bool is_packed(const insitu_source &source, const u8 *start)
{
    u32 size = source.type == INSITU_SAMPLE_F32 ? 4 : 2;
    return insitu_wide_value(source.x_stride) == size && ((uintptr_t)start & (size - 1)) == 0;
}

INSITU_FN tile_note note_of(const tile_job &job)
{
    const insitu_source &source = job.item->input;
    const u8 *input = source_start(job.args, source);
    i32 start = insitu_mel_frame_start(job.span, job.first);
    tile_note note = {block_of(job, job.item->features), nullptr, nullptr, reading::STAGED,
                      job.item_index};
    const insitu_mel_constants &constants = job.constants;
    if (!constants.raw)
        note.lows = lows_of(job.args, job.index);
    if (job.first >= job.span.live_count) {
        note.how = reading::NOTHING;
    } else if (is_packed(source, input) && start >= I32(job.span.held) &&
               U32(start) + TILE_SAMPLES <= job.span.length) {
        note.samples = input + (U32(start) - job.span.held) * insitu_wide_value(source.x_stride);
        note.how = source.type == INSITU_SAMPLE_F32 ? reading::F32 : reading::I16;
    }
    note.usual = note.how != reading::NOTHING && note.features.vectors &&
                 note.features.frames == FRAMES && !constants.raw &&
                 constants.bands % INSITU_MEL_CELL_BANDS == 0 &&
                 constants.pair_count <= SHARED_PAIRS;
    return note;
}

/* Puts the tile's padded samples in shared memory: first those that are plainly in the input. */
INSITU_FN void stage_samples(const insitu_kernel_args &args, u32 tile)
{
    tile_job job = open_tile(args, tile);
    const insitu_source &source = job.item->input;
    const u8 *input = source_start(args, source);
    u32 count = is_packed(source, input) ? job.span.length - job.span.held : 0;
    i32 position = insitu_mel_frame_start(job.span, job.first) + I32(threadIdx.x);
    u32 index = U32(position) - job.span.held;
    f32 *to = dynamic_shared<tile_memory>().between.staged + threadIdx.x;
    auto copy = [&](const auto *from, f32 scale) {
#pragma unroll 9
        for (u32 i = 0; i < STAGING_TURNS * THREADS; i += THREADS)
            to[i] = F32(index + i < count ? __ldg(from + (index + i)) : 0) * scale;
    };
    if (source.type == INSITU_SAMPLE_F32)
        copy((const f32 *)input, 1);
    else
        copy((const int16_t *)input, INSITU_MEL_I16_SCALE);
    i32 end =
        min(I32(job.span.length + INSITU_MEL_HALF_WINDOW) - position, I32(STAGING_TURNS * THREADS));
#pragma unroll 1
    for (i32 i = 0; i < end; i += THREADS)
        if (index + U32(i) >= count)
            to[i] = sample_at(job, insitu_mel_reflect(job.span, position + i));
}

/* One column of two frames, which overlap. An i16 stays an integer until it is needed, so that
 * nothing waits for the load before then. */
constexpr u32 SECOND_FRAME = STEP / MEL_COLUMNS;
struct column_samples {
    u32 at[MEL_COLUMNS + SECOND_FRAME];
};

INSITU_FN u32 column_index()
{
    return threadIdx.x % MEL_COLUMNS;
}

INSITU_FN u32 pair_index()
{
    return threadIdx.x / MEL_COLUMNS;
}

/* The whole group calls this, while the rows are not in use. */
INSITU_FN void load_column(const insitu_kernel_args &args, u32 tile, const tile_note &note,
                           column_samples &samples)
{
    u32 first = pair_index() * 2 * STEP + column_index();
    auto for_each = [&](auto load) {
#pragma unroll
        for (int i = 0; i < I32(MEL_COLUMNS + SECOND_FRAME); i++)
            samples.at[i] = U32(load(MEL_COLUMNS * i));
    };
    if (note.how == reading::F32) {
        const u32 *from = (const u32 *)note.samples + first;
        for_each([&](int i) { return __ldg(from + i); });
    } else if (note.how == reading::I16) {
        const int16_t *from = (const int16_t *)note.samples + first;
        for_each([&](int i) { return I32(__ldg(from + i)); });
    } else {
        if (note.how == reading::STAGED)
            stage_samples(args, tile);
        __syncthreads();
        const f32 *from = dynamic_shared<tile_memory>().between.staged + first;
        for_each([&](int i) { return __float_as_uint(from[i]); });
        __syncthreads();
    }
}

INSITU_FN void prefetch_samples(const tile_note &note)
{
#ifdef __CUDA_ARCH__
    u32 bytes = TILE_SAMPLES * (note.how == reading::F32 ? 4 : 2);
    if (note.samples && threadIdx.x * 128 < bytes)
        asm volatile("prefetch.global.L2 [%0];" : : "l"(note.samples + threadIdx.x * 128));
#else
    (void)note;
#endif
}

} // namespace mel

#endif
