#include "cli/options.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define HELP_COLUMN 27
#define MOST_OPTIONS 128 /* in all the tables of a command */

static const option *given[MOST_OPTIONS];

static size_t place_among_given(const option *entry)
{
    size_t i = 0;
    while (i < MOST_OPTIONS - 1 && given[i] && given[i] != entry)
        i++;
    return i;
}

const option *options_first_given(const option *table)
{
    while (table->name && given[place_among_given(table)] != table)
        table++;
    return table->name ? table : NULL;
}

/* Sets `*value` to what is joined to the option, as in --quality=90 and -q90, or to NULL. */
static const option *find(const option *const *tables, const char *word, const char **value)
{
    for (; *tables; tables++) {
        for (const option *entry = *tables; entry->name; entry++) {
            size_t length = strlen(entry->name);
            if (word[1] == entry->letter) {
                *value = word[2] ? word + 2 : NULL;
                return entry;
            }
            if (word[1] == '-' && strcspn(word + 2, "=") == length &&
                strncmp(word + 2, entry->name, length) == 0) {
                *value = word[2 + length] ? word + 3 + length : NULL;
                return entry;
            }
        }
    }
    return NULL;
}

static bool apply(const option *entry, const char *value, io_message *error)
{
    if (entry->text) {
        *entry->text = value;
        return value[0] || io_fail(error, "--%s is empty", entry->name);
    }
    if (entry->parse)
        return entry->parse(value) ||
               io_fail(error, "--%s is '%s', expected %s", entry->name, value, entry->expected);
    char *end;
    errno = 0;
    uint64_t number = strtoull(value, &end, 10);
    if (value[0] < '0' || value[0] > '9' || *end || errno || number < entry->least ||
        number > entry->most)
        return io_fail(error, "--%s is '%s', expected a number from %" PRIu64 " to %" PRIu64,
                       entry->name, value, entry->least, entry->most);
    *entry->number = number;
    return true;
}

bool options_parse(const option *const *tables, char **arguments, size_t *operand_count,
                   io_message *error)
{
    bool options_ended = false;
    *operand_count = 0;
    for (char **word = arguments; *word; word++) {
        if (options_ended || (*word)[0] != '-' || (*word)[1] == '\0') {
            arguments[(*operand_count)++] = *word;
            continue;
        }
        if (strcmp(*word, "--") == 0) {
            options_ended = true;
            continue;
        }
        const char *value;
        const option *entry = find(tables, *word, &value);
        if (!entry)
            return io_fail(error, "unknown option '%s'", *word);
        given[place_among_given(entry)] = entry;
        if (entry->flag) {
            if (value)
                return io_fail(error, "--%s takes no value", entry->name);
            *entry->flag = true;
            continue;
        }
        if (!value)
            value = *++word;
        if (!value)
            return io_fail(error, "--%s needs a value: %s", entry->name, entry->value_name);
        if (!apply(entry, value, error))
            return false;
    }
    return true;
}

static bool is_hidden(const option *const *tables, const option *entry)
{
    for (; *tables; tables++)
        for (const option *other = *tables; other->name; other++)
            if (strcmp(other->name, entry->name) == 0)
                return other != entry;
    return false;
}

static void print_option(const option *entry, FILE *stream)
{
    int column =
        entry->letter ? fprintf(stream, "  -%c, ", entry->letter) : fprintf(stream, "      ");
    column += fprintf(stream, "--%s %s", entry->name, entry->flag ? "" : entry->value_name);
    fprintf(stream, "%*s %s\n", column < HELP_COLUMN ? HELP_COLUMN - column : 0, "", entry->help);
}

void options_print(const option *const *tables, FILE *stream)
{
    for (const option *const *table = tables; *table; table++)
        for (const option *entry = *table; entry->name; entry++)
            if (!is_hidden(tables, entry))
                print_option(entry, stream);
}
