/* A plane's symbols gather in shared memory, each thread's at its place in the pass's order. */

/* A sample has up to two and a half symbols in a plane, and a block up to 4096 samples. */
#define STAGED_WORDS (20U * (GROUP_SIZE < 128U ? GROUP_SIZE : 128U))

/* `stage` takes a place, which is STAGED_START plus a count of symbols, and a low byte. */
#if !defined(GL_core_profile)
SHARED u32 staged[STAGED_WORDS];
#define staged_word(index) staged[index]
#define clear_staged(index) (void)(index)
#ifdef __CUDA_ARCH__
/* Given an index, nvcc works out the array's address again for each store. */
#define STAGED_START U32(__cvta_generic_to_shared(staged))
#define stage(at, symbol) asm volatile("st.shared.u8 [%0], %1;" : : "r"(at), "r"(symbol) : "memory")
#else
#define STAGED_START 0U
#define stage(at, symbol) (((u8 *)staged)[at] = (u8)(symbol))
#endif

#elif !INSITU_PLAIN
SHARED uint8_t staged[4U * STAGED_WORDS];
#define STAGED_START 0U
#define stage(at, symbol) staged[at] = uint8_t(symbol)
#define clear_staged(index)
u32 staged_word(u32 index)
{
    u32 at = 4U * index;
    return pack32(u8vec4(staged[at], staged[at + 1U], staged[at + 2U], staged[at + 3U]));
}

#else
/* Without bytes in shared memory, symbols are added to words that are kept at zero. */
SHARED u32 staged[STAGED_WORDS];
#define STAGED_START 0U
#define stage(at, symbol) atomic_or(staged[(at) / 4U], (0xFFU & (symbol)) << 8U * ((at) % 4U))
#define clear_staged(index) staged[index] = 0U
#define staged_word(index) staged[index]
#endif

/* What one pass codes in a patch. */
INSITU_STRUCT(pass_work)
{
    u32 bits;  /* samples that code their bit */
    u32 signs; /* samples that code their sign */
    u32 runs;  /* whole columns that begin as a run, which the first sign ends */
};

INSITU_FN pass_work work_of(u32 bits, u32 signs, u32 runs)
{
    pass_work work;
    work.bits = bits;
    work.signs = signs;
    work.runs = runs;
    return work;
}

INSITU_FN u32 symbol_count(pass_work work)
{
    return count_ones(work.bits) + count_ones(work.signs) + count_ones(work.runs & TOP_ROW) +
           count_ones(whole_columns(work.runs & work.signs)) / 2U;
}

INSITU_FN void stage_run(INOUT(u32, at), u32 ones)
{
    stage(at, INSITU_J2K_SYMBOL(INSITU_J2K_CONTEXT_RUN, U32(ones != 0U)));
    at++;
    if (ones != 0U) {
        u32 row = lowest_bit(ones);
        stage(at, INSITU_J2K_SYMBOL(INSITU_J2K_CONTEXT_UNIFORM, row / 2U));
        stage(at + 1U, INSITU_J2K_SYMBOL(INSITU_J2K_CONTEXT_UNIFORM, row % 2U));
        at += 2U;
    }
}

/* Stages the first two columns, whose symbols are the low bytes, and moves on to the next two. */
INSITU_FN void stage_columns(INOUT(u32, at), INOUT(pass_work, work), patch_bytes bits,
                             patch_bytes signs)
{
    if (((work.bits | work.runs) & 0xFFU) != 0U) {
        UNROLL
        for (u32 s = 0U; s < 8U; s++) {
            if (s % 4U == 0U && (work.runs & 1U << s) != 0U)
                stage_run(at, work.signs >> s & 15U);
            if ((work.bits & 1U << s) != 0U) {
                stage(at, bits.word[s]);
                at++;
            }
            if ((work.signs & 1U << s) != 0U) {
                stage(at, signs.word[s]);
                at++;
            }
        }
    }
    work = work_of(work.bits >> 8, work.signs >> 8, work.runs >> 8);
}

/* Every thread calls this. Gives the number of symbols in the plane. */
INSITU_FN u32 stage_passes(pass_work significance, pass_work refinement, pass_work cleanup,
                           patch_bytes bits, patch_bytes signs)
{
    u32 totals;
    u32 starts =
        group_exclusive_add(symbol_count(significance) | symbol_count(refinement) << 16, totals);
    u32 cleanup_total;
    u32 cleanup_start = group_exclusive_add(symbol_count(cleanup), cleanup_total);
    u32 before_refinement = totals & 0xFFFFU;
    u32 before_cleanup = before_refinement + (totals >> 16);

    u32 significance_at = STAGED_START + (starts & 0xFFFFU);
    u32 refinement_at = STAGED_START + before_refinement + (starts >> 16);
    u32 cleanup_at = STAGED_START + before_cleanup + cleanup_start;
    ROLLED
    for (u32 column = 0U; column < 8U; column += 2U) {
        stage_columns(significance_at, significance, bits, signs);
        stage_columns(refinement_at, refinement, bits, signs);
        stage_columns(cleanup_at, cleanup, bits, signs);
        UNROLL
        for (u32 i = 0U; i < 8U; i++) {
            bits.word[i] >>= 8;
            signs.word[i] >>= 8;
        }
    }
    return before_cleanup + cleanup_total;
}

/* Pads the `count` staged symbols, moves them to `to`, and gives their number of chunks. */
INSITU_FN u32 flush_staged(u64 to, u32 count)
{
    u32 chunks = (count + INSITU_J2K_SYMBOL_CHUNK - 1U) / INSITU_J2K_SYMBOL_CHUNK;
    if (count + thread_index() < chunks * INSITU_J2K_SYMBOL_CHUNK)
        stage(STAGED_START + count + thread_index(), INSITU_J2K_IDLE_SYMBOL);
    barrier();
    for (u32 i = thread_index(); i < chunks * (INSITU_J2K_SYMBOL_CHUNK / 4U); i += GROUP_SIZE) {
        u32_array(to).at[i] = staged_word(i);
        clear_staged(i);
    }
    return chunks;
}
