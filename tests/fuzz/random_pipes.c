/* Prints random pipelines with schedules, each followed by a zero byte. */
#include "pipeline/generate.h"

#include <stdio.h>

int main(void)
{
    static generator making;
    for (uint64_t seed = 1; seed <= 24; seed++) {
        making = (generator){.seed = seed};
        generate_algorithm(&making);
        generate_schedule(&making, seed % 2);
        fwrite(making.text, 1, making.length, stdout);
        putchar(0);
    }
    return 0;
}
