#include "pipeline/run/direct.h"

uint32_t insitu_pipe_position(const uint32_t *list, uint32_t count, uint32_t wanted)
{
    uint32_t position = 0;
    while (position < count && list[position] != wanted)
        position++;
    return position;
}

static bool add(uint32_t *list, uint32_t *count, uint32_t most, uint32_t number)
{
    if (insitu_pipe_position(list, *count, number) < *count)
        return true;
    if (*count == most)
        return false;
    list[(*count)++] = number;
    return true;
}

bool insitu_pipe_direct_init(insitu_pipe_direct *direct, const insitu_program *program,
                             uint32_t kernel)
{
    const insitu_ir_kernel *source = &program->kernels[kernel];
    *direct = (insitu_pipe_direct){0};
    bool fits = source->threads != 0;
    for (uint32_t i = 0; fits && i < program->buffer_count; i++)
        if (source->access[i] && program->buffers[i].space <= INSITU_IR_SCRATCH)
            fits = add(direct->buffers, &direct->buffer_count, INSITU_MAX_BINDINGS, i);
    for (const insitu_ir *each = source->code; fits && each < source->code + source->length;
         each++) {
        const uint32_t words = each->op != INSITU_IR_WORD ? 0 : each->type == INSITU_IR_I64 ? 2 : 1;
        for (uint32_t i = 0; fits && i < words; i++)
            fits = add(direct->words, &direct->word_count, INSITU_PIPE_DIRECT_WORDS,
                       (uint32_t)each->k + i);
    }
    return fits;
}

void insitu_pipe_direct_constants(const insitu_pipe_direct *direct, const insitu_program *program,
                                  const char *record, uint32_t *constants)
{
    const uint32_t *words = (const void *)(record + insitu_pipe_words_offset(program));
    for (uint32_t i = 0; i < INSITU_PIPE_DIRECT_WORDS; i++)
        constants[i] = i < direct->word_count ? words[direct->words[i]] : 0;
}
