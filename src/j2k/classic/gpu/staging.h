/* A plane's symbols gather in shared memory, each thread's at its place in the pass's order. */

/* A sample has up to two and a half symbols in a plane, and a block up to 4096 samples. */
#define STAGED_WORDS (20U * (GROUP_SIZE < 128U ? GROUP_SIZE : 128U))
SHARED u32 staged[STAGED_WORDS];

/* `stage` takes a place, which is STAGED_START plus a count of symbols, and a low byte. */
#if defined(GL_core_profile)
/* GLSL's shared memory has no bytes, so they are added to words that are kept at zero. */
#define STAGED_START 0U
#define stage(at, symbol) atomic_or(staged[(at) / 4U], (0xFFU & (symbol)) << 8U * ((at) % 4U))
#define clear_staged(word) staged[word] = 0U
#elif defined(__CUDA_ARCH__)
/* Given an index, nvcc works out the array's address again for each store. */
#define STAGED_START U32(__cvta_generic_to_shared(staged))
#define stage(at, symbol) asm volatile("st.shared.u8 [%0], %1;" : : "r"(at), "r"(symbol) : "memory")
#define clear_staged(word) (void)(word)
#else
#define STAGED_START 0U
#define stage(at, symbol) (((u8 *)staged)[at] = (u8)(symbol))
#define clear_staged(word) (void)(word)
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

INSITU_FN void stage_pass(u32 first, pass_work work, patch_bytes bits, patch_bytes signs)
{
    if ((work.bits | work.runs) == 0U)
        return;
    u32 at = STAGED_START + first;
    UNROLL
    for (u32 s = 0U; s < 32U; s++) {
        if (s % 4U == 0U && (work.runs >> s & 1U) != 0U)
            stage_run(at, work.signs >> s & 15U);
        if ((work.bits & 1U << s) != 0U) {
            stage(at, BYTE_OF(bits, s));
            at++;
        }
        if ((work.signs & 1U << s) != 0U) {
            stage(at, BYTE_OF(signs, s));
            at++;
        }
    }
}

/* Pads the `count` staged symbols, moves them to `to`, and gives their number of chunks. */
INSITU_FN u32 flush_staged(u64 to, u32 count)
{
    u32 chunks = (count + INSITU_J2K_SYMBOL_CHUNK - 1U) / INSITU_J2K_SYMBOL_CHUNK;
    if (count + thread_index() < chunks * INSITU_J2K_SYMBOL_CHUNK)
        stage(STAGED_START + count + thread_index(), INSITU_J2K_IDLE_SYMBOL);
    barrier();
    for (u32 i = thread_index(); i < chunks * (INSITU_J2K_SYMBOL_CHUNK / 4U); i += GROUP_SIZE) {
        u32_array(to).at[i] = staged[i];
        clear_staged(i);
    }
    return chunks;
}
