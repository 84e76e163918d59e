/* Builds an item's Huffman tables from its counts, as libjpeg does. A warp builds one table, and
 * its lanes share out the symbols. */
#ifndef INSITU_JPEG_CUDA_OPTIMIZE_CUH
#define INSITU_JPEG_CUDA_OPTIMIZE_CUH

#include "jpeg/arithmetic.h"
#include "jpeg/cuda/layout.h"
#include "kernel/warp.cuh"

#define LEAVES_PER_LANE 6
#define LEAVES (LEAVES_PER_LANE * WARP)
#define LONGEST_CODE 16
/* A tree this deep needs more than 2^43 symbols, and an image has fewer than 2^34. */
#define DEEPEST 64
/* It takes the code of all ones, which no real symbol may have. */
#define RESERVED_SYMBOL 256U
#define NO_TREE (~0ULL)

struct leaf {
    u32 symbol;
    u32 depth;
    u32 tree; /* the low bits of its tree's key */
    u64 key;  /* while this leaf names a tree: orders trees by weight, then by falling symbol */
};

#define TREE_BITS 9
#define TREE_MASK ((1U << TREE_BITS) - 1)

INSITU_FN leaf make_leaf(u32 symbol, u64 weight)
{
    u32 tree = TREE_MASK - symbol;
    return {symbol, 0, weight ? tree : 0, weight ? weight << TREE_BITS | tree : NO_TREE};
}

INSITU_FN u64 lightest(const leaf (&leaves)[LEAVES_PER_LANE], u64 except)
{
    u64 least = NO_TREE;
#pragma unroll
    for (const leaf &each : leaves)
        least = each.key != except && each.key < least ? each.key : least;
    return warp_min(least);
}

INSITU_FN void grow_tree(leaf (&leaves)[LEAVES_PER_LANE])
{
    for (;;) {
        u64 first = lightest(leaves, NO_TREE);
        u64 second = lightest(leaves, first);
        if (second == NO_TREE)
            return;
#pragma unroll
        for (leaf &each : leaves) {
            if (each.tree == (U32(first) & TREE_MASK) || each.tree == (U32(second) & TREE_MASK)) {
                each.depth++;
                each.tree = U32(first) & TREE_MASK;
            }
            each.key = each.key == first    ? first + (second & ~(u64)TREE_MASK)
                       : each.key == second ? NO_TREE
                                            : each.key;
        }
    }
}

/* T.81's figure K.3: moves codes up until none is too long, then drops the reserved one. */
INSITU_FN void limit_lengths(u32 *of_length)
{
    for (int length = DEEPEST - 1; length > LONGEST_CODE; length--) {
        while (of_length[length] > 0) {
            int shorter = length - 2;
            while (of_length[shorter] == 0)
                shorter--;
            of_length[length] -= 2;
            of_length[length - 1]++;
            of_length[shorter + 1] += 2;
            of_length[shorter]--;
        }
    }
    int longest = LONGEST_CODE;
    while (of_length[longest] == 0)
        longest--;
    of_length[longest]--;
}

/* The canonical code << 8 | length of the symbol listed at `rank`. */
INSITU_FN u32 code_at(const u32 *of_length, u32 rank)
{
    u32 first_code = 0;
    u32 length = 1;
    for (; rank >= of_length[length]; length++) {
        rank -= of_length[length];
        first_code = 2 * (first_code + of_length[length]);
    }
    return (first_code + rank) << 8 | length;
}

struct table_memory {
    u32 of_length[DEEPEST];
    u32 listing[LEAVES]; /* the keys that the symbols are listed by */
    u32 segment_size;
};

/* One warp's table: its entries are `count` of the component's, from `first`. */
struct table_job {
    u32 index;
    u32 first;
    u32 count;
    leaf leaves[LEAVES_PER_LANE];

    __device__ u32 leaf_index(int i) const
    {
        return i * WARP + lane_index();
    }

    __device__ bool is_listed(int i) const
    {
        return leaves[i].depth != 0 && leaves[i].symbol != RESERVED_SYMBOL;
    }

    __device__ u32 listing_key(int i) const
    {
        return is_listed(i) ? leaves[i].depth << 8 | leaves[i].symbol : ~0U;
    }
};

INSITU_FN void find_lengths(table_job &job, const insitu_jpeg_own_codes &own, table_memory &memory)
{
#pragma unroll
    for (int i = 0; i < LEAVES_PER_LANE; i++) {
        u32 entry = job.first + job.leaf_index(i);
        job.leaves[i] =
            job.leaf_index(i) < job.count
                ? make_leaf(INSITU_JPEG_ENTRY_SYMBOL(entry), own.count[job.index / 2][entry])
                : make_leaf(RESERVED_SYMBOL, job.leaf_index(i) == job.count);
    }
    grow_tree(job.leaves);

    for (u32 length = lane_index(); length < DEEPEST; length += WARP)
        memory.of_length[length] = 0;
    __syncwarp();
    u32 listed = 0;
#pragma unroll
    for (int i = 0; i < LEAVES_PER_LANE; i++) {
        if (job.leaves[i].depth != 0)
            atomicAdd(&memory.of_length[job.leaves[i].depth], 1U);
        memory.listing[job.leaf_index(i)] = job.listing_key(i);
        listed += job.is_listed(i);
    }
    listed = warp_sum(listed);
    __syncwarp();
    if (lane_index() == 0) {
        limit_lengths(memory.of_length);
        memory.segment_size = INSITU_JPEG_DHT_BYTES + listed;
    }
}

INSITU_FN void write_table(const table_job &job, const table_memory &memory, u32 *codes,
                           u8 *segment)
{
    u32 rank[LEAVES_PER_LANE] = {};
    for (u32 other = 0; other < job.count; other++)
#pragma unroll
        for (int i = 0; i < LEAVES_PER_LANE; i++)
            rank[i] += memory.listing[other] < job.listing_key(i);
#pragma unroll
    for (int i = 0; i < LEAVES_PER_LANE; i++) {
        if (job.is_listed(i))
            segment[INSITU_JPEG_DHT_BYTES + rank[i]] = (u8)job.leaves[i].symbol;
        if (job.leaf_index(i) < job.count)
            codes[job.first + job.leaf_index(i)] =
                job.is_listed(i) ? code_at(memory.of_length, rank[i]) : 0;
    }
    if (lane_index() < LONGEST_CODE)
        segment[5 + lane_index()] = (u8)memory.of_length[1 + lane_index()];
    if (lane_index() == 0) {
        segment[0] = 0xFF;
        segment[1] = 0xC4;
        segment[2] = 0;
        segment[3] = (u8)(memory.segment_size - 2);
        segment[4] = (u8)(job.index % 2 << 4 | job.index / 2);
    }
}

INSITU_FN void build_tables(insitu_jpeg_own_codes &own, u32 table_count)
{
    __shared__ table_memory memories[INSITU_JPEG_TABLE_WARPS];
    table_job job;
    job.index = threadIdx.x / WARP;
    bool is_ac = job.index % 2;
    job.first = is_ac ? 0 : INSITU_JPEG_ENTRY_DC;
    job.count = is_ac ? INSITU_JPEG_ENTRY_DC : INSITU_JPEG_ENTRIES - INSITU_JPEG_ENTRY_DC;
    if (job.index < table_count)
        find_lengths(job, own, memories[job.index]);
    __syncthreads(); /* all counts are read, so the tables can take their place */
    if (job.index >= table_count)
        return;

    u32 offset = 0;
    for (u32 earlier = 0; earlier < job.index; earlier++)
        offset += memories[earlier].segment_size;
    const table_memory &memory = memories[job.index];
    write_table(job, memory, own.built.codes.code[job.index / 2], own.built.segments + offset);
    if (job.index == table_count - 1 && lane_index() == 0)
        own.built.segments_size = offset + memory.segment_size;
}

#endif
