/* What the two joining kernels share: the bytes that end in a segment, and an item's header. */
#define GROUP_SIZE 32
#include "jpeg/vulkan/common.glsl"

#define THREAD_BYTES 16U
#define TURN_BYTES (THREAD_BYTES * GROUP_SIZE)

/* The 32 bits before a segment, if they are in its interval. The segment before is then a whole
 * tile, which has at least that many. */
u32 bits_before(insitu_jpeg_segment segment, u32 index)
{
    if (segment.interval_segment == index)
        return 0U;
    insitu_jpeg_segment last = unpack_segment(uvec4(load_uvec2(segment_address(index - 1U)), 0U, 0U));
    const_u32_array stored = const_u32_array(BOUND(BITS) + last.bits_offset);
    return funnel_left(stored.at[(last.bit_count - 1U) / 32U], stored.at[last.bit_count / 32U - 1U],
                       last.bit_count % 32U);
}

/* Before stuffing. The first may begin in the segment before. */
u32 byte_count(insitu_jpeg_segment segment)
{
    return (segment.phase + segment.bit_count + (segment.marker != 0U ? 7U : 0U)) / 8U;
}

/* Sixteen of a segment's bytes as it was stored, and the four before them. */
struct stored_bytes {
    u32 before;
    uvec4 own;
};

stored_bytes fetch(insitu_jpeg_segment segment, u32 earlier, u32 first)
{
    u64 address = BOUND(BITS) + segment.bits_offset + first;
    stored_bytes stored = {earlier, uvec4(~0U)};
    if (8U * first < segment.bit_count)
        stored.own = read_uvec4(address);
    if (first != 0U && 8U * first < segment.bit_count + 16U)
        stored.before = read_u32(address - 4U);
    return stored;
}

/* The file's sixteen bytes from `first`, each word filled from the top, with zeros past the end. */
uvec4 shift_bytes(insitu_jpeg_segment segment, stored_bytes stored, u32 first)
{
    uvec4 before = uvec4(stored.before, stored.own.xyz);
    uvec4 bytes = stored.own >> segment.phase | before << 1 << 31U - segment.phase;
    uvec4 kept = uvec4(clamp(I32(byte_count(segment) - first) - ivec4(0, 4, 8, 12), 0, 4));
    return bytes & ~(uvec4(~0U) >> 4U * kept >> 4U * kept);
}

u32 count_ff(uvec4 bytes)
{
    uvec4 marks = (bytes & 0x7F7F7F7FU) + 0x01010101U & bytes & 0x80808080U;
    return U32(bitCount(marks.x | marks.y >> 1 | marks.z >> 2 | marks.w >> 3));
}

/* An item's file up to its scan is a head, its own tables if it has any, and a tail. */
u32 own_tables_size(u32 item)
{
    return own_codes_of(item) != 0UL ? read_u32(own_codes_of(item) + INSITU_JPEG_OWN_SIZE_AT) : 0U;
}

u32 header_size(insitu_jpeg_segment segment)
{
    if (segment.starts_item == 0U)
        return 0U;
    return ITEM(segment.item).head_size + own_tables_size(segment.item) +
           ITEM(segment.item).tail_size;
}
