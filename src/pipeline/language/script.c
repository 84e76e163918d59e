#include "pipeline/language/script.h"

#include <stdlib.h>

uint32_t insitu_script_add(insitu_script *script, expr uniform)
{
    insitu_arena *arena = &uniform->graph->arena;
    insitu_script_step *step = insitu_map_get(&script->known, uniform);
    if (step)
        return step->index;
    step = INSITU_NEW(arena, insitu_script_step, 1);
    step->node = uniform;
    for (int i = 0; i < 3 && uniform->arg[i]; i++)
        step->operands[i] = insitu_script_add(script, uniform->arg[i]);
    step->index = (uint32_t)script->steps.count;
    INSITU_PUSH(arena, script->steps) = step;
    insitu_map_set(arena, &script->known, uniform, step);
    return step->index;
}

int64_t insitu_pipe_leaf_value(expr leaf, const insitu_pipe_settings *settings,
                               const insitu_pipe_array *item)
{
    switch (leaf->op) {
    case INSITU_OP_PARAM:
        return insitu_pipe_wrap(leaf->type, settings->values[leaf->k]);
    case INSITU_OP_EXTENT:
        return item[leaf->k / 4].extent[leaf->k % 4];
    case INSITU_OP_STRIDE:
        return insitu_pipe_wrap(leaf->type, item[leaf->k / 4].stride[leaf->k % 4]);
    default:
        return leaf->k;
    }
}

int64_t *insitu_script_run(const insitu_script *script, const insitu_pipe_settings *settings,
                           const insitu_pipe_array *item)
{
    int64_t *values = calloc(script->steps.count + 1, sizeof *values);
    for (size_t i = 0; values && i < script->steps.count; i++) {
        const insitu_script_step *step = script->steps.items[i];
        expr node = step->node;
        const int64_t operands[3] = {values[step->operands[0]], values[step->operands[1]],
                                     values[step->operands[2]]};
        values[i] = node->arg[0]
                        ? insitu_pipe_apply(node->op, node->type, node->arg[0]->type, operands)
                        : insitu_pipe_leaf_value(node, settings, item);
    }
    return values;
}
