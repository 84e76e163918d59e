/* Samples, the wavelet, and the file's assembly. */
#include "j2k/reference.h"

#include "j2k/arithmetic.h"
#include "j2k/classic/reference.h"
#include "j2k/header.h"
#include "j2k/read.h"
#include "runtime/error.h"

#include <stdlib.h>

typedef struct reader {
    const insitu_j2k_item *item;
    const uint8_t *samples;
    uint32_t used_bits;
} reader;

static int32_t read_sample(reader *r, uint32_t x, uint32_t y, uint32_t component)
{
    const insitu_j2k_item *item = r->item;
    int32_t value = insitu_j2k_read(item, r->samples, x, y, component);
    if (item->flags & INSITU_J2K_ITEM_CHECKED)
        r->used_bits |= insitu_j2k_used_bits(item->flags, value);
    return insitu_j2k_centre(item->flags, item->depth, value);
}

static int32_t read_component(reader *r, uint32_t x, uint32_t y, uint32_t component)
{
    if (component >= 3 || !(r->item->flags & INSITU_J2K_ITEM_RCT))
        return read_sample(r, x, y, component);
    int32_t red = read_sample(r, x, y, 0);
    int32_t green = read_sample(r, x, y, 1);
    return insitu_j2k_rct(component, red, green, read_sample(r, x, y, 2));
}

/* Filters in place a line whose first sample has the coordinate `start`. */
static void lift(int32_t *line, size_t step, uint32_t start, uint32_t count)
{
    if (count == 1) {
        line[0] *= start % 2 ? 2 : 1;
        return;
    }
    for (uint32_t i = 1 - start % 2; i < count; i += 2)
        line[i * step] = insitu_j2k_predict(line[i * step], line[(i ? i - 1 : 1) * step],
                                            line[(i + 1 < count ? i + 1 : i - 1) * step]);
    for (uint32_t i = start % 2; i < count; i += 2)
        line[i * step] = insitu_j2k_update(line[i * step], line[(i ? i - 1 : 1) * step],
                                           line[(i + 1 < count ? i + 1 : i - 1) * step]);
}

static int32_t *row_of(const insitu_j2k_band *band, int32_t *coefficients, uint32_t component,
                       uint32_t y)
{
    return coefficients + band->offset + (size_t)component * band->component_stride +
           (size_t)y * band->pitch;
}

/* Turns `plane`, which holds a resolution, into its three bands and the resolution below. */
static void split(const insitu_j2k_band *whole, int32_t *plane, int32_t *coefficients,
                  uint32_t component)
{
    for (uint32_t x = 0; x < whole->width; x++)
        lift(plane + x, whole->width, whole->y0, whole->height);
    for (uint32_t y = 0; y < whole->height; y++)
        lift(plane + (size_t)y * whole->width, 1, whole->x0, whole->width);

    for (uint32_t y = whole->y0; y < whole->y0 + whole->height; y++) {
        for (uint32_t x = whole->x0; x < whole->x0 + whole->width; x++) {
            uint32_t orientation = x % 2 + 2 * (y % 2);
            const insitu_j2k_band *band = orientation ? whole + orientation : whole - 4;
            row_of(band, coefficients, component, y / 2 - band->y0)[x / 2 - band->x0] = *plane++;
        }
    }
}

uint32_t insitu_j2k_reference_transform(const insitu_j2k_plan *plan, const insitu_j2k_tile *tile,
                                        const void *samples, int32_t *coefficients, int32_t *plane)
{
    const insitu_j2k_shape *shape = &plan->shapes.items[tile->shape];
    const insitu_j2k_band *lowest = &plan->bands.items[shape->first_band];
    reader r = {&plan->items.items[tile->item], samples};
    for (uint32_t component = 0; component < shape->components; component++) {
        for (uint32_t y = 0; y < shape->height; y++) {
            int32_t *row = shape->levels ? plane + (size_t)y * shape->width
                                         : row_of(lowest, coefficients, component, y);
            for (uint32_t x = 0; x < shape->width; x++)
                row[x] = read_component(&r, tile->x + x, tile->y + y, component);
        }
        for (size_t resolution = shape->levels; resolution > 0; resolution--) {
            const insitu_j2k_band *whole = lowest + 4 * resolution;
            for (uint32_t y = 0; resolution < shape->levels && y < whole->height; y++)
                memcpy(plane + (size_t)y * whole->width, row_of(whole, coefficients, component, y),
                       whole->width * sizeof *plane);
            split(whole, plane, coefficients, component);
        }
    }
    return r.used_bits;
}

typedef struct tile_work {
    const insitu_j2k_plan *plan;
    const insitu_j2k_tile *tile;
    const insitu_j2k_shape *shape;
    int32_t *plane;
    int32_t *coefficients;
    uint8_t *slots;
    insitu_j2k_coded *coded;
    uint32_t *header_sizes;
} tile_work;

static const insitu_j2k_block *block_of(const tile_work *t, uint32_t index)
{
    return &t->plan->blocks.items[t->shape->first_block + index];
}

static const insitu_j2k_packet *packet_of(const tile_work *t, uint32_t index)
{
    return &t->plan->packets.items[t->shape->first_packet + index];
}

static insitu_j2k_coded code_block(const tile_work *t, const insitu_j2k_block *block)
{
    const int32_t *from = t->coefficients + block->offset;
    uint8_t *to = t->slots + block->slot;
    if (!t->plan->settings.classic)
        return insitu_j2k_reference_ht(from, block->pitch, block->width, block->height, to);
    insitu_j2k_classic_coded coded = insitu_j2k_classic_reference(
        from, block->pitch, block->width, block->height, block->band % 4, to);
    return (insitu_j2k_coded){coded.length, coded.planes};
}

static bool code_tile(const tile_work *t)
{
    for (uint32_t i = 0; i < t->shape->block_count; i++)
        t->coded[i] = code_block(t, block_of(t, i));
    for (uint32_t i = 0; i < t->shape->packet_count; i++) {
        const insitu_j2k_packet *packet = packet_of(t, i);
        t->header_sizes[i] = insitu_j2k_reference_packet(packet, t->coded, t->slots + packet->slot);
        if (t->header_sizes[i] == 0)
            return false;
    }
    return true;
}

static uint8_t *put_packet_lengths(const tile_work *t, insitu_j2k_part part, uint8_t *to)
{
    uint8_t *segment = to;
    for (uint32_t i = 0; i < part.packet_count; i++) {
        if (i % INSITU_J2K_PLT_ENTRIES == 0) {
            segment = insitu_j2k_put(to, 0xFF58, 2);
            to = insitu_j2k_put(segment + 2, i / INSITU_J2K_PLT_ENTRIES, 1);
        }
        const insitu_j2k_packet *packet = packet_of(t, part.first_packet + i);
        uint32_t length = t->header_sizes[part.first_packet + i];
        for (uint32_t block = 0; block < packet->block_count; block++)
            length += t->coded[packet->first_block + block].length;
        for (uint32_t byte = 0; byte < insitu_j2k_plt_entry_size(length); byte++)
            *to++ = (uint8_t)insitu_j2k_plt_entry_byte(length, byte);
        insitu_j2k_put(segment, (uint32_t)(to - segment), 2);
    }
    return to;
}

static uint8_t *put_packet(const tile_work *t, uint32_t index, uint8_t *to)
{
    const insitu_j2k_packet *packet = packet_of(t, index);
    memcpy(to, t->slots + packet->slot, t->header_sizes[index]);
    to += t->header_sizes[index];
    for (uint32_t i = packet->first_block; i < packet->first_block + packet->block_count; i++) {
        memcpy(to, t->slots + block_of(t, i)->slot, t->coded[i].length);
        to += t->coded[i].length;
    }
    return to;
}

static uint8_t *put_part(const tile_work *t, uint32_t index, uint8_t *file, uint8_t *start)
{
    insitu_j2k_part part = t->plan->parts.items[t->shape->first_part + index];
    uint8_t *length = insitu_j2k_put(insitu_j2k_put(start, 0xFF90000A, 4), t->tile->number, 2);
    uint8_t *to = insitu_j2k_put(length + 4, index << 8 | t->shape->part_count, 2);
    if (t->plan->settings.plt)
        to = put_packet_lengths(t, part, to);
    to = insitu_j2k_put(to, 0xFF93, 2);
    for (uint32_t i = 0; i < part.packet_count; i++)
        to = put_packet(t, part.first_packet + i, to);

    insitu_j2k_put(length, (uint32_t)(to - start), 4);
    uint32_t tlm = t->plan->items.items[t->tile->item].tlm_offset;
    if (tlm > 0)
        memcpy(file + tlm + insitu_j2k_tlm_position(t->tile->first_tlm_entry + index), length, 4);
    return to;
}

/* Returns the end of the tile's parts, or NULL if memory ran out. */
static uint8_t *put_tile(const insitu_j2k_plan *plan, const insitu_j2k_tile *tile,
                         const void *samples, uint8_t *file, uint8_t *to, uint32_t *used_bits)
{
    const insitu_j2k_shape *shape = &plan->shapes.items[tile->shape];
    tile_work t = {
        .plan = plan,
        .tile = tile,
        .shape = shape,
        .plane = calloc((size_t)shape->width * shape->height, sizeof *t.plane),
        .coefficients = calloc(shape->coefficient_count, sizeof *t.coefficients),
        .slots = malloc(shape->slot_bytes),
        .coded = calloc(shape->block_count, sizeof *t.coded),
        .header_sizes = calloc(shape->packet_count, sizeof *t.header_sizes),
    };
    bool made = t.plane && t.coefficients && t.slots && t.coded && t.header_sizes;
    if (made)
        *used_bits |= insitu_j2k_reference_transform(plan, tile, samples, t.coefficients, t.plane);
    made = made && code_tile(&t);
    for (uint32_t part = 0; made && part < shape->part_count; part++)
        to = put_part(&t, part, file, to);
    free(t.plane);
    free(t.coefficients);
    free(t.slots);
    free(t.coded);
    free(t.header_sizes);
    return made ? to : NULL;
}

insitu_status insitu_j2k_reference(const insitu_j2k_plan *plan, uint32_t index, const void *samples,
                                   uint8_t **bytes, size_t *size, uint32_t *used_bits)
{
    const insitu_j2k_item *item = &plan->items.items[index];
    const insitu_j2k_tile *tiles = &plan->tiles.items[item->first_tile];
    size_t bound = (size_t)item->header_size + INSITU_J2K_MARKER_BYTES;
    for (uint32_t i = 0; i < item->tile_count; i++)
        bound += plan->shapes.items[tiles[i].shape].bound;
    uint8_t *file = malloc(bound);
    if (!file)
        return INSITU_OUT_OF_MEMORY();

    if (item->header_size > 0)
        memcpy(file, plan->headers.items + item->header_offset, item->header_size);
    uint8_t *end = file + item->header_size;
    *used_bits = 0;
    for (uint32_t i = 0; end && i < item->tile_count; i++)
        end = put_tile(plan, &tiles[i], samples, file, end, used_bits);
    if (!end) {
        free(file);
        return INSITU_OUT_OF_MEMORY();
    }
    if (item->flags & INSITU_J2K_ITEM_ENDS)
        end = insitu_j2k_put(end, 0xFFD9, 2);
    *bytes = file;
    *size = (size_t)(end - file);
    return INSITU_OK;
}
