/* Joins the tiles' segments into files. A byte belongs to the tile in which it ends. */
#include "jpeg/cpu/job.h"
#include "jpeg/cpu/scalar.h"
#include "jpeg/header.h"

typedef struct segment {
    uint8_t *bytes; /* the lead is in the byte before them */
    uint32_t bit_count;
    uint32_t end_mcu;
    bool ends_interval;
} segment;

static segment segment_at(const insitu_jpeg_job *job, const insitu_jpeg_tile *tile, uint8_t *start,
                          uint32_t first_mcu)
{
    uint32_t interval = job->shared->restart_interval;
    uint32_t tile_end = tile->first_mcu + tile->mcu_count;
    segment found = {start + INSITU_JPEG_SEGMENT_HEADER, 0, first_mcu + interval, true};
    memcpy(&found.bit_count, start, sizeof found.bit_count);
    if (interval == 0 || found.end_mcu >= tile_end) {
        found.end_mcu = tile_end;
        found.ends_interval = insitu_jpeg_is_boundary(job, &job->items[tile->item], tile_end);
    }
    return found;
}

static segment first_segment(const insitu_jpeg_job *job, const insitu_jpeg_tile *tile)
{
    return segment_at(job, tile, job->slots + tile->slot, tile->first_mcu);
}

/* False if `current` was the tile's last. */
static bool next_segment(const insitu_jpeg_job *job, const insitu_jpeg_tile *tile, segment *current)
{
    if (current->end_mcu == tile->first_mcu + tile->mcu_count)
        return false;
    *current =
        segment_at(job, tile, current->bytes + (current->bit_count + 7) / 8, current->end_mcu);
    return true;
}

static uint8_t last_bits(segment part)
{
    return shifted_byte(part.bytes + (part.bit_count - 1) / 8, -part.bit_count % 8);
}

/* The byte that the last `odd_bits` make, filled with ones. */
static uint8_t filled_byte(segment part, uint32_t odd_bits)
{
    return (uint8_t)((last_bits(part) << 8 | 0xFF) >> odd_bits);
}

static uint32_t size_in_file(const insitu_jpeg_dsp *dsp, segment part, uint32_t lead)
{
    uint32_t whole_bytes = (lead + part.bit_count) / 8;
    uint32_t odd_bits = (lead + part.bit_count) % 8;
    uint32_t size = whole_bytes + dsp->count_ff(part.bytes, whole_bytes, lead);
    if (part.ends_interval && odd_bits > 0)
        size += filled_byte(part, odd_bits) == 0xFF ? 2 : 1;
    return size + (part.ends_interval ? 2 : 0);
}

void insitu_jpeg_measure_tile(const insitu_jpeg_job *job, uint32_t tile)
{
    const insitu_jpeg_dsp *dsp = &job->shared->dsp;
    const insitu_jpeg_tile *part = &job->tiles[tile];
    segment current = first_segment(job, part);
    insitu_jpeg_placement placement = {.first_byte = current.bytes[0],
                                       .last_bits = last_bits(current),
                                       .odd_bits = current.bit_count % 8};
    if (!insitu_jpeg_is_boundary(job, &job->items[part->item], part->first_mcu)) {
        for (uint32_t lead = 1; lead < 8; lead++)
            placement.size[lead] = size_in_file(dsp, current, lead);
    }
    do
        placement.size[0] += size_in_file(dsp, current, 0);
    while (next_segment(job, part, &current));
    job->placements[tile] = placement;
}

/* `to` has room for INSITU_JPEG_DHT_BYTES, or for what these take. */
static uint8_t *write_optimised_tables(const insitu_jpeg_job *job, uint32_t item, uint8_t *to)
{
    uint32_t count = job->shared->optimize ? insitu_jpeg_table_count(&job->items[item]) : 0;
    for (uint32_t table = 0; table < count; table++)
        to = insitu_jpeg_write_dht(to, table, &job->huffman[item][table]);
    return to;
}

/* Returns where the file that starts at `offset` ends. */
static uint64_t place_item(const insitu_jpeg_job *job, uint32_t index, uint64_t offset)
{
    const insitu_jpeg_item *item = &job->items[index];
    uint8_t tables[INSITU_JPEG_DHT_BYTES];
    offset += item->head_size + item->tail_size;
    offset += (size_t)(write_optimised_tables(job, index, tables) - tables);

    insitu_jpeg_lead lead = {0};
    for (uint32_t tile = item->first_tile; tile < item->first_tile + item->tile_count; tile++) {
        insitu_jpeg_placement *placement = &job->placements[tile];
        if (insitu_jpeg_is_boundary(job, item, job->tiles[tile].first_mcu))
            lead.count = 0;
        placement->lead = lead;
        placement->offset = offset;
        const uint8_t seam[2] = {lead.bits, placement->first_byte};
        offset += placement->size[lead.count];
        offset += lead.count > 0 && shifted_byte(seam + 1, lead.count) == 0xFF;
        lead = (insitu_jpeg_lead){(lead.count + placement->odd_bits) % 8, placement->last_bits};
    }
    return offset;
}

void insitu_jpeg_place_tiles(const insitu_jpeg_job *job)
{
    uint64_t offset = 0;
    for (uint32_t item = 0; item < job->shared->item_count; item++) {
        uint64_t end = place_item(job, item, offset);
        bool fits = end <= job->shared->capacity;
        job->results[item] = (insitu_result){.offset = offset,
                                             .length = fits ? end - offset : 0,
                                             .needed = end - offset,
                                             .status = fits ? INSITU_OK : INSITU_E_CAPACITY};
        offset = end;
    }
    if (offset > job->shared->capacity)
        *job->alarm = 1;
}

static void write_header(const insitu_jpeg_job *job, uint32_t index)
{
    const insitu_jpeg_item *item = &job->items[index];
    const uint8_t *head = job->headers + item->header_offset;
    uint8_t *to = job->data + job->results[index].offset;
    memcpy(to, head, item->head_size);
    to = write_optimised_tables(job, index, to + item->head_size);
    memcpy(to, head + item->head_size, item->tail_size);
}

static uint8_t *write_segment(const insitu_jpeg_job *job, const insitu_jpeg_item *item, uint8_t *to,
                              segment part, uint32_t lead)
{
    uint32_t odd_bits = (lead + part.bit_count) % 8;
    to = job->shared->dsp.stuff(to, part.bytes, (lead + part.bit_count) / 8, lead);
    if (!part.ends_interval)
        return to;
    if (odd_bits > 0)
        to = put_stuffed(to, filled_byte(part, odd_bits));
    *to++ = 0xFF;
    *to++ =
        part.end_mcu == item->mcu_count
            ? INSITU_JPEG_MARKER_END
            : INSITU_JPEG_MARKER_RESTART + (part.end_mcu / job->shared->restart_interval - 1) % 8;
    return to;
}

void insitu_jpeg_write_tile(const insitu_jpeg_job *job, uint32_t tile)
{
    const insitu_jpeg_tile *part = &job->tiles[tile];
    const insitu_jpeg_placement *placement = &job->placements[tile];
    if (job->results[part->item].status != INSITU_OK)
        return;
    if (part->first_mcu == 0)
        write_header(job, part->item);
    uint8_t *to = job->data + placement->offset;
    segment current = first_segment(job, part);
    current.bytes[-1] = placement->lead.bits;
    do
        to = write_segment(job, &job->items[part->item], to, current, placement->lead.count);
    while (next_segment(job, part, &current));
}
