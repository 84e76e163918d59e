/* From code-blocks to packets in the heap. */
#include "j2k/cpu/job.h"

/* A grid has at most 2^15 blocks a side. */
#define MOST_TREE_LEVELS 17

void insitu_j2k_code_block(const insitu_j2k_job *job, uint32_t index, const uint8_t *first,
                           size_t pitch)
{
    const insitu_j2k_shared *shared = job->shared;
    const insitu_j2k_block *block = &job->blocks[index];
    insitu_j2k_block_state *state = &job->block_states[index];
    insitu_j2k_patch patch = {first, pitch, block->width, block->height, block->band % 4};
    uint8_t *bytes = job->desk + shared->desk.bytes;
    state->coded = shared->code(bytes, &patch, &shared->code_tables, job->desk + shared->desk.work);
    if (state->coded.length == 0)
        return;
    state->heap_offset = insitu_j2k_take_heap(job, state->coded.length);
    memcpy(job->heap + state->heap_offset, bytes, state->coded.length);
}

void insitu_j2k_code_cells(const insitu_j2k_job *job, const insitu_j2k_task *task)
{
    size_t size = job->shared->coefficient_size;
    for (uint32_t cell = task->first; cell < task->first + task->count; cell++) {
        const insitu_j2k_block *block = &job->blocks[job->cells[cell]];
        insitu_j2k_code_block(job, job->cells[cell], job->coefficients + block->offset * size,
                              block->pitch * size);
    }
}

typedef struct header_writer {
    uint8_t *next;
    uint64_t bits;  /* those not yet in a byte, the latest lowest */
    uint32_t count; /* of them, with a stuffed one */
} header_writer;

static inline void put_bits(header_writer *writer, uint64_t bits, uint32_t count)
{
    writer->bits = writer->bits << count | bits;
    for (writer->count += count; writer->count >= 8;) {
        writer->count -= 8;
        uint8_t byte = (uint8_t)(writer->bits >> writer->count);
        writer->bits &= ((uint64_t)1 << writer->count) - 1;
        writer->count += byte == 0xFF;
        *writer->next++ = byte;
    }
}

/* One tree serves both tags: a block is left out exactly when it has no planes. */
typedef struct tag_tree {
    uint32_t level_count;
    insitu_j2k_node *nodes[MOST_TREE_LEVELS];
    uint32_t columns[MOST_TREE_LEVELS];
} tag_tree;

static void build_tree(tag_tree *tree, const insitu_j2k_job *job, const insitu_j2k_grid *grid)
{
    insitu_j2k_node *nodes = job->nodes + grid->first_node;
    uint32_t columns = grid->columns;
    uint32_t rows = grid->rows;
    for (uint32_t i = 0; i < columns * rows; i++)
        nodes[i] =
            (insitu_j2k_node){(uint8_t)job->block_states[grid->first_block + i].coded.planes};
    for (tree->level_count = 0;; columns = (columns + 1) / 2, rows = (rows + 1) / 2) {
        tree->nodes[tree->level_count] = nodes;
        tree->columns[tree->level_count++] = columns;
        if (columns * rows == 1)
            return;
        insitu_j2k_node *parents = nodes + columns * rows;
        memset(parents, 0, (size_t)((columns + 1) / 2) * ((rows + 1) / 2) * sizeof *parents);
        for (uint32_t y = 0; y < rows; y++) {
            for (uint32_t x = 0; x < columns; x++, nodes++) {
                insitu_j2k_node *parent = &parents[y / 2 * ((columns + 1) / 2) + x / 2];
                parent->planes = nodes->planes > parent->planes ? nodes->planes : parent->planes;
            }
        }
    }
}

/* Writes the block's tags, and says whether it is included. */
static bool put_tags(header_writer *writer, const tag_tree *tree, uint32_t x, uint32_t y,
                     uint32_t band_planes)
{
    insitu_j2k_node *path[MOST_TREE_LEVELS];
    for (uint32_t level = tree->level_count; level-- > 0;) {
        insitu_j2k_node *node =
            &tree->nodes[level][(y >> level) * tree->columns[level] + (x >> level)];
        if (!node->inclusion_sent)
            put_bits(writer, node->planes > 0, 1);
        node->inclusion_sent = true;
        if (node->planes == 0)
            return false;
        path[level] = node;
    }
    for (uint32_t level = tree->level_count, planes = band_planes; level-- > 0;) {
        if (!path[level]->planes_sent)
            put_bits(writer, 1, planes - path[level]->planes + 1);
        path[level]->planes_sent = true;
        planes = path[level]->planes;
    }
    return true;
}

static void put_grid(header_writer *writer, const insitu_j2k_job *job, const insitu_j2k_grid *grid)
{
    tag_tree tree;
    build_tree(&tree, job, grid);
    const insitu_j2k_block_state *state = job->block_states + grid->first_block;
    for (uint32_t y = 0; y < grid->rows; y++) {
        for (uint32_t x = 0; x < grid->columns; x++, state++) {
            if (!put_tags(writer, &tree, x, y, grid->planes))
                continue;
            uint32_t length = state->coded.length;
            uint32_t passes = insitu_j2k_passes(state->coded.planes);
            uint32_t growth = insitu_j2k_length_growth(length, passes);
            put_bits(writer, insitu_j2k_passes_code(passes), insitu_j2k_passes_length(passes));
            put_bits(writer, (2U << growth) - 2, growth + 1);
            put_bits(writer, length, insitu_j2k_length_width(length, passes));
        }
    }
}

static void write_packet(const insitu_j2k_job *job, uint32_t index)
{
    const insitu_j2k_packet *packet = &job->packets[index];
    insitu_j2k_block_state *blocks = job->block_states + packet->first_block;
    uint32_t body_size = 0;
    bool includes_any = false;
    for (uint32_t i = 0; i < packet->block_count; i++) {
        blocks[i].packet_offset = body_size;
        body_size += blocks[i].coded.length;
        includes_any |= blocks[i].coded.planes > 0;
    }

    uint64_t offset = insitu_j2k_take_heap(job, packet->slot_size);
    header_writer writer = {job->heap + offset};
    put_bits(&writer, includes_any, 1);
    for (uint32_t band = 0; includes_any && band < 3; band++)
        if (packet->grid[band].columns > 0)
            put_grid(&writer, job, &packet->grid[band]);
    if (writer.count > 0)
        put_bits(&writer, 0, 8 - writer.count);
    uint32_t header_size = (uint32_t)(writer.next - (job->heap + offset));
    job->packet_states[index] =
        (insitu_j2k_packet_state){offset, 0, header_size, header_size + body_size};
}

void insitu_j2k_write_packets(const insitu_j2k_job *job, const insitu_j2k_task *task)
{
    for (uint32_t index = task->first; index < task->first + task->count; index++)
        write_packet(job, index);
}
