/* The loops that AVX2 and AVX-512 share. The file that includes this defines the vector type, its
 * helpers and `tokenise`. Bitwise operators work on vectors as GNU C defines them. */
#include "jpeg/cpu/x86/samples.h"

#include "jpeg/cpu/x86/entropy.h"
#include "jpeg/cpu/x86/transform.h"

static void fill_table(insitu_jpeg_dsp *dsp)
{
    dsp->scale = scale;
    dsp->stretch = stretch;
    dsp->every_other = every_other;
    dsp->from_planar = from_planar;
    dsp->from_packed3 = from_packed3;
    dsp->from_packed4 = from_packed4;
    dsp->reduce = reduce;
    dsp->transform = transform;
    dsp->tokenise = tokenise;
    dsp->tally = tally;
    dsp->pack = pack;
    dsp->count_ff = count_ff;
    dsp->stuff = stuff;
}
