/* Joins segments into files. A first scan, of bits, finds where in a byte each segment begins.
 * That decides which of its bytes are FF, and a second scan, of bytes, finds where they go. */
#ifndef INSITU_JPEG_CUDA_JOIN_CUH
#define INSITU_JPEG_CUDA_JOIN_CUH

#include "jpeg/cuda/layout.h"
#include "kernel/look_back.cuh"

#include <insitu/output.h>

#define JOIN_WARPS INSITU_JPEG_JOIN_WARPS
#define LANE_BYTES 16
#define TURN_BYTES (LANE_BYTES * WARP)

/* The bytes that end in a segment. The first may begin in the segment before. */
struct segment_bytes {
    const u32 *words;
    u32 bit_count;
    u32 earlier; /* the 32 bits before the segment */
    u32 phase;   /* how many of them are in its first byte */
    u32 count;

    /* Sixteen bytes from `first`, each word filled from the top, with zeros past the end. */
    __device__ void fetch(u32 first, u32 (&bytes)[4]) const
    {
        uint4 stored = make_uint4(~0U, ~0U, ~0U, ~0U);
        if (8 * first < bit_count)
            stored = __ldg((const uint4 *)(words + first / 4));
        u32 before = first != 0 && first < count ? __ldg(words + first / 4 - 1) : earlier;
        const u32 window[5] = {before, stored.x, stored.y, stored.z, stored.w};
#pragma unroll
        for (int i = 0; i < 4; i++) {
            u32 kept = U32(max(I32(count - first) - 4 * i, 0));
            bytes[i] = __funnelshift_r(window[i + 1], window[i], phase) &
                       ~__funnelshift_rc(~0U, 0, 8 * kept);
        }
    }
};

INSITU_FN u32 count_ff(const u32 (&bytes)[4])
{
    u32 marks = 0;
#pragma unroll
    for (int i = 0; i < 4; i++)
        marks |= (((bytes[i] & 0x7F7F7F7FU) + 0x01010101U) & bytes[i] & 0x80808080U) >> i;
    return U32(__popc(marks));
}

INSITU_FN u32 stuffed_size(const segment_bytes &source)
{
    u32 stuffing = 0;
#pragma unroll 4
    for (u32 first = LANE_BYTES * lane_index(); first < source.count; first += TURN_BYTES) {
        u32 bytes[4];
        source.fetch(first, bytes);
        stuffing += count_ff(bytes);
    }
    return source.count + warp_sum(stuffing);
}

/* The last 32 bits of a segment that has at least that many. */
INSITU_FN u32 last_bits(const u8 *bits, const insitu_jpeg_segment &segment)
{
    const u32 *words = (const u32 *)(bits + segment.bits_offset);
    u32 high = __ldg(words + segment.bit_count / 32 - 1);
    u32 low = __ldg(words + (segment.bit_count - 1) / 32);
    return __funnelshift_l(low, high, segment.bit_count);
}

/* The output, which drops what falls past its capacity. */
struct destination {
    u8 *data;
    u64 capacity;

    __device__ u32 room(u64 offset, u32 size) const
    {
        return offset >= capacity ? 0 : U32(min((u64)size, capacity - offset));
    }

    __device__ void put(u64 offset, u32 byte) const
    {
        if (offset < capacity)
            data[offset] = (u8)byte;
    }
};

/* Copies bytes [skew, skew + size) of `staged` to `aligned`, in whole words where it can. */
INSITU_FN void flush(const u32 *staged, u8 *aligned, u32 skew, u32 size)
{
    u32 end = skew + size;
    u32 first_whole = (skew + 3) / 4;
    for (u32 word = first_whole + lane_index(); word < end / 4; word += WARP)
        ((u32 *)aligned)[word] = staged[word];
    /* Lanes 0 to 3 take the part of a word at the start, and 4 to 7 the one at the end. */
    u32 byte = lane_index() < 4 ? lane_index() : (end & ~3U) + lane_index() - 4;
    bool is_part = lane_index() < 4 ? skew != 0 : lane_index() < 8 && end / 4 >= first_whole;
    if (is_part && byte >= skew && byte < end)
        aligned[byte] = ((const u8 *)staged)[byte];
}

INSITU_FN void write_stuffed(const segment_bytes &source, const destination &output, u64 offset)
{
    __shared__ u32 stages[JOIN_WARPS][2 * TURN_BYTES / 4 + 1];
    u32 *staged = stages[threadIdx.x / WARP];
    for (u32 first = 0; first < source.count && offset < output.capacity; first += TURN_BYTES) {
        u32 bytes[4];
        source.fetch(first + LANE_BYTES * lane_index(), bytes);
        u32 stuffing = count_ff(bytes);
        u32 through = warp_scan(stuffing);
        u32 skew = (uintptr_t)(output.data + offset) % 4;
        u8 *next = (u8 *)staged + skew + LANE_BYTES * lane_index() + through - stuffing;
#pragma unroll
        for (int i = 0; i < LANE_BYTES; i++) {
            u32 byte = bytes[i / 4] >> (24 - 8 * (i % 4)) & 0xFF;
            next[i] = (u8)byte;
            if (byte == 0xFF)
                (++next)[i] = 0;
        }
        u32 size =
            min(source.count - first, U32(TURN_BYTES)) + __shfl_sync(ALL_LANES, through, WARP - 1);
        __syncwarp();
        flush(staged, output.data + offset - skew, skew, output.room(offset, size));
        __syncwarp();
        offset += size;
    }
}

/* An item's file up to its scan: a head, its own tables if it has any, and a tail. */
struct file_header {
    const u8 *shared;
    const u8 *tables;
    u32 head_size;
    u32 tables_size;
    u32 size;
};

INSITU_FN file_header header_of(const insitu_kernel_args &args, u32 index)
{
    const auto &item = ((const insitu_jpeg_item *)args.binding[INSITU_JPEG_BIND_ITEMS])[index];
    const auto *own = (const insitu_jpeg_own_codes *)args.binding[INSITU_JPEG_BIND_OWN_CODES];
    u32 tables_size = own ? own[index].built.segments_size : 0;
    return {(const u8 *)args.binding[INSITU_JPEG_BIND_HEADERS] + item.header_offset,
            own ? own[index].built.segments : nullptr, item.head_size, tables_size,
            item.head_size + tables_size + item.tail_size};
}

/* The whole group writes it. */
INSITU_FN void write_header(const file_header &header, const destination &output, u64 offset)
{
    u32 size = output.room(offset, header.size);
#pragma unroll 4
    for (u32 i = threadIdx.x; i < size; i += JOIN_WARPS * WARP) {
        u32 past_head = i - header.head_size;
        output.data[offset + i] =
            __ldg(i < header.head_size             ? header.shared + i
                  : past_head < header.tables_size ? header.tables + past_head
                                                   : header.shared + i - header.tables_size);
    }
}

INSITU_FN void write_result(const insitu_kernel_args &args, u32 item, u64 start, u64 end,
                            u64 capacity)
{
    bool fits = end <= capacity;
    ((insitu_result *)args.binding[INSITU_JPEG_BIND_RESULTS])[item] = {
        start, fits ? end - start : 0, end - start, U32(fits ? INSITU_OK : INSITU_E_CAPACITY), 0};
    if (!fits)
        *(volatile u32 *)args.binding[INSITU_JPEG_BIND_ALARM] = 1;
}

/* The bits of its interval before each warp's segment, modulo 8. */
INSITU_FN u32 scan_phases(u64 *states, u32 group, const insitu_jpeg_segment &segment)
{
    __shared__ u32 counts[JOIN_WARPS];
    const u32 restart = 1U << 31;
    u32 warp = threadIdx.x / WARP;
    if (lane_index() == 0)
        counts[warp] = segment.bit_count | (segment.starts_interval ? restart : 0);
    __syncthreads();
    u32 sum = 0;
    u32 before = 0;
#pragma unroll
    for (u32 other = 0; other < JOIN_WARPS; other++) {
        if (counts[other] & restart)
            sum = restart;
        before = other == warp ? sum : before;
        sum += counts[other] & ~restart;
    }
    u32 carried = U32(look_back<JOIN_WARPS>(states, group, sum % 8, sum & restart));
    return (before + (before & restart ? 0 : carried)) % 8;
}

INSITU_FN void join_segments(const insitu_kernel_args &args)
{
    __shared__ file_header headers[JOIN_WARPS];
    __shared__ u32 sizes[JOIN_WARPS];
    const auto constants = constants_of<insitu_jpeg_constants>(args);
    const auto *segments = (const insitu_jpeg_segment *)args.binding[INSITU_JPEG_BIND_SEGMENTS];
    const u8 *bits = (const u8 *)args.binding[INSITU_JPEG_BIND_BITS];
    u64 *scans = (u64 *)args.binding[INSITU_JPEG_BIND_SCANS];
    const destination output = {(u8 *)args.binding[INSITU_JPEG_BIND_DATA], constants.capacity};

    const u32 group = take_ticket((u32 *)scans);
    const u32 warp = threadIdx.x / WARP;
    const u32 index = group * JOIN_WARPS + warp;
    insitu_jpeg_segment segment = {0, 0, 0, 0, 1, 0}; /* a spare warp joins nothing */
    insitu_jpeg_segment previous = segment;
    if (index < constants.segment_count) {
        segment = segments[index];
        previous = segments[index ? index - 1 : 0];
    }
    segment_bytes source = {(const u32 *)(bits + segment.bits_offset), segment.bit_count};
    const u32 line_bits = 1024;
    if (line_bits * lane_index() < segment.bit_count)
        prefetch(source.words + line_bits / 32 * lane_index());
    source.earlier = segment.starts_interval ? 0 : last_bits(bits, previous);
    const file_header header = segment.starts_item ? header_of(args, segment.item) : file_header{};

    source.phase = scan_phases(scans + INSITU_JPEG_BIT_SCAN, group, segment);
    source.count = (source.phase + segment.bit_count + (segment.marker ? 7 : 0)) / 8;
    const u32 size = header.size + stuffed_size(source) + (segment.marker ? 2 : 0);
    if (lane_index() == 0) {
        headers[warp] = header;
        sizes[warp] = size;
    }
    __syncthreads();
    u32 before = 0;
    u32 sum = 0;
#pragma unroll
    for (u32 other = 0; other < JOIN_WARPS; other++) {
        before = other == warp ? sum : before;
        sum += sizes[other];
    }
    u64 offset = look_back<JOIN_WARPS>(scans + INSITU_JPEG_BYTE_SCAN(constants.join_groups), group,
                                       sum, false);

    const u64 start = offset + before;
    u64 *item_start = scans + INSITU_JPEG_ITEM_STARTS(constants.join_groups) + segment.item;
    if (segment.starts_item && lane_index() == 0)
        publish(item_start, start | LOOK_BACK_PREFIX);
    write_stuffed(source, output, start + header.size);
    if (segment.marker && lane_index() < 2)
        output.put(start + size - 2 + lane_index(), lane_index() ? segment.marker : 0xFF);
    for (u32 other = 0; other < JOIN_WARPS; offset += sizes[other++])
        if (headers[other].size != 0)
            write_header(headers[other], output, offset);
    if (segment.marker == INSITU_JPEG_END_MARKER && lane_index() == 0)
        write_result(args, segment.item, await_nonzero(item_start) & LOOK_BACK_VALUE, start + size,
                     output.capacity);
}

#endif
