/* The MQ kernel. Its time is that of the longest block, so what counts is the delay from one symbol
 * to the next. Only the interval and the contexts' states feed back into the next symbol, so one
 * thread follows those alone. Its partner, a chunk behind, adds up the code, writes the bytes, and
 * fetches the symbols to come. The two are half a group apart, which lets them run at the same
 * time. */

CONST_TABLE(u32, mq_states, INSITU_J2K_MQ_STATE_COUNT) = {INSITU_J2K_MQ_STATES};

#define LANES INSITU_J2K_MQ_BLOCKS
#define CHUNK_WORDS (INSITU_J2K_SYMBOL_CHUNK / 4U)

/* A context's state, ready for use: the share in the upper half, and in the lower the byte offset
 * in `successors` of the state that follows a 0. That for a 1 differs in the bit UNLIKELY. */
#define UNLIKELY 4U
#define SUCCESSOR_MASK 0x3FCU
#define SHARE_MASK 0xFFFF0000U
#define IDLE_STATE 0U /* has no share, so it never moves on */

SHARED u32 successors[4U * INSITU_J2K_MQ_STATE_COUNT];
SHARED u32 states[(INSITU_J2K_CONTEXTS + 1U) * LANES];

/* Offsets are in bytes, which saves scaling them on the way to the next symbol. */
#ifdef GL_core_profile
#define AT_BYTE(words, offset) words[(offset) / 4U]
#else
#define AT_BYTE(words, offset) (*(u32 *)((u8 *)(words) + (offset)))
#endif

#define BITS_OF_1 0x3F800000U
#define BITS_OF_256 0x43800000U /* its last bit weighs 1 / 0x8000, as a share's does */

/* A step is what a symbol does to the code: an addition, then a shift that is given as the exponent
 * of a float. */
#define STEP_ADDITION(step) ((step) >> 9)
#define STEP_SHIFT(step) (15U & ~(step))

/* What the partners hand each other, for even and for odd chunks. */
SHARED uvec4 symbols[2][2][LANES];
SHARED uvec4 steps[2][CHUNK_WORDS][LANES];
SHARED f32 last_intervals[LANES];
SHARED u32 most_chunks;

INSITU_FN u32 ready_state(u32 state, u32 likely)
{
    return (mq_states[state] & SHARE_MASK) | 16U * state | (8U | UNLIKELY) * likely;
}

INSITU_FN void prepare_states()
{
    for (u32 i = thread_index(); i < 2U * INSITU_J2K_MQ_STATE_COUNT; i += GROUP_SIZE) {
        u32 state = i / 2U;
        u32 likely = i % 2U;
        u32 entry = mq_states[state];
        successors[2U * i] = ready_state(INSITU_J2K_MQ_AFTER_LIKELY(entry), likely);
        successors[2U * i + 1U] = ready_state(INSITU_J2K_MQ_AFTER_UNLIKELY(entry),
                                              likely ^ U32(insitu_j2k_mq_switches(state)));
    }
    for (u32 i = thread_index(); i < (INSITU_J2K_CONTEXTS + 1U) * LANES; i += GROUP_SIZE)
        states[i] = i / LANES == INSITU_J2K_CONTEXTS
                        ? IDLE_STATE
                        : ready_state(insitu_j2k_mq_first_state(i / LANES), 0U);
}

INSITU_STRUCT(symbol_chunk)
{
    uvec4 first;
    uvec4 second;
};

INSITU_FN symbol_chunk load_chunk(u64 slot, u32 index, u32 count)
{
    u32 idle = INSITU_J2K_IDLE_SYMBOL * 0x01010101U;
    symbol_chunk chunk = {make_uvec4(idle, idle, idle, idle), make_uvec4(idle, idle, idle, idle)};
    if (index < count) {
        chunk.first = load_uvec4(slot + index * INSITU_J2K_SYMBOL_CHUNK);
        chunk.second = load_uvec4(slot + index * INSITU_J2K_SYMBOL_CHUNK + 16U);
    }
    return chunk;
}

INSITU_FN void hand_over(symbol_chunk chunk, u32 index, u32 lane)
{
    symbols[index % 2U][0][lane] = chunk.first;
    symbols[index % 2U][1][lane] = chunk.second;
}

/* Byte i % 4 of `word`, times `scale`, plus `sum`. One instruction, on a unit that has room. */
#define SCALED_BYTE(word, i, scale, sum) U32(dot4((scale) << 8U * ((i) % 4U), word, I32(sum)))

/* The byte offset in `states` of a symbol's context. */
INSITU_FN u32 state_place(u32 word, u32 i, u32 lane)
{
    return SCALED_BYTE(word & 0xFEFEFEFEU, i, 2U * LANES, 4U * lane);
}

INSITU_STRUCT(decision)
{
    u32 step;
    bool moves_on;
    u32 successor;
};

/* The interval is a float in which 0x8000 is 1. Every operation on it is exact, and the hardware
 * does the renormalising: the exponent tells the shift. `flip` is the coded bit times UNLIKELY. */
INSITU_FN decision decide(INOUT(f32, interval), u32 state, u32 flip)
{
    decision made;
    u32 place = (state & SUCCESSOR_MASK) ^ flip;
    made.successor = AT_BYTE(successors, place);
    INSITU_EXACT f32 share = insitu_bits_to_f32(BITS_OF_256 + (state >> 16)) - 256.0F;
    INSITU_EXACT f32 rest = interval - share;
    bool is_likely = (place & UNLIKELY) == 0U;
    bool takes_rest = is_likely == (rest >= share);
    u32 part = insitu_f32_to_bits(takes_rest ? rest : share);
    interval = insitu_bits_to_f32((part & 0x7FFFFFU) | BITS_OF_1);
    made.moves_on = !is_likely || rest < 1.0F;
    made.step = funnel_left(part, takes_rest ? state >> 16 : 0U, 9U);
    return made;
}

INSITU_FN void take_chunk(INOUT(f32, interval), u32 index, u32 lane)
{
    uvec4 first = symbols[index % 2U][0][lane];
    uvec4 second = symbols[index % 2U][1][lane];
    u32 words[CHUNK_WORDS] = {first.x,  first.y,  first.z,  first.w,
                              second.x, second.y, second.z, second.w};
    u32 place = state_place(words[0], 0U, lane);
    u32 state = AT_BYTE(states, place);
    u32 latest[4];
    UNROLL
    for (u32 i = 0U; i < INSITU_J2K_SYMBOL_CHUNK; i++) {
        /* The next state is fetched early, and replaced if this symbol has the same context. */
        u32 next = min(i + 1U, INSITU_J2K_SYMBOL_CHUNK - 1U);
        u32 next_place = state_place(words[next / 4U], next, lane);
        u32 next_state = AT_BYTE(states, next_place);
        decision made =
            decide(interval, state, SCALED_BYTE(words[i / 4U] & 0x01010101U, i, UNLIKELY, 0U));
        if (made.moves_on)
            AT_BYTE(states, place) = made.successor;
        state = made.moves_on ? made.successor : state;
        state = next_place == place ? state : next_state;
        place = next_place;
        latest[i % 4U] = made.step;
        if (i % 4U == 3U)
            steps[index % 2U][i / 4U][lane] =
                make_uvec4(latest[0], latest[1], latest[2], latest[3]);
    }
}

/* The standard's code register is `code` less the bytes that have left it. Keeping those apart lets
 * the sum run on without waiting for them; both wrap, but their difference has only 28 bits. */
INSITU_STRUCT(codeword)
{
    u64 bytes; /* less one, where the standard has a dummy byte */
    u32 size;  /* counts `last`, which a carry may still change */
    u32 last;
    u32 code;
    u32 gone;        /* as it will stand when the next byte is due */
    u32 shifts_left; /* until then */
};

/* `code` is the sum at the moment that the byte is due. */
INSITU_FN void put_byte(INOUT(codeword, word), u32 code)
{
    u32 held = code - word.gone;
    u32 carry = word.last == 0xFFU ? 0U : held >> 27;
    u32 settled = word.last + carry;
    if (word.size != 0U)
        store_u8(word.bytes + word.size, settled);
    word.size++;
    u32 bits = settled == 0xFFU ? 7U : 8U;
    word.last = (held - (carry << 27)) >> (27U - bits);
    word.gone = (code & ~(0x7FFFFFFU >> bits)) << bits;
    word.shifts_left += bits;
}

/* Sums four steps, and then writes the bytes that fell due among them. */
INSITU_FN void put_steps(INOUT(codeword, word), uvec4 four)
{
    u32 taken[4] = {four.x, four.y, four.z, four.w};
    u32 codes[4];
    u32 shifts_before[4];
    u32 shifts = 0U;
    UNROLL
    for (u32 i = 0U; i < 4U; i++) {
        codes[i] = word.code + STEP_ADDITION(taken[i]);
        shifts_before[i] = shifts;
        word.code = codes[i] << STEP_SHIFT(taken[i]);
        shifts += STEP_SHIFT(taken[i]);
    }
    /* A plain `while` would take twice the iterations, and lavapipe rations those. */
    if (word.shifts_left <= shifts) {
        do {
            /* A byte must not see the additions after it: they could carry into an FF. */
            u32 code = codes[0];
            u32 before = 0U;
            UNROLL
            for (u32 i = 1U; i < 4U; i++) {
                bool is_earlier = shifts_before[i] < word.shifts_left;
                code = is_earlier ? codes[i] : code;
                before = is_earlier ? shifts_before[i] : before;
            }
            put_byte(word, code << (word.shifts_left - before));
        } while (word.shifts_left <= shifts);
    }
    word.shifts_left -= shifts;
}

INSITU_FN u32 finish_codeword(codeword word, u32 interval)
{
    u32 code = word.code | 0xFFFFU;
    if (code - word.code >= interval)
        code -= 0x8000U;
    for (u32 i = 0U; i < 2U; i++)
        put_byte(word, code << word.shifts_left);
    if (word.last == 0xFFU)
        return word.size - 1U;
    store_u8(word.bytes + word.size, word.last);
    return word.size;
}

KERNEL_MAIN(insitu_j2k_launch)
{
    u32 lane = thread_index() % LANES;
    bool leads = thread_index() < LANES;
    u32 block = group_index() * LANES + lane;
    coded_array coded = coded_array(binding_address(INSITU_J2K_BIND_CODED));
    u64 slot = binding_address(INSITU_J2K_BIND_SLOTS);
    u32 chunk_count = 0U;
    if (block < constants.block_count && coded.at[block].planes != 0U) {
        slot += locate_block(binding_address(INSITU_J2K_BIND_TABLES), constants, block).slot;
        chunk_count = coded.at[block].length;
    }
    if (thread_index() == 0U)
        most_chunks = 0U;
    prepare_states();
    if (!leads)
        hand_over(load_chunk(slot, 0U, chunk_count), 0U, lane);
    barrier();
    atomic_max(most_chunks, chunk_count);
    barrier();

    f32 interval = 1.0F;
    codeword word = {slot - 1U, 0U, 0U, 0U, 0U, 12U};
    u32 turns = most_chunks;
    ROLLED
    for (u32 turn = 0U; turn <= turns; turn++) {
        if (leads) {
            take_chunk(interval, turn, lane);
            last_intervals[lane] = interval;
        } else {
            symbol_chunk coming = load_chunk(slot, turn + 1U, chunk_count);
            if (turn != 0U) {
                UNROLL
                for (u32 i = 0U; i < CHUNK_WORDS; i++)
                    put_steps(word, steps[(turn - 1U) % 2U][i][lane]);
            }
            hand_over(coming, turn + 1U, lane);
        }
        barrier();
    }
    if (!leads && chunk_count != 0U)
        coded.at[block].length = finish_codeword(word, U32(last_intervals[lane] * 32768.0F));
}
