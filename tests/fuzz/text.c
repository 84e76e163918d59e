/* The text of a .pipe file. Its last bytes, which in a seed are a comment, also pick the views. */
#include "fuzz/fuzz.h"

#include <ctype.h>
#include <stdio.h>

#define CHOICE_BYTES 32

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);

/* The next run of letters and digits from `*start`, which it moves there. Returns its length. */
static size_t find_word(const uint8_t *text, size_t size, size_t *start)
{
    while (*start < size && (!isalnum(text[*start]) || (*start > 0 && isalnum(text[*start - 1]))))
        ++*start;
    size_t end = *start;
    while (end < size && isalnum(text[end]))
        end++;
    return end - *start;
}

/* Changed bytes seldom get past the parser, so half the changes replace a number or a word. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    if (size == 0 || rand_r(&seed) % 2)
        return LLVMFuzzerMutate(data, size, room);
    size_t at = (size_t)rand_r(&seed) % size, other = (size_t)rand_r(&seed) % size;
    const size_t old = find_word(data, size, &at), length = find_word(data, size, &other);
    char word[32];
    if (old > 0 && isdigit(data[at])) {
        const long long power = 1LL << rand_r(&seed) % (rand_r(&seed) % 2 ? 5 : 33);
        snprintf(word, sizeof word, "%lld", power + rand_r(&seed) % 3 - 1);
    } else {
        snprintf(word, sizeof word, "%.*s", (int)length, length ? (const char *)data + other : "");
    }
    const size_t fresh = strlen(word);
    if (size - old + fresh > room)
        return size;
    memmove(data + at + fresh, data + at + old, size - at - old);
    for (size_t i = 0; i < fresh; i++)
        data[at + i] = (uint8_t)word[i];
    return size - old + fresh;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    insitu_pipeline *pipeline;
    const insitu_status status = insitu_pipeline_parse((const char *)data, size, "f", &pipeline);
    const size_t tail = size < CHOICE_BYTES ? size : CHOICE_BYTES;
    if (status == INSITU_OK)
        exercise_pipeline(pipeline, &(choices){data + size - tail, tail});
    else
        EXPECT(!pipeline && strncmp(insitu_error_message(), "f:", 2) == 0);
    return 0;
}
