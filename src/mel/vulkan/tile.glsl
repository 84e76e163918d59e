/* Finding a group's tile, and reading its item's samples. */
#include "kernel/source.glsl"
#include "mel/item.h"

layout(push_constant) uniform Constants { insitu_mel_constants constants; };
CONST_ARRAY(item_array, insitu_mel_item, 4);

const u32 STATE_SAMPLES = 8U; /* bytes into an insitu_mel_state */

struct tile_job {
    insitu_mel_item item;
    u32 item_index;
    u32 index;
    u32 first; /* frame of the span */
    u64 state;
    u32 dropped;
    insitu_mel_span span;
};

tile_job open_item(u32 index)
{
    tile_job job;
    job.item = item_array(binding_address(INSITU_MEL_BIND_ITEMS)).at[index];
    job.item_index = index;
    job.index = job.first = job.dropped = 0U;
    job.state = 0UL;
    u32 held = 0U;
    if (job.item.state_slot != INSITU_MEL_NO_STATE) {
        job.state = slot_address(job.item.state_slot);
        held = load_u32(job.state);
        job.dropped = load_u32(job.state + 4U);
    }
    job.span = constants.scales_only != 0U
                   ? insitu_mel_span_of_raw(job.item.frames)
                   : insitu_mel_span_of(constants.style, held, job.dropped, job.item.extent,
                                        job.item.finishes != 0U, job.item.frames);
    return job;
}

tile_job open_tile(u32 index)
{
    u32 item;
    if (constants.tiles_each != 0U)
        item = index / constants.tiles_each;
    else
        item = read_u32(binding_address(INSITU_MEL_BIND_TILES) + 4UL * index);
    tile_job job = open_item(item);
    job.index = index;
    job.first = (index - job.item.first_tile) * INSITU_MEL_TILE_FRAMES;
    return job;
}

f32 widen_i16(u32 bits)
{
    return F32(bitfieldExtract(I32(bits), 0, 16)) * INSITU_MEL_I16_SCALE;
}

/* Sample `index` of what is held followed by the input, or a zero past them. */
f32 sample_at(tile_job job, u32 index)
{
    if (index >= job.span.extent)
        return 0.0;
    if (index < job.span.held)
        return load_f32(job.state + STATE_SAMPLES + 4U * index);
    u64 address = sample_address(job.item.source, index - job.span.held, 0U, 0U);
    if (job.item.source.type == INSITU_SAMPLE_F32)
        return uintBitsToFloat(read_sample(address, 4U));
    return widen_i16(read_sample(address, 2U));
}
