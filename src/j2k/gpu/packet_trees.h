/* Fills in the tag trees: a thread takes a block, and raises every node above it. */
#include "j2k/gpu/tag_tree.h"

KERNEL_MAIN(insitu_j2k_launch)
{
    u32 index = group_index() * GROUP_SIZE + thread_index();
    if (index >= constants.block_count)
        return;
    u64 tables = binding_address(INSITU_J2K_BIND_TABLES);
    coded_array results = coded_array(binding_address(INSITU_J2K_BIND_CODED));
    insitu_j2k_coded coded = results.at[index];
    insitu_j2k_tile tile = TILE(tile_of_block(tables, constants, index));
    insitu_j2k_shape shape = SHAPE(tile.shape);
    insitu_j2k_block block = BLOCK(shape.first_block + index - tile.first_block);
    if (coded.length > block.slot_size) {
        atomic_or(item_state_array(binding_address(INSITU_J2K_BIND_STATES)).at[tile.item].overflow,
                  1U);
        results.at[index].length = 0U;
        results.at[index].planes = 0U;
        return;
    }
    if (coded.planes == 0U)
        return;

    leaf own = find_leaf(PACKET(shape.first_packet + block.packet), index - tile.first_block);
    node_array nodes = node_array(binding_address(INSITU_J2K_BIND_NODES));
    u32 level_start = tile.first_node + own.grid.first_node;
    for (u32 level = 0U; level <= own.root_level; level++) {
        u32 node = level_start + node_above(own, level);
        atomic_max(nodes.at[node].planes, coded.planes);
        atomic_max(nodes.at[node].first, ~index);
        level_start += level_size(own.grid, level);
    }
}
