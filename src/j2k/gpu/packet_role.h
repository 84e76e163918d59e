/* Where a packet stands in its tile-part and its file, which decides the markers around it. */
#ifndef INSITU_J2K_GPU_PACKET_ROLE_H
#define INSITU_J2K_GPU_PACKET_ROLE_H

#include "j2k/gpu/locate.h"

INSITU_STRUCT(packet_role)
{
    u32 part;       /* of the tile */
    u32 part_first; /* that part's packets, in the wave */
    u32 part_end;
    bool starts_item;
    bool ends_item;
    u32 item_header_size; /* before its part */
    u32 item_end_size;    /* after its part */
};

/* `index` counts in the tile. */
INSITU_FN packet_role role_of(u64 tables, insitu_j2k_launch constants, u32 tile_index, u32 index)
{
    insitu_j2k_tile tile = TILE(tile_index);
    insitu_j2k_shape shape = SHAPE(tile.shape);
    insitu_j2k_item item = ITEM(tile.item);
    packet_role role;
    role.part = PACKET(shape.first_packet + index).part;
    insitu_j2k_part part = PART(shape.first_part + role.part);
    role.part_first = tile.first_packet + part.first_packet;
    role.part_end = role.part_first + part.packet_count;

    bool first_part = tile_index == item.first_tile && role.part == 0U;
    bool last_part =
        tile_index + 1U == item.first_tile + item.tile_count && role.part + 1U == shape.part_count;
    role.starts_item = first_part && index == 0U;
    role.ends_item = last_part && index + 1U == shape.packet_count;
    role.item_header_size = first_part ? item.header_size : 0U;
    role.item_end_size =
        last_part && (item.flags & INSITU_J2K_ITEM_ENDS) != 0U ? INSITU_J2K_MARKER_BYTES : 0U;
    return role;
}

/* The bytes of markers, PLT aside, between the packet before and this one. `index` counts in the
 * wave. */
INSITU_FN u32 markers_before(packet_role role, u32 index)
{
    if (index != role.part_first)
        return 0U;
    return role.item_header_size + INSITU_J2K_SOT_BYTES + INSITU_J2K_MARKER_BYTES;
}

INSITU_FN bool starts_plt_segment(packet_role role, u32 index)
{
    return (index - role.part_first) % INSITU_J2K_PLT_ENTRIES == 0U;
}

#endif
