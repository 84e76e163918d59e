/* The tables that the JPEG 2000 plan hands to the kernels of every back end.
 *
 * An item is a file, cut into tiles. Tiles that code alike share a shape, which lists their bands,
 * tile-parts, packets and code-blocks, the last three in the order of the file:
 *
 *     item = header, tiles [, EOC]       tile-part = SOT, [PLT segments,] SOD, packets
 *     tile = tile-parts                  packet    = header, its blocks' bytes
 *
 * A shape's `first_` fields index the plan's tables. Indices and offsets inside its parts, packets,
 * blocks and cells count from the shape's first, so they also serve, added to a tile's `first_`
 * fields, for that tile's results in scratch. Sizes and offsets within a tile fit 32 bits. */
#ifndef INSITU_J2K_TABLES_H
#define INSITU_J2K_TABLES_H

#include "portable/source.h"

/* An item's flags. */
#define INSITU_J2K_ITEM_SIGNED 1U  /* the file's samples; the source's type has its own sign */
#define INSITU_J2K_ITEM_RCT 2U     /* on components 0, 1 and 2 */
#define INSITU_J2K_ITEM_BGR 4U     /* components 0 and 2 are channels 2 and 0 */
#define INSITU_J2K_ITEM_CHECKED 8U /* the source can hold samples that must fail the item */
#define INSITU_J2K_ITEM_MASKED 16U /* it can hold samples that lose their high bits silently */
#define INSITU_J2K_ITEM_EDGE 32U   /* padding is the nearest pixel, not `padding_value` */
#define INSITU_J2K_ITEM_ENDS 64U   /* EOC follows its last tile */

INSITU_STRUCT(insitu_j2k_item)
{
    insitu_source source; /* u8, i8, u16 or i16 */
    u32 valid_width;      /* of the source; tiles reach past it into padding */
    u32 valid_height;
    u32 components;
    u32 depth;
    u32 flags;
    i32 padding_value;
    u32 first_tile;
    u32 tile_count;

    /* All that precedes the first SOT, in the header bytes. Equal items may share it. */
    u32 header_offset; /* a multiple of 16 */
    u32 header_size;
    u32 tlm_offset; /* of the first TLM marker in the header, or 0. Kernels fill in each Psot */
    u32 reserved;
};

INSITU_STRUCT(insitu_j2k_tile)
{
    u32 item;
    u32 shape;
    u32 x; /* its corner, in the source's coordinates */
    u32 y;
    u32 number;          /* for SOT */
    u32 first_tlm_entry; /* how many tile-parts of its item come before it */

    /* Where its share of its wave's scratch starts. */
    u32 first_part;
    u32 first_packet;
    u32 first_block;
    u32 first_node;
    insitu_wide coefficients; /* in elements, a multiple of 8 */
    insitu_wide slots;        /* in bytes, a multiple of 16 */
};

INSITU_STRUCT(insitu_j2k_shape)
{
    u32 width;
    u32 height;
    u32 components;
    u32 levels;
    u32 most_planes; /* no Mb is larger. Up to 15, coefficients fit 16 bits */
    u32 first_band;  /* 4 * (levels + 1) of them */
    u32 first_part;
    u32 part_count;
    u32 first_packet;
    u32 packet_count;
    u32 first_block; /* also its first cell */
    u32 block_count;
    u32 node_count;
    u32 coefficient_count; /* elements for all its bands, the planes between levels included */
    u32 slot_bytes;        /* for all its blocks and packet headers */
    u32 bound;             /* the most that its tile-parts can take in the file */
};

/* Band 4 * r + orientation belongs to resolution r. Orientation LL is that whole resolution: a real
 * band for r = 0, the tile's samples for r = levels (which have no memory unless levels is 0), and
 * else a plane between two levels. So one level of the wavelet reads band 4r, and writes bands
 * 4(r - 1) and 4r + 1 to 4r + 3. Bands 1 to 3 are empty, and any band may be. */
#define INSITU_J2K_LL 0U
#define INSITU_J2K_HL 1U
#define INSITU_J2K_LH 2U
#define INSITU_J2K_HH 3U

INSITU_STRUCT(insitu_j2k_band)
{
    /* The corner on the band's own grid, less a multiple of every period that matters. An odd one
     * in a resolution starts with a high-pass sample. */
    u32 x0;
    u32 y0;
    u32 width;
    u32 height;

    /* Coefficient (x, y) of component c, counted from the corner, is element offset +
     * c * component_stride + y * pitch + x of the tile. Both strides, and offset - x0, are
     * multiples of 8, and the band owns every aligned group of 8 that it touches. */
    u32 offset;
    u32 pitch;
    u32 component_stride;
    u32 planes; /* the largest Mb among its components */

    /* Blocks are the cells of a grid of 2^block_x_shift by 2^block_y_shift anchored at 0. The one
     * at (column, row) of component c is cell first_cell + (c * rows + row) * columns + column of
     * the shape, which holds its index among the shape's blocks. */
    u32 block_x_shift;
    u32 block_y_shift;
    u32 columns;
    u32 rows;
    u32 first_cell;
};

INSITU_STRUCT(insitu_j2k_part)
{
    u32 first_packet;
    u32 packet_count; /* at least 1 */
};

/* A packet's blocks of one band, in raster order. Its tag trees have a node for each block, then a
 * level of half the columns and rows (rounded up), and so on to 1 by 1. */
INSITU_STRUCT(insitu_j2k_grid)
{
    u32 columns; /* both 0 if it has no blocks */
    u32 rows;
    u32 first_block;
    u32 first_node;
    u32 planes; /* Mb */
};

INSITU_STRUCT(insitu_j2k_packet)
{
    u32 part;
    u32 first_block;
    u32 block_count; /* may be 0 */
    u32 slot;        /* room for its header: bytes into the tile's slots, a multiple of 16 */
    u32 slot_size;   /* likewise a multiple of 16 */
    insitu_j2k_grid grid[3];
};

INSITU_STRUCT(insitu_j2k_block)
{
    u32 offset; /* of its first coefficient, in elements of the tile */
    u32 pitch;
    u32 width;
    u32 height;
    u32 band; /* of the shape; its low two bits are the orientation */
    u32 packet;
    u32 slot;      /* room for its bytes: bytes into the tile's slots, a multiple of 16 */
    u32 slot_size; /* likewise, and at least 16 more than the most that it can need */
};

/* What either block coder leaves for each block. Both are 0 for a block of zeros. */
INSITU_STRUCT(insitu_j2k_coded)
{
    u32 length;
    u32 planes; /* classic: the bits of its largest magnitude. HT: 1. The packet header states
                   3 * planes - 2 passes and Mb - planes missing bit-planes */
};

#endif
