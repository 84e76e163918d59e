/* Puts the files together. A team of 32 threads copies one block's bytes, or one packet's header
 * with the markers around it. What would pass the output's capacity is left out. */
#include "j2k/gpu/packet_role.h"

#define TEAM INSITU_J2K_TEAM_THREADS

INSITU_STRUCT(destination)
{
    u64 data;
    u64 capacity;
    u32 lane;
};

/* The team's stores keep to whole lines, which matters most when they cross the bus. */
INSITU_FN void copy(destination to, u64 offset, u64 from, u32 size)
{
    if (offset + size > to.capacity)
        return;
    u64 start = to.data + offset;
    u32 head = min((0U - U32(start)) % 16U, size);
    /* The last 3 bytes go singly, since the word around them may hold others. */
    u32 tail = head + (max(size - head, 3U) - 3U) / 16U * 16U;
    if (to.lane < head)
        store_u8(start + to.lane, read_u8(from + to.lane));
    if (tail + to.lane < size)
        store_u8(start + (tail + to.lane), read_u8(from + (tail + to.lane)));

    u32 skipped = (U32(start) + head) % 128U;
    for (u32 at = head + 16U * to.lane; at < tail + skipped; at += 16U * TEAM) {
        if (at >= head + skipped)
            store_uvec4(start + (at - skipped), read_run(from + (at - skipped)));
    }
}

/* The low `size` bytes of `value`, high byte first. */
INSITU_FN void write_number(destination to, u64 offset, u64 value, u32 size)
{
    if (to.lane < size && offset + size <= to.capacity)
        store_u8(to.data + offset + to.lane, U32(value >> 8U * (size - 1U - to.lane)));
}

INSITU_FN u64 others_before(u64 places, u32 packet)
{
    return wide_value(place_array(places).at[packet].others);
}

INSITU_FN u32 plt_before(u64 places, u32 packet)
{
    return place_array(places).at[packet].plt;
}

INSITU_FN u64 all_before(u64 places, u32 packet)
{
    return others_before(places, packet) + plt_before(places, packet);
}

/* A part's PLT comes before all of its packets. */
INSITU_FN u64 packet_start(u64 places, packet_role role, u32 packet)
{
    return others_before(places, packet) + markers_before(role, packet) +
           plt_before(places, role.part_end);
}

INSITU_FN void write_plt_entry(destination to, u64 places, packet_role role, u32 packet, u32 length)
{
    u64 offset = others_before(places, role.part_first) + role.item_header_size +
                 INSITU_J2K_SOT_BYTES + plt_before(places, packet);
    if (starts_plt_segment(role, packet)) {
        u32 end = min(packet + INSITU_J2K_PLT_ENTRIES, role.part_end);
        u32 size = plt_before(places, end) - plt_before(places, packet) - INSITU_J2K_MARKER_BYTES;
        u32 number = (packet - role.part_first) / INSITU_J2K_PLT_ENTRIES;
        write_number(to, offset, U64(0xFF58U) << 24 | size << 8 | number,
                     INSITU_J2K_PLT_HEAD_BYTES);
        offset += INSITU_J2K_PLT_HEAD_BYTES;
    }
    u32 size = insitu_j2k_plt_entry_size(length);
    if (to.lane < size && offset + size <= to.capacity)
        store_u8(to.data + offset + to.lane, insitu_j2k_plt_entry_byte(length, to.lane));
}

/* Where the TLM bytes of the first `entries` tile-parts end in the item's header. */
INSITU_FN u32 tlm_end(insitu_j2k_item item, u32 entries)
{
    return item.tlm_offset + (entries == 0U ? 0U : insitu_j2k_tlm_position(entries - 1U) + 4U);
}

INSITU_FN void write_result(destination to, u64 address, u64 alarm, insitu_j2k_item_state state,
                            u64 end)
{
    u64 start = wide_value(state.start);
    u32 status = end > to.capacity ? INSITU_J2K_STATUS_CAPACITY : 0U;
    u32 detail = 0U;
    if (state.used_bits != 0U) {
        status = INSITU_J2K_STATUS_DATA;
        detail = insitu_bit_length(state.used_bits);
    } else if (state.overflow != 0U) {
        status = INSITU_J2K_STATUS_LIMIT;
    }
    u64 fields[4] = {start, status == 0U ? end - start : U64(0U), end - start,
                     U64(detail) << 32 | status};
    UNROLL
    for (u32 i = 0U; i < 4U; i++)
        store_u64(address + 8U * i, fields[i]);
    if (status != 0U)
        store_u32(alarm, 1U);
}

KERNEL_MAIN(insitu_j2k_launch)
{
    u64 tables = binding_address(INSITU_J2K_BIND_TABLES);
    u64 places = binding_address(INSITU_J2K_BIND_PLACES);
    packet_state_array states = packet_state_array(binding_address(INSITU_J2K_BIND_PACKETS));
    destination to = {binding_address(INSITU_J2K_BIND_DATA), wide_value(constants.capacity),
                      thread_index() % TEAM};
    u32 task = group_index() * (GROUP_SIZE / TEAM) + thread_index() / TEAM;

    if (task >= constants.packet_count) {
        u32 index = task - constants.packet_count;
        if (index >= constants.block_count)
            return;
        u32 length = coded_array(binding_address(INSITU_J2K_BIND_CODED)).at[index].length;
        if (length == 0U)
            return;
        u32 tile_index = tile_of_block(tables, constants, index);
        insitu_j2k_tile tile = TILE(tile_index);
        insitu_j2k_block block = BLOCK(SHAPE(tile.shape).first_block + index - tile.first_block);
        u32 packet = tile.first_packet + block.packet;
        u64 offset =
            packet_start(places, role_of(tables, constants, tile_index, block.packet), packet) +
            states.at[packet].header_size +
            u32_array(binding_address(INSITU_J2K_BIND_BODIES)).at[index];
        copy(to, offset,
             binding_address(INSITU_J2K_BIND_SLOTS) + wide_value(tile.slots) + block.slot, length);
        return;
    }

    u32 packet = task;
    u32 tile_index = tile_of_packet(tables, constants, packet);
    insitu_j2k_tile tile = TILE(tile_index);
    insitu_j2k_shape shape = SHAPE(tile.shape);
    insitu_j2k_item item = ITEM(tile.item);
    packet_role role = role_of(tables, constants, tile_index, packet - tile.first_packet);
    insitu_j2k_packet_state state = states.at[packet];
    u64 start = packet_start(places, role, packet);
    copy(to, start,
         binding_address(INSITU_J2K_BIND_SLOTS) + wide_value(tile.slots) +
             PACKET(shape.first_packet + packet - tile.first_packet).slot,
         state.header_size);
    if (constants.plt != 0U)
        write_plt_entry(to, places, role, packet, state.header_size + state.body_size);

    item_state_array items = item_state_array(binding_address(INSITU_J2K_BIND_STATES));
    u64 item_start = item.first_tile < constants.first_tile
                         ? wide_value(items.at[tile.item].start)
                         : all_before(places, TILE(item.first_tile).first_packet);
    u64 header = tables + constants.headers + item.header_offset;
    u64 part_end = all_before(places, role.part_end) - role.item_end_size;

    if (role.starts_item) {
        /* Each tile-part writes its own share of the TLM. */
        insitu_j2k_tile last = TILE(item.first_tile + item.tile_count - 1U);
        u32 rest = item.tlm_offset == 0U
                       ? 0U
                       : tlm_end(item, last.first_tlm_entry + SHAPE(last.shape).part_count);
        copy(to, item_start, header, item.tlm_offset);
        copy(to, item_start + rest, header + rest, item.header_size - rest);
        if (to.lane == 0U)
            items.at[tile.item].start = wide_of(item_start);
    }
    if (packet == role.part_first) {
        u64 part_start = all_before(places, packet) + role.item_header_size;
        u64 size = part_end - part_start;
        write_number(to, part_start, U64(0xFF90000AU) << 16 | tile.number, 6U);
        write_number(to, part_start + 6U, size << 16 | role.part << 8 | shape.part_count, 6U);
        write_number(to, start - INSITU_J2K_MARKER_BYTES, U64(0xFF93U), INSITU_J2K_MARKER_BYTES);
        if (item.tlm_offset != 0U) {
            u32 from = tlm_end(item, tile.first_tlm_entry + role.part);
            u32 field = item.tlm_offset + insitu_j2k_tlm_position(tile.first_tlm_entry + role.part);
            copy(to, item_start + from, header + from, field - from);
            write_number(to, item_start + field, size, 4U);
        }
    }
    if (role.ends_item) {
        write_number(to, part_end, U64(0xFFD9U), role.item_end_size);
        if (to.lane == 0U) {
            insitu_j2k_item_state found = {wide_of(item_start), items.at[tile.item].used_bits,
                                           items.at[tile.item].overflow};
            write_result(to, binding_address(INSITU_J2K_BIND_RESULTS) + U64(tile.item) * 32U,
                         binding_address(INSITU_J2K_BIND_ALARM), found,
                         part_end + role.item_end_size);
        }
    }
}
