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

/* Samples wait in lines of two steps, one for each pair of frames. The pitch puts the threads of a
 * warp on different banks. They are copied in aligned quads, so a line may begin up to three
 * samples early, and has one quad more. */
constexpr u32 LINE = 2 * STEP;
constexpr u32 LINE_PITCH = LINE + MEL_COLUMNS;
constexpr u32 LINES = (TILE_SAMPLES + LINE - 1) / LINE;
static_assert(LINE == THREADS, "a thread stages one sample of each line");

enum class reading : u8 {
    NOTHING, /* the tile is all padding */
    F32,
    I16,
    ONE_BY_ONE, /* at an end, or in an odd layout: staged as f32 */
};

/* Worked out once for each tile, by one thread. */
struct tile_note {
    block features;
    const u8 *samples; /* the first quad, or null */
    uint16_t *lows;
    u32 peak_word;
    reading how;
    u8 early; /* samples in that quad before the tile's first */
    bool ends_item;
    u8 slaney_bands; /* if filter_slaney can do the tile */
};

typedef float2 row_table[MEL_ROWS][MEL_COLUMNS]
                        [FRAMES + 2]; /* the pitch spreads columns over banks */

struct spectra {
    f32 power[INSITU_MEL_SPECTRUM + 1][FRAMES];
    f32 lines[LINES * LINE_PITCH];
};

struct tile_memory {
    union {
        row_table rows;
        spectra rest;
    };
    tile_note notes[INSITU_MEL_LONGEST_RUN + 1]; /* the last reads nothing */
};
static_assert(sizeof(tile_memory) <= INSITU_MEL_TRANSFORM_SHARED, "the host asks for enough");

INSITU_FN bool is_packed(const insitu_source &source, const u8 *start)
{
    u32 size = source.type == INSITU_SAMPLE_F32 ? 4 : 2;
    return insitu_wide_value(source.x_stride) == size && ((uintptr_t)start & (size - 1)) == 0;
}

INSITU_FN tile_note note_of(const tile_job &job, u32 turn, bool ends_run)
{
    const insitu_mel_constants &constants = job.constants;
    tile_note note = {block_of(job, job.item->features), nullptr,
                      constants.raw ? nullptr : lows_of(job.args, job.index), 0};
    if (!constants.raw)
        note.peak_word = INSITU_MEL_PEAK_WORD(job.item_index, turn);
    note.ends_item = !constants.raw && (ends_run || job.first + FRAMES >= job.item->frames);
    if (job.first >= job.span.live_count)
        return note;
    if (constants.slaney && !constants.raw && note.features.aligned)
        note.slaney_bands = (u8)constants.bands;

    const insitu_source &source = job.item->source;
    const u8 *input = source_start(job.args, source);
    bool wide = source.type == INSITU_SAMPLE_F32;
    i32 start = insitu_mel_frame_start(job.span, job.first) - I32(job.span.held);
    u32 early = (U32((uintptr_t)input >> (wide ? 2 : 1)) + U32(start)) % QUAD;
    start -= I32(early);
    note.how = reading::ONE_BY_ONE;
    if (is_packed(source, input) && start >= 0 &&
        U32(start) + TILE_SAMPLES + QUAD <= job.span.extent - job.span.held) {
        note.samples = input + (size_t)start * (wide ? 4 : 2);
        note.how = wide ? reading::F32 : reading::I16;
        note.early = (u8)early;
    }
    return note;
}

template <typename Quad>
INSITU_FN void start_copy(Quad *to, const Quad *from)
{
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    u32 shared = U32(__cvta_generic_to_shared(to));
    if (sizeof(Quad) == 16)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" : : "r"(shared), "l"(from));
    else
        asm volatile("cp.async.ca.shared.global [%0], [%1], 8;" : : "r"(shared), "l"(from));
#else
    *to = __ldg(from);
#endif
}

INSITU_FN void finish_copies()
{
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" : : : "memory");
#endif
}

template <typename Quad>
INSITU_FN void start_lines(const Quad *from, Quad *to)
{
    constexpr u32 each = LINE / QUAD;
    constexpr u32 pitch = LINE_PITCH / QUAD;
    constexpr u32 in_last = TILE_SAMPLES % LINE / QUAD + 1;
    u32 thread = threadIdx.x;
#pragma unroll
    for (u32 line = 0; line < LINES - 1; line += THREADS / each)
        start_copy(to + thread + thread / each * (pitch - each) + line * pitch,
                   from + thread + line * each);
    /* The last line, and then the quad more of each of the others. */
    u32 line = thread < in_last ? LINES - 1 : thread - in_last;
    u32 place = thread < in_last ? thread : each;
    if (thread < in_last + LINES - 1)
        start_copy(to + (line * pitch + place), from + (line * each + place));
}

/* Puts the tile's padded samples in the lines: first those that are plainly in the input. */
INSITU_FN void stage_one_by_one(const insitu_kernel_args &args, u32 tile, f32 *lines)
{
    tile_job job = open_tile(args, tile);
    const insitu_source &source = job.item->source;
    const u8 *input = source_start(args, source);
    u32 count = is_packed(source, input) ? job.span.extent - job.span.held : 0;
    i32 position = insitu_mel_frame_start(job.span, job.first) + I32(threadIdx.x);
    u32 index = U32(position) - job.span.held;
    f32 *to = lines + threadIdx.x;
    auto copy = [&](const auto *from, f32 scale) {
#pragma unroll
        for (u32 i = 0; i < LINES; i++)
            to[i * LINE_PITCH] =
                F32(index + i * LINE < count ? __ldg(from + (index + i * LINE)) : 0) * scale;
    };
    if (source.type == INSITU_SAMPLE_F32)
        copy((const f32 *)input, 1);
    else
        copy((const int16_t *)input, INSITU_MEL_I16_SCALE);
    i32 end = min(I32(job.span.extent + INSITU_MEL_HALF_WINDOW) - position, I32(LINES * LINE));
#pragma unroll 1
    for (i32 i = 0; i < end; i += LINE, to += LINE_PITCH)
        if (index + U32(i) >= count)
            *to = sample_at(job, insitu_mel_reflect(job.span, position + i));
}

INSITU_FN void prefetch_samples(const tile_note &note)
{
    u32 bytes = TILE_SAMPLES * (note.how == reading::F32 ? 4 : 2);
    if (note.samples && threadIdx.x * 128 < bytes)
        prefetch_to_l2(note.samples + threadIdx.x * 128);
}

} // namespace mel

#endif
