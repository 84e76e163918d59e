/* The inner loops of the CPU encoder. They are written once, in loops/, on vectors as GNU C defines
 * them; each instruction set supplies a width and a few helpers. portable.c needs no instruction
 * set at all.
 *
 * Coefficients have 16 or 32 bits, and a table holds the loops for one of the two. Unless a loop
 * says that it is exact, it may read and write up to INSITU_J2K_SPAN bytes past the end of a row,
 * twice that for a row that it splits. */
#ifndef INSITU_J2K_CPU_DSP_H
#define INSITU_J2K_CPU_DSP_H

#include "j2k/arithmetic.h"
#include "j2k/classic/arithmetic.h"
#include "runtime/builtin.h"

#include <stddef.h>

/* The widest vector, in bytes. */
#define INSITU_J2K_SPAN 64U

/* A sample's bits become ((bits ^ flip) + bias & mask) - middle. */
typedef struct insitu_j2k_centring {
    uint32_t flip;
    uint32_t bias;
    uint32_t mask;
    uint32_t middle;
} insitu_j2k_centring;

/* XOR with this puts a type's bits in the order of their values. */
static inline uint32_t insitu_j2k_flip_of(uint32_t type)
{
    return type == INSITU_SAMPLE_I8 ? 0x80 : type == INSITU_SAMPLE_I16 ? 0x8000 : 0;
}

static inline insitu_j2k_centring insitu_j2k_centring_of(uint32_t type, uint32_t flags,
                                                         uint32_t depth)
{
    uint32_t flip = insitu_j2k_flip_of(type);
    uint32_t middle = 1U << (depth - 1);
    uint32_t bias = (flags & INSITU_J2K_ITEM_SIGNED ? middle : 0) - flip;
    return (insitu_j2k_centring){flip, bias, 2 * middle - 1, middle};
}

typedef struct insitu_j2k_extremes {
    uint32_t least;
    uint32_t most;
} insitu_j2k_extremes;

/* One step down the columns. Its results are split into even and odd columns. */
typedef struct insitu_j2k_column_step {
    const void *even; /* three rows in turn */
    const void *odd;
    const void *next;
    void *high; /* the step before left its high-pass row here, and this one does too */
    void *low_columns[2];
    void *high_columns[2];
} insitu_j2k_column_step;

/* The coefficients of a code-block. */
typedef struct insitu_j2k_patch {
    const void *first;
    size_t pitch; /* in bytes */
    uint32_t width;
    uint32_t height;
    uint32_t orientation;
} insitu_j2k_patch;

typedef struct insitu_j2k_code_tables {
    /* By INSITU_J2K_VLC_INDEX: bit 8n is bit n of e_k, bits 1..7 the code, 9..11 its length. */
    uint32_t quad[INSITU_J2K_VLC_ENTRIES];
    /* By first row << 10 | second u << 5 | first u: their code << 5 | its length. */
    uint32_t u_pair[2048];

    /* An MQ state is share << 16 | 4 * its number + 3 * its likely bit. Its low byte XOR the bit
     * just coded is odd if that was unlikely, and indexes the state after a renormalisation. */
    uint32_t mq_next[4 * INSITU_J2K_MQ_STATE_COUNT];
    uint32_t mq_first[INSITU_J2K_CONTEXTS];
    /* By mask: the places of its set bits, a byte each. */
    uint64_t compaction[256];
} insitu_j2k_code_tables;

/* `work` is aligned to the span, and has the size that the coder's function below gives. */
typedef insitu_j2k_coded (*insitu_j2k_coder_fn)(uint8_t *bytes, const insitu_j2k_patch *patch,
                                                const insitu_j2k_code_tables *tables, void *work);

typedef struct insitu_j2k_dsp {
    /* Exact. Samples of `size` bytes, `step` apart, are zero-extended: those of one channel, or of
     * three that lie side by side. */
    void (*fetch)(void *to, const uint8_t *from, ptrdiff_t step, uint32_t size, uint32_t count);
    void (*fetch_three)(void *const to[3], const uint8_t *from, ptrdiff_t step, uint32_t size,
                        uint32_t count);
    /* Exact. Widens `seen` to hold every fetched sample ^ flip. */
    void (*survey)(insitu_j2k_extremes *seen, const void *row, uint32_t flip, uint32_t count);
    void (*centre)(void *row, const insitu_j2k_centring *centring, uint32_t count);
    void (*decorrelate)(void *const rgb[3], uint32_t count);

    void (*lift_columns)(const insitu_j2k_column_step *step, uint32_t count);
    /* Makes `count` of each from columns that start one pair earlier and end one pair later. */
    void (*lift_row)(void *low, void *high, void *const columns[2], uint32_t count);

    /* `bytes` needs a span more than the coder's bound. Patches are read like rows to be split. */
    insitu_j2k_coder_fn code_ht;
    insitu_j2k_coder_fn code_classic;
} insitu_j2k_dsp;

void insitu_j2k_dsp_init(insitu_j2k_dsp *dsp, insitu_cpu_level level, uint32_t coefficient_size);
void insitu_j2k_dsp_init_portable(insitu_j2k_dsp *dsp, uint32_t coefficient_size);
void insitu_j2k_dsp_init_avx2(insitu_j2k_dsp *dsp, uint32_t coefficient_size);
void insitu_j2k_dsp_init_avx512(insitu_j2k_dsp *dsp, uint32_t coefficient_size);
void insitu_j2k_dsp_init_neon(insitu_j2k_dsp *dsp, uint32_t coefficient_size);

void insitu_j2k_code_tables_init(insitu_j2k_code_tables *tables, bool classic);

/* The HT coder's work, whatever the block. */
#define INSITU_J2K_HT_WORK_BYTES (56U << 10)

/* The classic coder's work is its lists of symbols, and four padded planes of bytes. */
#define INSITU_J2K_CLASSIC_LIST_BYTES (32U << 10)

static inline size_t insitu_j2k_classic_pitch(uint32_t width)
{
    return ((size_t)width + 2 * INSITU_J2K_SPAN - 1) / INSITU_J2K_SPAN * INSITU_J2K_SPAN;
}

static inline size_t insitu_j2k_classic_plane_bytes(uint32_t width, uint32_t height)
{
    return insitu_j2k_classic_pitch(width) * ((height + 3) / 4 * 4 + 2) + 2 * INSITU_J2K_SPAN;
}

static inline size_t insitu_j2k_classic_work_bytes(uint32_t width, uint32_t height)
{
    return INSITU_J2K_CLASSIC_LIST_BYTES + 4 * insitu_j2k_classic_plane_bytes(width, height);
}

#endif
