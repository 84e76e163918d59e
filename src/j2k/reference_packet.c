/* Packet headers and their tag trees, one bit at a time. */
#include "j2k/arithmetic.h"
#include "j2k/reference.h"

#include <stdlib.h>

enum {
    MOST_TREE_LEVELS = 16
};

typedef struct writer {
    uint8_t *next;
    uint32_t pending;
    uint32_t used; /* bits of `pending`, a stuffed one included */
} writer;

static void put(writer *w, uint32_t value, uint32_t length)
{
    while (length-- > 0) {
        w->pending |= (value >> length & 1) << (7 - w->used++);
        if (w->used == 8) {
            *w->next++ = (uint8_t)w->pending;
            w->used = w->pending == 0xFF;
            w->pending = 0;
        }
    }
}

typedef struct node {
    uint32_t value; /* the least of its leaves */
    uint32_t low;   /* the decoder knows that the value is no less */
    bool known;
} node;

typedef struct tag_tree {
    node *nodes;
    uint32_t levels;
    uint32_t columns[MOST_TREE_LEVELS];
    uint32_t first[MOST_TREE_LEVELS];
} tag_tree;

static bool tree_init(tag_tree *tree, uint32_t columns, uint32_t rows)
{
    uint32_t count = 0;
    for (tree->levels = 1;; tree->levels++) {
        tree->columns[tree->levels - 1] = columns;
        tree->first[tree->levels - 1] = count;
        count += columns * rows;
        if (columns * rows == 1)
            break;
        columns = (columns + 1) / 2;
        rows = (rows + 1) / 2;
    }
    tree->nodes = calloc(count, sizeof *tree->nodes);
    for (uint32_t i = 0; tree->nodes && i < count; i++)
        tree->nodes[i].value = UINT32_MAX;
    return tree->nodes != NULL;
}

static node *ancestor(const tag_tree *tree, uint32_t leaf, uint32_t level)
{
    uint32_t column = leaf % tree->columns[0] >> level;
    uint32_t row = leaf / tree->columns[0] >> level;
    return &tree->nodes[tree->first[level] + row * tree->columns[level] + column];
}

static void set_leaf(const tag_tree *tree, uint32_t leaf, uint32_t value)
{
    for (uint32_t level = 0; level < tree->levels; level++) {
        node *above = ancestor(tree, leaf, level);
        above->value = value < above->value ? value : above->value;
    }
}

/* Tells the leaf's value, or that it is at least `limit`. */
static void put_tag(writer *w, const tag_tree *tree, uint32_t leaf, uint32_t limit)
{
    uint32_t low = 0;
    for (uint32_t level = tree->levels; level-- > 0;) {
        node *step = ancestor(tree, leaf, level);
        step->low = low > step->low ? low : step->low;
        while (step->low < limit && !step->known) {
            step->known = step->low == step->value;
            step->low += !step->known;
            put(w, step->known, 1);
        }
        low = step->low;
    }
}

static void put_block(writer *w, insitu_j2k_coded block)
{
    uint32_t passes = insitu_j2k_passes(block.planes);
    put(w, insitu_j2k_passes_code(passes), insitu_j2k_passes_length(passes));
    put(w, UINT32_MAX - 1, insitu_j2k_length_growth(block.length, passes) + 1);
    put(w, block.length, insitu_j2k_length_width(block.length, passes));
}

static bool put_grid(writer *w, const insitu_j2k_grid *grid, const insitu_j2k_coded *blocks)
{
    uint32_t count = grid->columns * grid->rows;
    if (count == 0)
        return true;
    tag_tree inclusion = {0};
    tag_tree missing = {0};
    bool made = tree_init(&inclusion, grid->columns, grid->rows) &&
                tree_init(&missing, grid->columns, grid->rows);
    for (uint32_t i = 0; made && i < count; i++) {
        set_leaf(&inclusion, i, blocks[i].planes == 0);
        set_leaf(&missing, i, grid->planes - blocks[i].planes);
    }
    for (uint32_t i = 0; made && i < count; i++) {
        put_tag(w, &inclusion, i, 1);
        if (blocks[i].planes == 0)
            continue;
        put_tag(w, &missing, i, UINT32_MAX);
        put_block(w, blocks[i]);
    }
    free(inclusion.nodes);
    free(missing.nodes);
    return made;
}

uint32_t insitu_j2k_reference_packet(const insitu_j2k_packet *packet, const insitu_j2k_coded *coded,
                                     uint8_t *bytes)
{
    bool any = false;
    for (uint32_t i = 0; i < packet->block_count; i++)
        any |= coded[packet->first_block + i].planes > 0;
    writer w = {bytes};
    put(&w, any, 1);
    for (const insitu_j2k_grid *grid = packet->grid; any && grid < packet->grid + 3; grid++)
        if (!put_grid(&w, grid, coded + grid->first_block))
            return 0;
    if (w.used > 0)
        put(&w, 0, 8 - w.used);
    return (uint32_t)(w.next - bytes);
}
