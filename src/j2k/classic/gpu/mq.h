/* The MQ kernel. Its time is that of the longest block, so what counts is the delay from one symbol
 * to the next. Only the interval and the contexts' states feed back into the next symbol, so one
 * thread follows those alone. Its partner, a chunk behind, adds up the code and writes the bytes.
 * The two are half a group apart, which lets them run at the same time. */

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

/* A step is what a symbol does to the code: add the upper half, then shift by the lower. */
SHARED uvec4 steps[2U * CHUNK_WORDS * LANES];
SHARED u32 last_intervals[LANES];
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
    u32 word[CHUNK_WORDS];
};

INSITU_FN symbol_chunk load_chunk(u64 slot, u32 index, u32 count)
{
    symbol_chunk chunk;
    UNROLL
    for (u32 i = 0U; i < CHUNK_WORDS; i += 4U) {
        u32 idle = INSITU_J2K_IDLE_SYMBOL * 0x01010101U;
        uvec4 words = make_uvec4(idle, idle, idle, idle);
        if (index < count)
            words = load_uvec4(slot + index * INSITU_J2K_SYMBOL_CHUNK + 4U * i);
        chunk.word[i] = words.x;
        chunk.word[i + 1U] = words.y;
        chunk.word[i + 2U] = words.z;
        chunk.word[i + 3U] = words.w;
    }
    return chunk;
}

#define SYMBOL_AT(chunk, i) ((chunk).word[(i) / 4U] >> 8U * ((i) % 4U))
/* A byte offset, which saves the scaling of an index. */
#define STATE_PLACE(chunk, i, lane) ((SYMBOL_AT(chunk, i) & 0x3EU) * (2U * LANES) | 4U * (lane))

/* `interval` is in the upper half of its word, like the shares. */
INSITU_FN u32 take_symbol(INOUT(u32, interval), INOUT(u32, state), u32 symbol)
{
    u32 successor = (state ^ (symbol * UNLIKELY & UNLIKELY)) & SUCCESSOR_MASK;
    u32 next_state = successors[successor / 4U];
    u32 share = state & SHARE_MASK;
    u32 rest = interval - share;
    bool takes_rest = ((successor & UNLIKELY) == 0U) == (rest >= share);
    interval = takes_rest ? rest : share;
    state = I32(interval) >= 0 ? next_state : state;
    u32 shift = leading_zeros(interval);
    interval <<= shift;
    return takes_rest ? share | shift : shift;
}

INSITU_FN void take_chunk(INOUT(u32, interval), symbol_chunk chunk, u32 lane, u32 first_step)
{
    u32 place = STATE_PLACE(chunk, 0U, lane);
    u32 state = states[place / 4U];
    u32 made[4];
    UNROLL
    for (u32 i = 0U; i < INSITU_J2K_SYMBOL_CHUNK; i++) {
        /* The next state is fetched early, and replaced if this symbol has the same context. */
        u32 next_place = STATE_PLACE(chunk, min(i + 1U, INSITU_J2K_SYMBOL_CHUNK - 1U), lane);
        u32 next_state = states[next_place / 4U];
        made[i % 4U] = take_symbol(interval, state, SYMBOL_AT(chunk, i));
        states[place / 4U] = state;
        state = next_place == place ? state : next_state;
        place = next_place;
        if (i % 4U == 3U)
            steps[first_step + i / 4U * LANES] = make_uvec4(made[0], made[1], made[2], made[3]);
    }
}

/* The standard's code register is `code` less the bytes that have left it. Keeping those apart lets
 * the sum run on without waiting for them; both wrap, but their difference has only 28 bits. */
INSITU_STRUCT(codeword)
{
    u64 bytes;
    u32 size; /* counts `last`, which a carry may still change */
    u32 last;
    u32 code;
    u32 gone;        /* as it will stand when the next byte is due */
    u32 shifts_left; /* until then */
};

/* `code` is the sum at the moment that the byte is due. Gives the shifts until the next. */
INSITU_FN u32 put_byte(INOUT(codeword, word), u32 code)
{
    u32 held = code - word.gone;
    u32 carry = word.last == 0xFFU ? 0U : held >> 27;
    u32 settled = word.last + carry;
    if (word.size != 0U)
        store_u8(word.bytes + (word.size - 1U), settled);
    word.size++;
    u32 bits = settled == 0xFFU ? 7U : 8U;
    word.last = (held - (carry << 27)) >> (27U - bits);
    word.gone = (code - (held & 0x7FFFFFFU >> bits)) << bits;
    return bits;
}

#define STEPS_AT_ONCE 8U

INSITU_FN void put_steps(INOUT(codeword, word), uvec4 first, uvec4 second)
{
    u32 taken[STEPS_AT_ONCE] = {first.x,  first.y,  first.z,  first.w,
                                second.x, second.y, second.z, second.w};
    u32 codes[STEPS_AT_ONCE];
    u32 shifts_before[STEPS_AT_ONCE];
    u32 shifts = 0U;
    UNROLL
    for (u32 i = 0U; i < STEPS_AT_ONCE; i++) {
        codes[i] = word.code + (taken[i] >> 16);
        shifts_before[i] = shifts;
        word.code = codes[i] << (taken[i] & 31U);
        shifts += taken[i] & 31U;
    }
    /* A byte must not see the additions after it: they could carry into an FF. */
    while (word.shifts_left <= shifts) {
        u32 code = codes[0];
        u32 before = 0U;
        UNROLL
        for (u32 i = 1U; i < STEPS_AT_ONCE; i++) {
            bool is_earlier = shifts_before[i] < word.shifts_left;
            code = is_earlier ? codes[i] : code;
            before = is_earlier ? shifts_before[i] : before;
        }
        u32 bits = put_byte(word, code << (word.shifts_left - before));
        word.shifts_left += bits;
    }
    word.shifts_left -= shifts;
}

INSITU_FN u32 finish_codeword(codeword word, u32 interval)
{
    u32 code = word.code | 0xFFFFU;
    if (code - word.code >= interval)
        code -= 0x8000U;
    code <<= word.shifts_left;
    code <<= put_byte(word, code);
    put_byte(word, code);
    if (word.last == 0xFFU)
        return word.size - 1U;
    store_u8(word.bytes + (word.size - 1U), word.last);
    return word.size;
}

KERNEL_MAIN(insitu_j2k_launch)
{
    u32 lane = thread_index() % LANES;
    bool leads = thread_index() < LANES;
    u32 block = group_index() * LANES + lane;
    u64 coded = binding_address(INSITU_J2K_BIND_CODED) + 8U * U64(block); /* its length is first */
    u64 slot = binding_address(INSITU_J2K_BIND_SLOTS);
    u32 chunk_count = 0U;
    if (block < constants.block_count && coded_array(coded).at[0].planes != 0U) {
        slot += locate_block(binding_address(INSITU_J2K_BIND_TABLES), constants, block).slot;
        chunk_count = load_u32(coded);
    }
    if (thread_index() == 0U)
        most_chunks = 0U;
    prepare_states();
    barrier();
    atomic_max(most_chunks, chunk_count);
    barrier();

    u32 interval = 0x80000000U;
    symbol_chunk coming = load_chunk(slot, 0U, leads ? chunk_count : 0U);
    codeword word = {slot, 0U, 0U, 0U, 0U, 12U};
    u32 turns = most_chunks;
    ROLLED
    for (u32 turn = 0U; turn <= turns; turn++) {
        if (leads) {
            symbol_chunk chunk = coming;
            coming = load_chunk(slot, turn + 1U, chunk_count);
            take_chunk(interval, chunk, lane, turn % 2U * CHUNK_WORDS * LANES + lane);
            last_intervals[lane] = interval >> 16;
        } else if (turn != 0U) {
            u32 first_step = (turn - 1U) % 2U * CHUNK_WORDS * LANES + lane;
            UNROLL
            for (u32 i = 0U; i < CHUNK_WORDS; i += 2U)
                put_steps(word, steps[first_step + i * LANES],
                          steps[first_step + (i + 1U) * LANES]);
        }
        barrier();
    }
    if (!leads && chunk_count != 0U)
        store_u32(coded, finish_codeword(word, last_intervals[lane]));
}
