/* From packets in the heap to files in the output. */
#include "j2k/cpu/job.h"

enum {
    SOT = 0xFF90,
    PLT = 0xFF58,
    SOD = 0xFF93,
    EOC = 0xFFD9,
};

/* What does not fit is left out. Its item then fails. */
static void put_at(const insitu_j2k_job *job, uint64_t offset, const void *bytes, uint64_t size)
{
    if (size > 0 && offset + size <= job->shared->capacity)
        memcpy(job->data + offset, bytes, size);
}

static void put_number_at(const insitu_j2k_job *job, uint64_t offset, uint32_t value, uint32_t size)
{
    const uint8_t bytes[] = {value >> 24, value >> 16 & 0xFF, value >> 8 & 0xFF, value & 0xFF};
    put_at(job, offset, bytes + sizeof bytes - size, size);
}

static void put_number(const insitu_j2k_job *job, uint32_t value, uint32_t size)
{
    put_number_at(job, job->progress->position, value, size);
    job->progress->position += size;
}

static void put_packet_lengths(const insitu_j2k_job *job, const insitu_j2k_part *part)
{
    const insitu_j2k_packet_state *packets = job->packet_states + part->first_packet;
    for (uint32_t i = 0; i < part->packet_count;) {
        put_number(job, PLT, 2);
        uint64_t start = job->progress->position;
        job->progress->position += 2;
        put_number(job, i / INSITU_J2K_PLT_ENTRIES, 1);
        do {
            for (uint32_t shift = 28; shift > 0; shift -= 7)
                if (packets[i].size >> shift != 0)
                    put_number(job, packets[i].size >> shift | 0x80, 1);
            put_number(job, packets[i].size & 0x7F, 1);
        } while (++i < part->packet_count && i % INSITU_J2K_PLT_ENTRIES != 0);
        put_number_at(job, start, (uint32_t)(job->progress->position - start), 2);
    }
}

static void place_part(const insitu_j2k_job *job, uint32_t index)
{
    insitu_j2k_progress *progress = job->progress;
    const insitu_j2k_part *part = &job->parts[index];
    uint64_t start = progress->position;
    put_number(job, SOT, 2);
    put_number(job, INSITU_J2K_SOT_BYTES - INSITU_J2K_MARKER_BYTES, 2);
    put_number(job, job->tile->number, 2);
    uint64_t size_field = progress->position;
    progress->position += 4;
    put_number(job, index << 8 | job->shape->part_count, 2);
    if (job->shared->plt)
        put_packet_lengths(job, part);
    put_number(job, SOD, 2);

    for (uint32_t i = 0; i < part->packet_count; i++) {
        insitu_j2k_packet_state *packet = &job->packet_states[part->first_packet + i];
        put_at(job, progress->position, job->heap + packet->heap_offset, packet->header_size);
        packet->body_offset = progress->position + packet->header_size;
        progress->position += packet->size;
    }
    uint32_t size = (uint32_t)(progress->position - start);
    put_number_at(job, size_field, size, 4);
    if (job->item->tlm_offset != 0)
        put_number_at(job,
                      progress->item_start + job->item->tlm_offset +
                          insitu_j2k_tlm_position(job->tile->first_tlm_entry + index),
                      size, 4);
}

static void end_item(const insitu_j2k_job *job)
{
    const insitu_j2k_progress *progress = job->progress;
    if (job->item->flags & INSITU_J2K_ITEM_ENDS)
        put_number(job, EOC, 2);
    insitu_result result = {progress->item_start,
                            .needed = progress->position - progress->item_start};
    uint32_t depth = insitu_bit_length(progress->item_used_bits);
    if (depth > job->item->depth) {
        result.status = INSITU_E_DATA;
        result.detail = depth;
    } else if (progress->position > job->shared->capacity) {
        result.status = INSITU_E_CAPACITY;
    } else {
        result.length = result.needed;
    }
    job->results[job->tile->item] = result;
    if (result.status != INSITU_OK)
        *job->alarm = 1;
}

/* Tiles come here in order, on one thread. This also readies the progress for the next wave. */
void insitu_j2k_place_tile(const insitu_j2k_job *job, const insitu_j2k_task *task)
{
    insitu_j2k_progress *progress = job->progress;
    if (task->tile == job->item->first_tile) {
        progress->item_start = progress->position;
        progress->item_used_bits = 0;
        put_at(job, progress->position, job->header, job->item->header_size);
        progress->position += job->item->header_size;
    }
    progress->heap_size = 0;
    progress->item_used_bits |=
        atomic_exchange(&progress->used_bits[task->tile - job->wave_start], 0);
    for (uint32_t part = 0; part < job->shape->part_count; part++)
        place_part(job, part);
    if (task->tile + 1 == job->item->first_tile + job->item->tile_count)
        end_item(job);
}

void insitu_j2k_copy_blocks(const insitu_j2k_job *job, const insitu_j2k_task *task)
{
    for (uint32_t index = task->first; index < task->first + task->count; index++) {
        const insitu_j2k_block_state *block = &job->block_states[index];
        if (block->coded.length > 0)
            put_at(job,
                   job->packet_states[job->blocks[index].packet].body_offset + block->packet_offset,
                   job->heap + block->heap_offset, block->coded.length);
    }
}
