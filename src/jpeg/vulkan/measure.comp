/* Finds where in a byte a segment begins, and how many bytes of the file it makes. */
#version 450
#extension GL_GOOGLE_include_directive : require
#include "jpeg/vulkan/join.glsl"

void run()
{
    u32 index = group_index();
    u32 share = U32(share_before(BOUND(BIT_SUMS), index));
    insitu_jpeg_segment segment = unpack_segment(load_uvec4(segment_address(index)));
    u32 earlier = bits_before(segment, index);
    u32 first = THREAD_BYTES * thread_index();
    stored_bytes stored = fetch(segment, earlier, first);
    share -= U32(share_before(BOUND(BIT_SUMS), segment.interval_segment));
    segment.phase = group_add(share) % 8U;

    u32 stuffing = 0U;
    for (; first < byte_count(segment); first += TURN_BYTES) {
        stored_bytes next = fetch(segment, earlier, first + TURN_BYTES);
        stuffing += count_ff(shift_bytes(segment, stored, first));
        stored = next;
    }
    u32 size = header_size(segment) + byte_count(segment) + group_add(stuffing) +
               (segment.marker != 0U ? 2U : 0U);
    if (thread_index() == 0U) {
        store_u32(segment_address(index) + 12U, pack_segment(segment).w);
        add_to_tree(BOUND(SCANS), index, size);
    }
}
