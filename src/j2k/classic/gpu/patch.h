/* A patch is 8 columns of a stripe. One bit of each of its samples makes a word, in the order of
 * the scan: bit 4 * column + row. So one instruction works on 32 samples. */

#define TOP_ROW 0x11111111U
#define BOTTOM_ROW 0x88888888U

INSITU_FN u32 blend(u32 mask, u32 where_set, u32 elsewhere)
{
    return (mask & where_set) | (~mask & elsewhere);
}

/* Sets the whole of each column that has a bit set. */
INSITU_FN u32 whole_columns(u32 bits)
{
    bits |= bits >> 2;
    return ((bits | bits >> 1) & TOP_ROW) * 15U;
}

/* Sets what lies below a set bit in its column. */
INSITU_FN u32 below_in_column(u32 bits)
{
    bits = bits << 1 & ~TOP_ROW;
    bits |= bits << 1 & ~TOP_ROW;
    return bits | (bits << 2 & 0xCCCCCCCCU);
}

/* A byte for each sample: sample s has byte s / 8 of word s % 8. */
INSITU_STRUCT(patch_bytes)
{
    u32 word[8];
};

INSITU_FN patch_bytes no_bytes()
{
    patch_bytes bytes = {{0U, 0U, 0U, 0U, 0U, 0U, 0U, 0U}};
    return bytes;
}

/* Takes word i as bit i of every sample, and gives each sample its byte. */
INSITU_FN patch_bytes gather_bytes(patch_bytes bits)
{
    UNROLL
    for (u32 stage = 0U; stage < 3U; stage++) {
        u32 reach = 4U >> stage;
        u32 low = reach == 4U ? 0x0F0F0F0FU : reach == 2U ? 0x33333333U : 0x55555555U;
        UNROLL
        for (u32 pair = 0U; pair < 4U; pair++) {
            u32 i = pair + pair / reach * reach;
            u32 first = bits.word[i];
            bits.word[i] = blend(low, first, bits.word[i + reach] << reach);
            bits.word[i + reach] = blend(low, first >> reach, bits.word[i + reach]);
        }
    }
    return bits;
}

INSITU_FN u32 bit_of_bytes(patch_bytes bytes, u32 bit)
{
    u32 bits = 0U;
    UNROLL
    for (u32 i = 0U; i < 8U; i++)
        bits |= (bytes.word[i] >> bit & 0x01010101U) << i;
    return bits;
}

/* The bit of each sample's eight neighbours. */
INSITU_STRUCT(neighbours)
{
    u32 north_west, north, north_east;
    u32 west, east;
    u32 south_west, south, south_east;
};

INSITU_FN neighbours no_neighbours()
{
    neighbours around = {0U, 0U, 0U, 0U, 0U, 0U, 0U, 0U};
    return around;
}

INSITU_FN u32 from_above(u32 bits, u32 above)
{
    return blend(TOP_ROW, above >> 3, bits << 1);
}

INSITU_FN u32 from_below(u32 bits, u32 below)
{
    return blend(BOTTOM_ROW, below << 3, bits >> 1);
}

/* Patches meet in a grid with a border of zeros, whose rows share one border column. */
#define GRID_WORDS (3U * GROUP_SIZE + 4U)
SHARED u32 grid[GRID_WORDS];

INSITU_STRUCT(grid_place)
{
    u32 index;
    u32 pitch;
};

/* Every thread calls this, and passes a barrier before it calls it again. */
INSITU_FN neighbours exchange(grid_place place, u32 bits)
{
    grid[place.index] = bits;
    barrier();
    u32 west[3];
    u32 middle[3];
    u32 east[3];
    UNROLL
    for (u32 row = 0U; row < 3U; row++) {
        u32 index = place.index + row * place.pitch - place.pitch;
        middle[row] = row == 1U ? bits : grid[index];
        west[row] = funnel_left(grid[index - 1U], middle[row], 4U);
        east[row] = funnel_right(middle[row], grid[index + 1U], 4U);
    }
    neighbours around;
    around.north_west = from_above(west[1], west[0]);
    around.north = from_above(bits, middle[0]);
    around.north_east = from_above(east[1], east[0]);
    around.west = west[1];
    around.east = east[1];
    around.south_west = from_below(west[1], west[2]);
    around.south = from_below(bits, middle[2]);
    around.south_east = from_below(east[1], east[2]);
    return around;
}

INSITU_FN u32 any_but_north(neighbours around)
{
    return around.north_west | around.north_east | around.west | around.east | around.south_west |
           around.south | around.south_east;
}

INSITU_FN u32 any_neighbour(neighbours around)
{
    return around.north | any_but_north(around);
}

/* The scan reaches the north-east neighbour first only from the stripe above, and the south-west
 * one unless it is in the stripe below. */
#define NORTH_EAST_IS_EARLIER TOP_ROW
#define SOUTH_WEST_IS_EARLIER (~BOTTOM_ROW)

INSITU_FN u32 any_earlier_neighbour(neighbours around)
{
    return around.north_west | around.north | around.west |
           (around.north_east & NORTH_EAST_IS_EARLIER) |
           (around.south_west & SOUTH_WEST_IS_EARLIER);
}

/* The same, from the patch's own samples alone. */
INSITU_FN u32 any_earlier_in_patch(u32 bits)
{
    u32 north = from_above(bits, 0U);
    return north | (north | bits | from_below(bits, 0U)) << 4;
}
