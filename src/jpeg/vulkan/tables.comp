/* Builds one of an item's Huffman tables from its counts, as libjpeg does. The threads share out
 * the symbols. */
#version 450
#extension GL_GOOGLE_include_directive : require
#define GROUP_SIZE 32
#include "jpeg/vulkan/common.glsl"

#define OWN_LEAVES 6U
#define LONGEST_CODE 16U
/* A tree this deep needs more than 2^43 symbols, and an image has fewer than 2^34. */
#define DEEPEST 64U
/* It takes the code of all ones, which no real symbol may have. */
#define RESERVED_SYMBOL 256U
#define NO_TREE 0xFFFFFFFFFFFFFFFFUL
#define TREE_BITS 9
#define TREE_MASK 0x1FFU
#define NOT_LISTED 0xFFFFFFFFU

struct leaf {
    u32 symbol;
    u32 depth;
    u32 tree; /* the low bits of its tree's key */
    u64 key;  /* while this leaf names a tree: orders trees by weight, then by falling symbol */
};

leaf leaves[OWN_LEAVES];

shared u32 of_length[DEEPEST];
shared u32 listing[OWN_LEAVES * GROUP_SIZE]; /* the keys that the symbols are listed by */

/* A table's entries are `y` of both components', from `x`. */
uvec2 entries_of(u32 table)
{
    u32 first = table / 2U * INSITU_JPEG_ENTRIES;
    return table % 2U != 0U
               ? uvec2(first, INSITU_JPEG_ENTRY_DC)
               : uvec2(first + INSITU_JPEG_ENTRY_DC, INSITU_JPEG_ENTRIES - INSITU_JPEG_ENTRY_DC);
}

/* The bytes of the DHT segments before this table's. */
u32 segments_before(u64 own, u32 table)
{
    u32 symbols = 0U;
    [[unroll]] for (u32 first = 0U; first < 2U * INSITU_JPEG_ENTRIES; first += GROUP_SIZE) {
        u32 entry = first + thread_index();
        u32 owner = entry / INSITU_JPEG_ENTRIES * 2U +
                    U32(entry % INSITU_JPEG_ENTRIES < INSITU_JPEG_ENTRY_DC);
        if (owner < table)
            symbols += U32(load_u64(own + 8U * entry) != 0UL);
    }
    return table * INSITU_JPEG_DHT_BYTES + group_add(symbols);
}

void plant_leaves(u64 own, uvec2 entries)
{
    [[unroll]] for (u32 i = 0U; i < OWN_LEAVES; i++) {
        u32 index = i * GROUP_SIZE + thread_index();
        u32 symbol = RESERVED_SYMBOL;
        u64 weight = U64(index == entries.y);
        if (index < entries.y) {
            symbol = INSITU_JPEG_ENTRY_SYMBOL((entries.x + index) % INSITU_JPEG_ENTRIES);
            weight = load_u64(own + 8U * (entries.x + index));
        }
        u32 tree = TREE_MASK - symbol;
        leaves[i] = weight != 0UL ? leaf(symbol, 0U, tree, weight << TREE_BITS | tree)
                                  : leaf(symbol, 0U, 0U, NO_TREE);
    }
}

/* `is_wide` unless every key fits a word. */
u64 group_least(u64 key, bool is_wide)
{
    uvec2 own = unpackUint2x32(key);
    if (!is_wide) {
        u32 least = group_min(own.x);
        return least == ~0U ? NO_TREE : U64(least);
    }
    u32 high = group_min(own.y);
    return packUint2x32(uvec2(group_min(own.y == high ? own.x : ~0U), high));
}

void grow_tree()
{
    u64 own_weight = 0UL;
    [[unroll]] for (u32 i = 0U; i < OWN_LEAVES; i++)
        own_weight += leaves[i].key != NO_TREE ? leaves[i].key >> TREE_BITS : 0UL;
    u64 weight;
    group_exclusive_add_wide(own_weight, weight);
    bool is_wide = weight + 1UL >> 32 - TREE_BITS != 0UL;

    [[dont_unroll]] for (;;) {
        u64 least = NO_TREE;
        u64 next = NO_TREE;
        [[unroll]] for (u32 i = 0U; i < OWN_LEAVES; i++) {
            next = min(next, max(least, leaves[i].key));
            least = min(least, leaves[i].key);
        }
        u64 first = group_least(least, is_wide);
        u64 second = group_least(least == first ? next : least, is_wide);
        if (second == NO_TREE)
            return;
        u32 kept = U32(first) & TREE_MASK;
        u32 absorbed = U32(second) & TREE_MASK;
        u64 merged = first + (second - absorbed);
        [[unroll]] for (u32 i = 0U; i < OWN_LEAVES; i++) {
            bool joins = leaves[i].tree == kept || leaves[i].tree == absorbed;
            leaves[i].depth += U32(joins);
            leaves[i].tree = joins ? kept : leaves[i].tree;
            leaves[i].key = leaves[i].key == first ? merged : joins ? NO_TREE : leaves[i].key;
        }
    }
}

/* T.81's figure K.3: moves codes up until none is too long, then drops the reserved one. */
void limit_lengths(u32 deepest)
{
    for (u32 depth = deepest; depth > LONGEST_CODE; depth--) {
        while (of_length[depth] > 0U) {
            u32 shorter = depth - 2U;
            while (of_length[shorter] == 0U)
                shorter--;
            of_length[depth] -= 2U;
            of_length[depth - 1U]++;
            of_length[shorter + 1U] += 2U;
            of_length[shorter]--;
        }
    }
    u32 longest = min(deepest, LONGEST_CODE);
    while (of_length[longest] == 0U)
        longest--;
    of_length[longest]--;
}

u32 listing_key(u32 i)
{
    return leaves[i].depth != 0U && leaves[i].symbol != RESERVED_SYMBOL
               ? leaves[i].depth << 8 | leaves[i].symbol
               : NOT_LISTED;
}

/* Returns how many symbols are listed. */
u32 find_lengths()
{
    u32 thread = thread_index();
    of_length[thread] = 0U;
    of_length[thread + GROUP_SIZE] = 0U;
    barrier();
    u32 listed = 0U;
    u32 deepest = 0U;
    [[unroll]] for (u32 i = 0U; i < OWN_LEAVES; i++) {
        if (leaves[i].depth != 0U)
            atomicAdd(of_length[leaves[i].depth], 1U);
        listing[i * GROUP_SIZE + thread] = listing_key(i);
        listed += U32(listing_key(i) != NOT_LISTED);
        deepest = max(deepest, leaves[i].depth);
    }
    deepest = group_max(deepest);
    barrier();
    if (thread == 0U)
        limit_lengths(deepest);
    barrier();
    return group_add(listed);
}

/* The canonical code << 8 | length of the symbol listed at `rank`. */
u32 code_at(u32 rank)
{
    u32 first_code = 0U;
    u32 size = 1U;
    for (; rank >= of_length[size]; size++) {
        rank -= of_length[size];
        first_code = 2U * (first_code + of_length[size]);
    }
    return first_code + rank << 8 | size;
}

void write_table(u32 table, uvec2 entries, u32_array codes, u64 segment, u32 segment_size)
{
    u32 thread = thread_index();
    u32 rank[OWN_LEAVES] = {0U, 0U, 0U, 0U, 0U, 0U};
    for (u32 other = 0U; other < entries.y; other++) {
        [[unroll]] for (u32 i = 0U; i < OWN_LEAVES; i++)
            rank[i] += U32(listing[other] < listing_key(i));
    }
    [[unroll]] for (u32 i = 0U; i < OWN_LEAVES; i++) {
        u32 code = 0U;
        if (listing_key(i) != NOT_LISTED) {
            store_u8(segment + INSITU_JPEG_DHT_BYTES + rank[i], leaves[i].symbol);
            code = code_at(rank[i]);
        }
        if (i * GROUP_SIZE + thread < entries.y)
            codes.at[entries.x + i * GROUP_SIZE + thread] = code;
    }
    /* The marker, the length and the table's class and number, then the codes of each length. */
    u64 start = 0xC4FFUL | U64(segment_size - 2U) << 24 | U64(table % 2U << 4 | table / 2U) << 32;
    if (thread < INSITU_JPEG_DHT_BYTES)
        store_u8(segment + thread, thread < 5U ? U32(start >> 8U * thread) : of_length[thread - 4U]);
}

void run()
{
    u32 item = group_index() / 4U;
    u32 table = group_index() % 4U;
    u32 table_count = ITEM(item).mcu == INSITU_JPEG_MCU_GREY ? 2U : 4U;
    if (table >= table_count)
        return;
    u64 own = own_codes_of(item);
    uvec2 entries = entries_of(table);
    plant_leaves(own, entries);
    u32 offset = segments_before(own, table);
    grow_tree();
    u32 segment_size = INSITU_JPEG_DHT_BYTES + find_lengths();
    write_table(table, entries, u32_array(own + INSITU_JPEG_OWN_CODES_AT),
                own + INSITU_JPEG_OWN_SEGMENTS_AT + offset, segment_size);
    if (table == table_count - 1U && thread_index() == 0U)
        store_u32(own + INSITU_JPEG_OWN_SIZE_AT, offset + segment_size);
}
