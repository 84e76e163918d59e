#include "pipeline/reference.h"

#include "pipeline/language/model.h"
#include "portable/source.h"

#include <math.h>
#include <stdlib.h>

#define REMEMBERED_CALLS 16384

typedef struct known_value {
    uint64_t frame;
    int64_t value;
} known_value;

typedef struct known_call {
    int64_t key[5]; /* the coordinates, and the function plus one */
    int64_t value;
} known_call;

typedef struct evaluator {
    const insitu_pipeline *pipeline;
    const insitu_pipe_settings *settings;
    insitu_pipe_array arrays[INSITU_PIPE_MAX_ARRAYS];
    uint8_t *const *origins;
    known_value *values; /* by node */
    known_call *calls;
    uint64_t frames;
    bool strayed;
} evaluator;

/* One call of a function, or one step of a window in it. */
typedef struct frame {
    uint64_t serial;
    const int64_t *coordinates;
    const struct frame *outer;
    expr window;
    int64_t step;
} frame;

static int64_t evaluate(evaluator *run, const frame *in, expr node);

static uint8_t *address(uint8_t *origin, const insitu_pipe_array *array, const int64_t *at)
{
    int64_t offset = 0;
    for (int d = 0; d < 4; d++)
        offset += at[d] * array->stride[d];
    return origin + offset;
}

static int64_t read_input(evaluator *run, int64_t input, int64_t *at)
{
    const insitu_port *port = &run->pipeline->inputs[input];
    const insitu_pipe_array *array = &run->arrays[input];
    bool outside = false;
    for (int d = 0; d < 4; d++) {
        int64_t last = array->extent[d] - 1;
        if (at[d] >= 0 && at[d] <= last)
            continue;
        outside = true;
        run->strayed |= d >= 2 || port->edge == INSITU_EDGE_NONE;
        if (port->edge == INSITU_EDGE_MIRROR && last > 0)
            at[d] = last - llabs(llabs(at[d]) % (2 * last) - last);
        else
            at[d] = at[d] < 0 ? 0 : last;
    }
    if (outside && port->edge == INSITU_EDGE_CONSTANT)
        return insitu_port_value(port, port->value);
    uint32_t bits = 0;
    memcpy(&bits, address(run->origins[input], array, at), insitu_type_size(port->type));
    if (port->type >= INSITU_F16)
        return insitu_pipe_from_float(insitu_sample_value(port->type, bits));
    return insitu_pipe_wrap((insitu_ir_type)port->type, bits);
}

static int64_t call(evaluator *run, int64_t function, const int64_t *at)
{
    known_call wanted = {{at[0], at[1], at[2], at[3], function + 1}};
    uint64_t hash = 0;
    for (int i = 0; i < 5; i++)
        hash = (hash + (uint64_t)wanted.key[i]) * 0x9E3779B97F4A7C15U;
    known_call *known = &run->calls[(hash >> 40) % REMEMBERED_CALLS];
    if (memcmp(known->key, wanted.key, sizeof wanted.key) != 0) {
        wanted.value = evaluate(run, &(frame){++run->frames, at},
                                run->pipeline->functions.items[function].body);
        *known = wanted;
    }
    return known->value;
}

static int64_t reduce(evaluator *run, const frame *in, expr node)
{
    expr window = node->arg[0];
    int64_t last = evaluate(run, in, window->arg[1]);
    int64_t total = insitu_pipe_identity((unsigned)node->k, node->type);
    for (int64_t step = evaluate(run, in, window->arg[0]); step <= last; step++) {
        frame inside = {++run->frames, in->coordinates, in, window, step};
        const int64_t operands[3] = {evaluate(run, &inside, node->arg[1]), total};
        total = insitu_pipe_apply((unsigned)node->k, node->type, node->type, operands);
    }
    return total;
}

static int64_t evaluate_afresh(evaluator *run, const frame *in, expr node)
{
    if (node->op == INSITU_OP_VAR)
        return in->coordinates[node->aux];
    if (node->op == INSITU_OP_WINDOW) {
        while (in->window != node && in->outer)
            in = in->outer;
        return in->step;
    }
    if (node->op == INSITU_OP_REDUCE)
        return reduce(run, in, node);
    if (!node->arg[0])
        return insitu_pipe_leaf_value(node, run->settings, run->arrays);
    int64_t operands[4] = {0};
    for (int i = 0; i < 4 && node->arg[i]; i++)
        operands[i] = evaluate(run, in, node->arg[i]);
    if (node->op == INSITU_OP_READ)
        return read_input(run, node->k, operands);
    if (node->op == INSITU_OP_CALL)
        return call(run, node->k, operands);
    return insitu_pipe_apply(node->op, node->type, node->arg[0]->type, operands);
}

static int64_t evaluate(evaluator *run, const frame *in, expr node)
{
    if (run->values[node->id].frame != in->serial) {
        int64_t value = evaluate_afresh(run, in, node);
        run->values[node->id] = (known_value){in->serial, value};
    }
    return run->values[node->id].value;
}

/* To nearest even, in a 16-bit format with `fraction` bits after the point. */
static uint32_t narrow_float(float number, int fraction)
{
    int bias = (1 << (14 - fraction)) - 1;
    uint32_t infinite = 0x7FFFU >> fraction << fraction;
    uint32_t sign = signbit(number) ? 0x8000 : 0;
    if (isnan(number))
        return infinite | 1U << (fraction - 1);
    if (isinf(number))
        return sign | infinite;
    int exponent = fabsf(number) < ldexp(1, 1 - bias) ? 1 - bias : ilogbf(number);
    uint32_t bits = ((uint32_t)(exponent + bias - 1) << fraction) +
                    (uint32_t)nearbyint(ldexp(fabsf(number), fraction - exponent));
    return sign | (bits < infinite ? bits : infinite);
}

static void compute_output(evaluator *run, uint32_t output)
{
    const insitu_port *port = &run->pipeline->outputs[output];
    const insitu_pipe_array *array = &run->arrays[INSITU_FIRST_OUTPUT + output];
    const int64_t *extent = array->extent;
    for (int64_t i = 0; i < extent[0] * extent[1] * extent[2] * extent[3]; i++) {
        const int64_t at[4] = {i / extent[2] % extent[0], i / extent[2] / extent[0] % extent[1],
                               i % extent[2], i / extent[2] / extent[0] / extent[1]};
        int64_t value = call(run, port->function, at);
        uint32_t bits = (uint32_t)value;
        if (port->type == INSITU_F32)
            bits = (uint32_t)insitu_pipe_from_float(insitu_pipe_to_float(value));
        else if (port->type >= INSITU_F16)
            bits = narrow_float(insitu_pipe_to_float(value), port->type == INSITU_F16 ? 10 : 7);
        memcpy(address(run->origins[run->pipeline->input_count + output], array, at), &bits,
               insitu_type_size(port->type));
    }
}

insitu_status insitu_pipe_reference(const insitu_pipeline *pipeline,
                                    const insitu_pipe_settings *settings,
                                    const insitu_pipe_array *item, uint8_t *const *origins)
{
    evaluator run = {pipeline, settings, .origins = origins,
                     .values = calloc(pipeline->graph.count, sizeof(known_value)),
                     .calls = calloc(REMEMBERED_CALLS, sizeof(known_call))};
    insitu_pipe_spread(pipeline, item, run.arrays);
    insitu_status status = run.values && run.calls ? INSITU_OK : INSITU_OUT_OF_MEMORY();
    for (uint32_t i = 0; status == INSITU_OK && i < pipeline->output_count; i++)
        compute_output(&run, i);
    free(run.values);
    free(run.calls);
    return run.strayed ? INSITU_FAIL(INSITU_E_ARGUMENT, "a read left its input") : status;
}
