/* Writes a segment to its place in the output, with any header before it and marker after it. What
 * falls past the capacity is dropped. */
#version 450
#extension GL_GOOGLE_include_directive : require
#include "jpeg/vulkan/join.glsl"

#define STATUS_CAPACITY 7U
#define STAGED_WORDS (2U * TURN_BYTES / 4U + GROUP_SIZE)

/* A turn's stuffed bytes, aligned as they will be in the output. */
shared u32 staged[STAGED_WORDS];

u32 room(u64 offset, u32 size)
{
    return offset >= constants.capacity ? 0U : U32(min(U64(size), constants.capacity - offset));
}

u64 bytes_before(u32 segment)
{
    u64 total;
    group_exclusive_add_wide(share_before(BOUND(SCANS), segment), total);
    return total;
}

/* Puts four bytes, with a zero after each FF, at byte `at`, which it advances. */
void stage_word(u32 bytes, inout u32 at)
{
    u64 spread = 0UL;
    u32 end = 0U;
    [[unroll]] for (i32 shift = 24; shift >= 0; shift -= 8) {
        u32 byte = bytes >> shift & 0xFFU;
        spread |= U64(byte) << end;
        end += byte == 0xFFU ? 16U : 8U;
    }
    u32 skew = 8U * (at % 4U);
    uvec2 low = unpackUint2x32(spread << skew);
    u32 high = U32(spread >> 32) >> 1 >> 31U - skew;
    atomicOr(staged[at / 4U], low.x);
    atomicOr(staged[at / 4U + 1U], low.y);
    if (high != 0U)
        atomicOr(staged[at / 4U + 2U], high);
    at += end / 8U;
}

/* Copies staged bytes [skew, skew + size) to `aligned`, in whole words where it can. */
void flush(u64 aligned, u32 skew, u32 size)
{
    u32 thread = thread_index();
    u32 end = skew + size;
    u32 first_whole = (skew + 3U) / 4U;
    for (u32 word = first_whole + thread; word < end / 4U; word += GROUP_SIZE)
        u32_array(aligned).at[word] = staged[word];
    /* Threads 0 to 3 take the part of a word at the start, and 4 to 7 the one at the end. */
    u32 byte = thread < 4U ? thread : (end & ~3U) + thread - 4U;
    bool is_part = thread < 4U ? skew != 0U : thread < 8U && end / 4U >= first_whole;
    if (is_part && byte >= skew && byte < end)
        store_u8(aligned + byte, staged[byte / 4U] >> 8U * (byte % 4U));
}

/* Returns the offset after the bytes. `stored` is this thread's part of the first turn. */
u64 write_stuffed(insitu_jpeg_segment segment, stored_bytes stored, u64 offset)
{
    u32 thread = thread_index();
    u32 count = byte_count(segment);
    for (u32 first = 0U; first < count; first += TURN_BYTES) {
        u32 own = first + THREAD_BYTES * thread;
        uvec4 bytes = shift_bytes(segment, stored, own);
        stored = fetch(segment, 0U, own + TURN_BYTES);
        [[unroll]] for (u32 word = 0U; word < STAGED_WORDS; word += GROUP_SIZE)
            staged[word + thread] = 0U;
        u32 stuffing;
        u32 skew = U32(BOUND(DATA) + offset) % 4U;
        u32 at = skew + THREAD_BYTES * thread + group_exclusive_add(count_ff(bytes), stuffing);
        barrier();
        [[unroll]] for (u32 i = 0U; i < 4U; i++)
            stage_word(bytes[i], at);
        barrier();
        u32 size = min(count - first, TURN_BYTES) + stuffing;
        flush(BOUND(DATA) + offset - skew, skew, room(offset, size));
        barrier();
        offset += size;
    }
    return offset;
}

void write_header(u32 item, u64 offset, u32 size)
{
    u64 stored = BOUND(HEADERS) + ITEM(item).header_offset;
    u64 tables = own_codes_of(item) + INSITU_JPEG_OWN_SEGMENTS_AT;
    u32 head_size = ITEM(item).head_size;
    u32 tables_size = own_tables_size(item);
    for (u32 first = thread_index(); first < size; first += TURN_BYTES) {
        u32 bytes[THREAD_BYTES];
        [[unroll]] for (u32 turn = 0U; turn < THREAD_BYTES; turn++) {
            u32 i = min(first + turn * GROUP_SIZE, size - 1U);
            bytes[turn] = read_u8(i < head_size                 ? stored + i
                                  : i - head_size < tables_size ? tables + (i - head_size)
                                                                : stored + (i - tables_size));
        }
        [[unroll]] for (u32 turn = 0U; turn < THREAD_BYTES; turn++) {
            if (first + turn * GROUP_SIZE < size)
                store_u8(BOUND(DATA) + offset + first + turn * GROUP_SIZE, bytes[turn]);
        }
    }
}

/* As an insitu_result. */
void write_result(u32 item, u64 start, u64 end)
{
    bool fits = end <= constants.capacity;
    u64_array result = u64_array(BOUND(RESULTS) + 32UL * item);
    result.at[0] = start;
    result.at[1] = fits ? end - start : 0UL;
    result.at[2] = end - start;
    result.at[3] = fits ? 0UL : U64(STATUS_CAPACITY);
    if (!fits)
        store_u32(BOUND(ALARM), 1U);
}

void run()
{
    u32 index = group_index();
    u32 thread = thread_index();
    insitu_jpeg_segment segment = unpack_segment(load_uvec4(segment_address(index)));
    stored_bytes stored = fetch(segment, bits_before(segment, index), THREAD_BYTES * thread);
    u64 start = bytes_before(index);
    u32 header = header_size(segment);
    u64 end = write_stuffed(segment, stored, start + header);
    if (header != 0U)
        write_header(segment.item, start, room(start, header));
    if (segment.marker != 0U && thread < room(end, 2U))
        store_u8(BOUND(DATA) + end + thread, thread == 0U ? 0xFFU : segment.marker);
    if (segment.marker == INSITU_JPEG_END_MARKER) {
        u64 item_start = bytes_before(TILE(ITEM(segment.item).first_tile).first_segment);
        if (thread == 0U)
            write_result(segment.item, item_start, end + 2U);
    }
    if (thread == 0U)
        clear_tree(BOUND(BIT_SUMS), index);
}
