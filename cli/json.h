/* Writes one indented JSON object to standard output. `key` is NULL at the top and in arrays. */
#ifndef INSITU_CLI_JSON_H
#define INSITU_CLI_JSON_H

#include <stdbool.h>
#include <stdint.h>

typedef struct json {
    int depth;
    bool has_member; /* of the innermost object or array */
} json;

/* `bracket` is one of {, [ and then one of }, ]. */
void json_open(json *out, const char *key, char bracket);
void json_close(json *out, char bracket);

/* NULL gives null. A byte that is not part of valid UTF-8 gives U+FFFD. */
void json_text(json *out, const char *key, const char *text);
void json_flag(json *out, const char *key, bool flag);
void json_count(json *out, const char *key, uint64_t count);
void json_milliseconds(json *out, const char *key, double seconds);

#endif
