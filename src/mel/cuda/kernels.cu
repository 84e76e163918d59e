/* The log-mel kernels. plan.h says how they fit together. */
#include "mel/cuda/filters.cuh"
#include "mel/cuda/spectrum.cuh"

using namespace mel;

constexpr u32 CELL_WARPS = INSITU_MEL_CELL_THREADS / WARP;

INSITU_FN void start_samples(const tile_note &note, f32 *lines)
{
    if (note.how == reading::F32)
        start_lines((const uint4 *)note.samples, (uint4 *)lines);
    else if (note.how == reading::I16)
        start_lines((const uint2 *)note.samples, (uint2 *)lines);
}

/* A tile's samples arrive while the rows of the one before it are transformed. */
extern "C" __global__ void LAUNCH_BOUNDS(THREADS, INSITU_MEL_GROUPS_PER_PROCESSOR)
    insitu_mel_transform(INSITU_KERNEL_ARGS)
{
    auto constants = constants_of<insitu_mel_constants>(args);
    auto &memory = dynamic_shared<tile_memory>();
    u32 first = blockIdx.x * constants.run_tiles;
    u32 count = min(constants.run_tiles, constants.tile_count - first);
    u32 from_last = THREADS - 1 - threadIdx.x;
    if (from_last < count) {
        u32 turn = constants.raw ? 0 : peak_words(args)[INSITU_MEL_FIRST_STAGE_TURN];
        memory.notes[from_last] =
            note_of(open_tile(args, first + from_last), turn, from_last + 1 == count);
        if (!constants.raw && first + from_last == 0)
            peak_words(args)[INSITU_MEL_RAISE_TURN] = turn;
    }
    if (from_last == count)
        memory.notes[count] = tile_note{};
    column_factors factors = load_factors(args);
    __syncthreads();

    extremes seen;
    for (u32 next = 0; next <= count; next++) {
        const tile_note &note = memory.notes[next ? next - 1 : count];
        const tile_note &coming = memory.notes[next];
        if (note.how != reading::NOTHING) {
            prefetch_samples(coming);
            transform_columns(memory, factors, note);
            __syncthreads();
            mel_row row = load_row(memory.rows);
            __syncthreads();
            start_samples(coming, memory.rest.lines);
            transform_row(row, memory.rest);
        } else {
            start_samples(coming, memory.rest.lines);
            if (constants.raw && next > 0)
                fill_block(note.features, constants.bands, INSITU_MEL_LEAST_LOG, threadIdx.x,
                           THREADS);
        }
        if (coming.how == reading::ONE_BY_ONE)
            stage_one_by_one(args, first + next, memory.rest.lines);
        finish_copies();
        __syncthreads();
        filter_tile(args, memory.rest, note, seen);
        if (note.ends_item) {
            note_peak(peak_words(args) + note.peak_word, seen);
            seen = extremes();
        }
    }
}

extern "C" __global__ void __launch_bounds__(INSITU_MEL_CELL_THREADS)
    insitu_mel_scale(INSITU_KERNEL_ARGS)
{
    tile_job job = open_tile(args, blockIdx.x);
    strip from = strip_of(block_of(job, job.item->source));
    strip to = strip_of(block_of(job, job.item->features));
    extremes seen;
    for (u32 cell = threadIdx.x / WARP; cell < job.constants.cells_per_tile; cell += CELL_WARPS) {
        const u32 band[] = {band_of(cell)};
        u32 low = ~0U;
        if (band[0] < job.constants.bands && to.count > 0) {
            quad values[1];
            read_quads(from, band, values);
            low = scale_logs(values[0], to.count, seen);
            write_quad(to, band[0], values[0]);
        }
        note_low(lows_of(args, blockIdx.x) + cell, low);
    }
    u32 turn = peak_words(args)[INSITU_MEL_FIRST_STAGE_TURN];
    if (blockIdx.x == 0 && threadIdx.x == 0)
        peak_words(args)[INSITU_MEL_RAISE_TURN] = turn;
    note_peak(peak_words(args) + INSITU_MEL_PEAK_WORD(job.item_index, turn), seen);
}

/* `cells` has a bit for each cell from `first` on that falls below the floor. */
INSITU_FN void raise_cells(const strip &features, u32 band_count, u32 first, u32 cells, f32 floor)
{
    constexpr int AT_ONCE = 4;
    while (cells != 0 && features.count > 0) {
        u32 bands[AT_ONCE];
        bool wanted[AT_ONCE];
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++, cells &= cells - 1) {
            u32 band = band_of(first + U32(__ffs(I32(cells)) - 1));
            wanted[i] = cells != 0 && band < band_count;
            bands[i] = i > 0 && !wanted[i] ? bands[0] : min(band, band_count - 1);
        }
        quad values[AT_ONCE];
        read_quads(features, bands, values);
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++) {
            bool raised = false;
#pragma unroll
            for (f32 &value : values[i].at) {
                raised |= !(value > floor);
                value = value > floor ? value : floor;
            }
            if (raised && wanted[i])
                write_quad(features, bands[i], values[i]);
        }
    }
}

/* A warp takes a tile, or in a small batch a group does. The last tiles come first, as the
 * likeliest to be in the cache. */
extern "C" __global__ void LAUNCH_BOUNDS(INSITU_MEL_CELL_THREADS, 8)
    insitu_mel_raise(INSITU_KERNEL_ARGS)
{
    auto constants = constants_of<insitu_mel_constants>(args);
    bool together = args.group_count == constants.tile_count;
    u32 warp = threadIdx.x / WARP;
    u32 from_last = together ? blockIdx.x : blockIdx.x * CELL_WARPS + warp;
    if (from_last >= constants.tile_count)
        return;
    u32 tile = constants.tile_count - 1 - from_last;
    auto low_of = [&](u32 cell) {
        bool ours = cell < constants.cells_per_tile && (!together || cell % CELL_WARPS == warp);
        return ours ? U32(lows_of(args, tile)[cell]) << 16 : ~0U;
    };
    u32 *words = peak_words(args);
    u32 turn = words[INSITU_MEL_RAISE_TURN];
    u32 item = item_of(args, tile);
    uint2 peaks = *(const uint2 *)&words[INSITU_MEL_PEAK_WORD(item, 0)];
    tile_job job = open_tile(args, tile);
    block features = block_of(job, job.item->features);
    f32 floor = insitu_mel_floor(turn ? peaks.y : peaks.x);
    if (job.first >= job.span.live_count) {
        fill_block(features, constants.bands,
                   floor < INSITU_MEL_SILENCE ? INSITU_MEL_SILENCE : floor,
                   together ? threadIdx.x : lane_index(), together ? blockDim.x : WARP);
        return;
    }
    for (u32 first = 0; first < constants.cells_per_tile; first += WARP) {
        u32 cell = first + lane_index();
        bool below = low_of(cell) < insitu_mel_rank(__float_as_uint(floor));
#pragma unroll
        for (u32 i = 0; i < INSITU_MEL_CELL_BANDS; i++)
            if (u32 band = cell * INSITU_MEL_CELL_BANDS + i; below && band < constants.bands)
                prefetch_to_l2(features.start + band * features.band_stride),
                    prefetch_to_l2(features.start + band * features.band_stride +
                                   (features.frames - 1) * features.frame_stride);
        raise_cells(strip_of(features), constants.bands, first, __ballot_sync(ALL_LANES, below),
                    floor);
    }
    if (job.first == 0 && lane_index() == 0) {
        words[INSITU_MEL_FIRST_STAGE_TURN] = turn ^ 1;
        words[INSITU_MEL_PEAK_WORD(item, turn ^ 1)] = 0;
    }
}

extern "C" __global__ void __launch_bounds__(INSITU_MEL_CARRY_THREADS)
    insitu_mel_carry(INSITU_KERNEL_ARGS)
{
    tile_job job = open_item(args, blockIdx.x);
    u32 spent = insitu_mel_spent_samples(job.span.extent);
    f32 sample = sample_at(job, spent + threadIdx.x);
    __syncthreads();
    if (threadIdx.x < INSITU_MEL_MOST_HELD)
        job.state->samples[threadIdx.x] = sample;
    if (threadIdx.x == 0) {
        job.state->held = job.span.extent - spent;
        job.state->dropped += spent;
    }
}
