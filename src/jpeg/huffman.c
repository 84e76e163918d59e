#include "jpeg/huffman.h"

#include "jpeg/item.h"

enum {
    LONGEST_CODE = 16,
    MAX_LEAVES = INSITU_JPEG_AC_SYMBOLS + 1,
};

/* T.81 tables K.3 to K.6. Each goes on with the symbols that are not listed, in ascending order. */
static const insitu_jpeg_huffman standard_starts[4] = {
    [INSITU_JPEG_DC_LUMA] = {.counts = {0, 1, 5, 1, 1, 1, 1, 1, 1}},
    [INSITU_JPEG_AC_LUMA] = {{0, 2, 1, 3, 3, 2, 4, 3, 5, 5, 4, 4, 0, 0, 1, 125},
                             {0x01, 0x02, 0x03, 0x00, 0x04, 0x11, 0x05, 0x12, 0x21, 0x31,
                              0x41, 0x06, 0x13, 0x51, 0x61, 0x07, 0x22, 0x71, 0x14, 0x32,
                              0x81, 0x91, 0xA1, 0x08, 0x23, 0x42, 0xB1, 0xC1, 0x15, 0x52,
                              0xD1, 0xF0, 0x24, 0x33, 0x62, 0x72, 0x82},
                             37},
    [INSITU_JPEG_DC_CHROMA] = {.counts = {0, 3, 1, 1, 1, 1, 1, 1, 1, 1, 1}},
    [INSITU_JPEG_AC_CHROMA] = {{0, 2, 1, 2, 4, 4, 3, 4, 7, 5, 4, 4, 0, 1, 2, 119},
                               {0x00, 0x01, 0x02, 0x03, 0x11, 0x04, 0x05, 0x21, 0x31, 0x06, 0x12,
                                0x41, 0x51, 0x07, 0x61, 0x71, 0x13, 0x22, 0x32, 0x81, 0x08, 0x14,
                                0x42, 0x91, 0xA1, 0xB1, 0xC1, 0x09, 0x23, 0x33, 0x52, 0xF0, 0x15,
                                0x62, 0x72, 0xD1, 0x0A, 0x16, 0x24, 0x34, 0xE1, 0x25, 0xF1},
                               43},
};

void insitu_jpeg_huffman_standard(insitu_jpeg_huffman *huffman, uint32_t table)
{
    bool is_dc = table == INSITU_JPEG_DC_LUMA || table == INSITU_JPEG_DC_CHROMA;
    bool listed[256] = {false};
    *huffman = standard_starts[table];
    for (uint32_t i = 0; i < huffman->symbol_count; i++)
        listed[huffman->symbols[i]] = true;
    for (uint32_t symbol = 0; symbol < 256; symbol++) {
        uint32_t size = symbol & 15;
        bool exists = is_dc ? symbol < INSITU_JPEG_DC_SYMBOLS : size >= 1 && size <= 10;
        if (exists && !listed[symbol])
            huffman->symbols[huffman->symbol_count++] = (uint8_t)symbol;
    }
}

static void insert_descending(uint64_t *keys, uint32_t count, uint64_t key)
{
    for (; count > 0 && keys[count - 1] < key; count--)
        keys[count] = keys[count - 1];
    keys[count] = key;
}

/* Leaves are numbered in the order of their symbols, and a tree goes by one of its leaves. To break
 * ties as libjpeg does, its key is weight << 8 | (255 - leaf): the two trees with the lowest keys
 * merge, under the first one's leaf. */
static void find_depths(const uint64_t *weights, uint32_t leaf_count, uint8_t *depths)
{
    uint64_t keys[MAX_LEAVES];
    for (uint32_t leaf = 0; leaf < leaf_count; leaf++)
        insert_descending(keys, leaf, weights[leaf] << 8 | (255 - leaf));

    uint8_t kept[MAX_LEAVES];
    uint8_t absorbed[MAX_LEAVES];
    for (uint32_t trees = leaf_count; trees > 1; trees--) {
        uint64_t first = keys[trees - 1];
        uint64_t second = keys[trees - 2];
        kept[trees - 1] = (uint8_t)~first;
        absorbed[trees - 1] = (uint8_t)~second;
        insert_descending(keys, trees - 2, first + (second >> 8 << 8));
    }

    /* Undo the merges from the root down: both parts lie one deeper than the tree they made. */
    memset(depths, 0, leaf_count);
    for (uint32_t merge = 1; merge < leaf_count; merge++)
        depths[absorbed[merge]] = ++depths[kept[merge]];
}

/* T.81 figure K.3: of two codes that are too long, one takes their prefix and the other becomes
 * the sibling of a shorter code. */
static void limit_lengths(uint8_t counts[MAX_LEAVES], uint32_t longest)
{
    for (uint32_t length = longest; length > LONGEST_CODE; length--) {
        while (counts[length] > 0) {
            uint32_t shorter = length - 2;
            while (counts[shorter] == 0)
                shorter--;
            counts[length] -= 2;
            counts[length - 1] += 1;
            counts[shorter + 1] += 2;
            counts[shorter] -= 1;
        }
    }
}

void insitu_jpeg_huffman_optimal(insitu_jpeg_huffman *huffman, const uint64_t frequency[256])
{
    uint64_t weights[MAX_LEAVES];
    uint8_t symbols[MAX_LEAVES];
    uint32_t symbol_count = 0;
    for (uint32_t symbol = 0; symbol < 256; symbol++) {
        symbols[symbol_count] = (uint8_t)symbol;
        weights[symbol_count] = frequency[symbol];
        symbol_count += frequency[symbol] > 0;
    }
    weights[symbol_count] = 1; /* takes the code of all ones, which T.81 forbids */

    uint8_t depths[MAX_LEAVES];
    find_depths(weights, symbol_count + 1, depths);

    /* Symbols are listed by depth before any limiting, and then by value. */
    uint8_t counts[MAX_LEAVES] = {0};
    uint8_t next[MAX_LEAVES] = {0};
    uint32_t deepest = depths[symbol_count];
    for (uint32_t leaf = 0; leaf < symbol_count; leaf++) {
        counts[depths[leaf]]++;
        deepest = depths[leaf] > deepest ? depths[leaf] : deepest;
    }
    for (uint32_t depth = 1; depth <= deepest; depth++)
        next[depth] = next[depth - 1] + counts[depth - 1];
    for (uint32_t leaf = 0; leaf < symbol_count; leaf++)
        huffman->symbols[next[depths[leaf]]++] = symbols[leaf];
    huffman->symbol_count = (uint16_t)symbol_count;

    counts[depths[symbol_count]]++;
    limit_lengths(counts, deepest);
    uint32_t longest = LONGEST_CODE;
    while (longest > 1 && counts[longest] == 0)
        longest--;
    counts[longest]--;
    for (uint32_t length = 1; length <= LONGEST_CODE; length++)
        huffman->counts[length - 1] = counts[length];
}

void insitu_jpeg_huffman_codes(const insitu_jpeg_huffman *huffman, uint32_t codes[256])
{
    const uint8_t *symbol = huffman->symbols;
    uint32_t code = 0;
    memset(codes, 0, 256 * sizeof *codes);
    for (uint32_t length = 1; length <= LONGEST_CODE; length++, code *= 2) {
        for (uint32_t i = 0; i < huffman->counts[length - 1]; i++)
            codes[*symbol++] = code++ << 8 | length;
    }
}
