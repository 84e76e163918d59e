#include "pipeline/cpu/lanes.h"

static bool varies(const bool *varying, uint32_t value)
{
    return value != INSITU_IR_NONE && varying[value];
}

bool insitu_pipe_find_varying(const insitu_ir_kernel *kernel, uint32_t start, bool *varying)
{
    const uint32_t end = insitu_ir_end_of(kernel, start);
    bool widens = true;
    varying[start] = true;
    for (uint32_t at = start + 1; at < end; at++) {
        const insitu_ir *each = &kernel->code[at];
        if (each->op == INSITU_IR_END)
            continue;
        varying[at] = varying[at] || varies(varying, each->a) || varies(varying, each->b) ||
                      varies(varying, each->c);
        if (varying[at] && each->type == INSITU_IR_I64)
            widens = false;
        if (each->op == INSITU_IR_ASSIGN && varying[at] && !varying[each->a]) {
            varying[each->a] = true;
            at = each->a; /* its earlier uses vary too */
        }
    }
    return widens;
}
