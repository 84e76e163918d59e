/* How the examples handle errors: say why, and stop. */
#ifndef INSITU_EXAMPLES_CHECK_H
#define INSITU_EXAMPLES_CHECK_H

#include <insitu/insitu.h>

#include <stdio.h>
#include <stdlib.h>

static inline void check(insitu_status status)
{
    if (status == INSITU_OK)
        return;
    fprintf(stderr, "%s: %s\n", insitu_status_name(status), insitu_error_message());
    exit(EXIT_FAILURE);
}

#endif
