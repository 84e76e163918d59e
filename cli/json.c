#include "cli/json.h"

#include <inttypes.h>
#include <stdio.h>

static void begin_member(json *out, const char *key)
{
    if (out->depth > 0)
        printf("%s\n%*s", out->has_member ? "," : "", 2 * out->depth, "");
    if (key)
        printf("\"%s\": ", key);
    out->has_member = true;
}

void json_open(json *out, const char *key, char bracket)
{
    begin_member(out, key);
    putchar(bracket);
    out->depth++;
    out->has_member = false;
}

void json_close(json *out, char bracket)
{
    out->depth--;
    if (out->has_member)
        printf("\n%*s", 2 * out->depth, "");
    printf("%c%s", bracket, out->depth == 0 ? "\n" : "");
    out->has_member = true;
}

/* The length of the multi-byte character at `text`, or zero if it is not valid UTF-8. */
static size_t character_length(const uint8_t *text)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    if (text[0] < 0xc0 || text[0] >= 0xf8)
        return 0;
    size_t length = text[0] >= 0xf0 ? 4 : text[0] >= 0xe0 ? 3 : 2;
    uint32_t code = text[0] & (0x7fu >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3f);
    }
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code >= least[length] && code <= 0x10ffff && !surrogate ? length : 0;
}

void json_text(json *out, const char *key, const char *text)
{
    begin_member(out, key);
    if (!text) {
        fputs("null", stdout);
        return;
    }
    putchar('"');
    for (const uint8_t *at = (const uint8_t *)text; *at;) {
        size_t length = *at < 0x80 ? 1 : character_length(at);
        if (length == 0)
            fputs("\\ufffd", stdout);
        else if (*at == '"' || *at == '\\')
            printf("\\%c", *at);
        else if (*at < ' ' || *at == 0x7f)
            printf("\\u%04x", *at);
        else
            fwrite(at, 1, length, stdout);
        at += length ? length : 1;
    }
    putchar('"');
}

void json_flag(json *out, const char *key, bool flag)
{
    begin_member(out, key);
    fputs(flag ? "true" : "false", stdout);
}

void json_count(json *out, const char *key, uint64_t count)
{
    begin_member(out, key);
    printf("%" PRIu64, count);
}

void json_milliseconds(json *out, const char *key, double seconds)
{
    begin_member(out, key);
    printf("%.4f", seconds * 1e3);
}
