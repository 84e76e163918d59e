#include "pipeline/run/emitter.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define USUAL_LINE 256

void insitu_code_append(insitu_code *code, const void *data, size_t size)
{
    code->failed = code->failed || !INSITU_RESERVE(code->bytes, size);
    if (code->failed || size == 0)
        return;
    memcpy(code->bytes.items + code->bytes.count, data, size);
    code->bytes.count += size;
}

void insitu_code_print(insitu_code *code, const char *format, ...)
{
    for (size_t room = USUAL_LINE;;) {
        code->failed = code->failed || !INSITU_RESERVE(code->bytes, room);
        if (code->failed)
            return;
        va_list arguments;
        va_start(arguments, format);
        size_t length =
            (size_t)vsnprintf(code->bytes.items + code->bytes.count, room, format, arguments);
        va_end(arguments);
        if (length < room) {
            code->bytes.count += length;
            return;
        }
        room = length + 1;
    }
}

insitu_snippet insitu_snippet_of(const char *format, ...)
{
    insitu_snippet made;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(made.text, sizeof made.text, format, arguments);
    va_end(arguments);
    return made;
}

static const insitu_ir *past_casts(const insitu_ir *code, uint32_t value)
{
    const insitu_ir *each = &code[value];
    while (each->op == INSITU_IR_CAST && each->type <= INSITU_IR_I32 &&
           code[each->a].type <= INSITU_IR_I32)
        each = &code[each->a];
    return each;
}

bool insitu_ir_is_byte_of(const insitu_ir *code, uint32_t value, uint32_t *word, uint32_t *byte)
{
    const insitu_ir *each = past_casts(code, value);
    const bool masked = each->op == INSITU_IR_AND && each->type != INSITU_IR_BOOL &&
                        insitu_ir_is(code, each->b, 255);
    if (masked)
        each = past_casts(code, each->a);
    const bool shifted = each->op == INSITU_IR_SHR && code[each->b].op == INSITU_IR_CONST &&
                         code[each->b].k % 8 == 0;
    *byte = shifted ? (uint32_t)code[each->b].k / 8 : 0;
    *word = shifted ? each->a : (uint32_t)(each - code);
    /* A variable may have changed since. */
    return code[*word].op != INSITU_IR_VARIABLE &&
           (masked || (*byte == 3 && each->type == INSITU_IR_U32));
}

uint32_t insitu_ir_end_of(const insitu_ir_kernel *kernel, uint32_t start)
{
    for (uint32_t at = start, depth = 0;; at++) {
        insitu_ir_op op = kernel->code[at].op;
        depth += op == INSITU_IR_LOOP || op == INSITU_IR_VECTOR || op == INSITU_IR_IF;
        if (op == INSITU_IR_END && --depth == 0)
            return at;
    }
}
