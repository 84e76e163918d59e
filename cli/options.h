/* Options, as tables that serve both the parser and --help. */
#ifndef INSITU_CLI_OPTIONS_H
#define INSITU_CLI_OPTIONS_H

#include "io/message.h"

#include <stdio.h>

/* Exactly one of `flag`, `text`, `number` and `parse` is set. A table ends with a NULL name. */
typedef struct option {
    const char *name; /* without the dashes */
    char letter;      /* optional */
    const char *value_name;
    const char *help;

    bool *flag;
    const char **text;
    uint64_t *number; /* from `least` to `most` */
    uint64_t least;
    uint64_t most;
    bool (*parse)(const char *value);
    const char *expected; /* what `parse` takes, for the error */
} option;

/* Applies the options in `arguments`, and moves the operands to its front. `tables` ends with NULL.
 */
bool options_parse(const option *const *tables, char **arguments, size_t *operand_count,
                   io_message *error);

/* The first option of the table that the arguments gave, or NULL. */
const option *options_first_given(const option *table);

/* Leaves out an option that one of the same name in an earlier table hides. */
void options_print(const option *const *tables, FILE *stream);

#endif
