/* Appends a plan's launches, and the copies that bring each one's data to the side that runs it. */
#include "os/os.h"
#include "pipeline/run/plan.h"
#include "runtime/sequence.h"

#include <stdlib.h>
#include <string.h>

#define USUAL_ALIGNMENT 16

typedef enum side {
    ON_DEVICE,
    ON_HOST, /* only in a GPU's sequence */
    AT_HOME, /* the caller's output, where a GPU does not own it */
    SIDES,
} side;

/* A slot's bytes. A side has memory once it needs any. */
typedef struct place {
    uint64_t size;
    insitu_range ranges[SIDES];
    bool current[SIDES];
    bool whole; /* all that it holds before the first write will be overwritten */
    uint32_t alignment;
    uint64_t covered;
} place;

typedef struct recorder {
    insitu_sequence *sequence;
    insitu_pipe_plan *plan;
    place *places; /* for each slot; in place of the ahead slot, the part's whole table */
    insitu_binding *slots;
    uint32_t slot_count;
} recorder;

static insitu_status allocate(const recorder *work, side where, uint64_t size, insitu_range *range)
{
    return where == ON_HOST ? insitu_builtin_pinned_scratch(work->sequence, size, range)
                            : insitu_sequence_scratch(work->sequence, size, range);
}

static insitu_status bring(const recorder *work, place *data, side where, uint64_t access)
{
    if (!data->ranges[where].buffer)
        INSITU_TRY(allocate(work, where, data->size, &data->ranges[where]));
    const bool needs_old = access & INSITU_READ || !data->whole;
    for (side from = 0; from < SIDES && needs_old && !data->current[where]; from++) {
        if (!data->current[from])
            continue;
        INSITU_TRY(
            insitu_sequence_add_copy(work->sequence, data->ranges[where], data->ranges[from]));
        data->current[where] = true;
    }
    if (access & INSITU_WRITE) {
        for (side each = 0; each < SIDES; each++)
            data->current[each] = each == where;
        data->whole = false;
    }
    return INSITU_OK;
}

static void note_access(const recorder *work, const insitu_pipe_part *part, uint32_t kernel)
{
    const insitu_pipe_items *items = &work->plan->items;
    const insitu_program *program = part->compiled->program;
    const uint8_t *access = program->kernels[kernel].access;
    const insitu_pipe_origin *first = (const void *)part->tables.contents;
    memset(work->slots, 0, work->slot_count * sizeof *work->slots);
    for (size_t i = 0; i < part->members.count; i++)
        for (uint32_t port = 0; port < items->array_count; port++) {
            const size_t array = (size_t)part->members.items[i] * items->array_count + port;
            work->slots[items->origins[array].slot].access |= access[port];
        }
    for (uint32_t i = items->array_count; i < program->buffer_count; i++)
        if (program->buffers[i].space == INSITU_IR_SCRATCH)
            work->slots[first[i].slot].access |= access[i];
}

/* Kernels move whole samples where the buffer allowed it, so a replacement must allow it too. */
static void require_alignment(const recorder *work, size_t first_use)
{
    insitu_use *uses = &work->sequence->open_body->uses.items[first_use];
    for (uint32_t i = 0; i < work->plan->view_slots; i++)
        uses[i].alignment = work->places[i].alignment;
}

static insitu_range from_offset(insitu_range whole, uint64_t offset)
{
    return (insitu_range){whole.buffer, whole.offset + offset, whole.size - offset};
}

/* The slots stay, since they say what the launch touches. */
static void bind_origins(const recorder *work, const insitu_pipe_direct *direct,
                         const insitu_pipe_origin *origins, insitu_binding *bindings)
{
    for (uint32_t i = 0; i < direct->buffer_count; i++) {
        const insitu_pipe_origin *origin = &origins[direct->buffers[i]];
        const insitu_binding *slot = &work->slots[origin->slot];
        bindings[i] =
            (insitu_binding){from_offset(slot->range, (uint64_t)origin->offset), slot->access};
    }
}

static insitu_status launch(const recorder *work, const insitu_pipe_part *part, uint32_t kernel,
                            insitu_range *workers)
{
    const insitu_pipe_compiled *compiled = part->compiled;
    const insitu_pipe_tables *tables = &part->tables;
    const bool on_cpu = compiled->program->kernels[kernel].threads == 0;
    const bool gpu = insitu_sequence_traits(work->sequence)->kind != INSITU_DEVICE_CPU;
    const side where = gpu && on_cpu ? ON_HOST : ON_DEVICE;
    const uint32_t ahead_slot = work->plan->view_slots;
    work->plan->report.host_launch_count += where == ON_HOST;

    note_access(work, part, kernel);
    work->slots[ahead_slot].access = INSITU_READ;
    for (uint32_t i = 0; i < work->slot_count; i++) {
        if (work->slots[i].access == 0)
            continue;
        INSITU_TRY(bring(work, &work->places[i], where, work->slots[i].access));
        work->slots[i].range = work->places[i].ranges[where];
    }
    if (on_cpu && !workers->buffer)
        INSITU_TRY(allocate(work, where, tables->worker_size * compiled->cpu_workers, workers));

    const insitu_range table = work->slots[ahead_slot].range;
    work->slots[ahead_slot].range = from_offset(table, tables->ahead_offset);
    insitu_binding bindings[INSITU_MAX_BINDINGS] = {
        {table, INSITU_READ},
        {from_offset(table, insitu_pipe_starts_of(tables, kernel)), INSITU_READ},
        {on_cpu ? *workers : (insitu_range){0}, INSITU_READ | INSITU_WRITE}};
    const insitu_pipe_constants constants = insitu_pipe_constants_of(compiled, tables, kernel);
    insitu_launch *step =
        INSITU_LAUNCH(.kernel = compiled->kernels[kernel], .group_count = tables->groups[kernel],
                      .bindings = bindings, .binding_count = INSITU_PIPE_BINDING_COUNT,
                      .slots = work->slots, .slot_count = work->slot_count, .constants = &constants,
                      .constant_bytes = on_cpu ? sizeof constants : sizeof constants.first_step);
    insitu_pipe_direct direct;
    uint32_t words[INSITU_PIPE_DIRECT_WORDS];
    if (insitu_pipe_is_direct(compiled, kernel, &direct)) {
        bind_origins(work, &direct, (const void *)tables->contents, bindings);
        insitu_pipe_direct_constants(&direct, compiled->program, tables->contents, words);
        step->binding_count = direct.buffer_count;
        step->constants = words;
        step->constant_bytes = sizeof words;
    }
    const size_t first_slot = work->sequence->open_body->uses.count + step->binding_count;
    INSITU_TRY(insitu_record_launch(work->sequence, step));
    if (!on_cpu)
        require_alignment(work, first_slot);
    return INSITU_OK;
}

static insitu_status record_part(recorder *work, insitu_pipe_part *part)
{
    const insitu_pipe_compiled *compiled = part->compiled;
    const insitu_program *program = compiled->program;
    const uint32_t views = work->plan->view_slots;
    const size_t most = (size_t)views + 1 + program->buffer_count;
    place *places = realloc(work->places, most * sizeof *places);
    work->places = places ? places : work->places;
    free(work->slots);
    work->slots = calloc(most, sizeof *work->slots);
    if (!places || !work->slots)
        return INSITU_OUT_OF_MEMORY();

    INSITU_TRY(insitu_sequence_table(work->sequence, part->tables.contents, part->tables.size,
                                     &part->table));
    places[views] = (place){part->tables.size, {part->table}, {true}};
    work->slot_count = views + 1;
    for (uint32_t i = 0; i < program->buffer_count; i++)
        if (program->buffers[i].space == INSITU_IR_SCRATCH && !compiled->ahead[i])
            places[work->slot_count++] = (place){part->tables.sizes[i], .whole = true};
    const insitu_body *body = work->sequence->open_body;
    for (size_t i = 0; i < body->steps.count; i++)
        part->first_launch += body->steps.items[i].step.kind == INSITU_STEP_LAUNCH;
    /* Scratch that goes to the host goes whole, and checkers object to padding that is undefined.
     */
    const bool crosses = compiled->cpu_workers != 0 &&
                         insitu_sequence_traits(work->sequence)->kind != INSITU_DEVICE_CPU;
    for (place *data = places + views + 1; crosses && data < places + work->slot_count; data++) {
        INSITU_TRY(allocate(work, ON_DEVICE, data->size, &data->ranges[ON_DEVICE]));
        INSITU_TRY(insitu_record_fill(work->sequence, data->ranges[ON_DEVICE], 0));
    }
    insitu_range workers = {0};
    for (uint32_t i = 0; i < program->kernel_count; i++)
        if (compiled->kernels[i] && part->tables.groups[i] != 0)
            INSITU_TRY(launch(work, part, i, &workers));
    char *first = realloc(part->tables.contents, insitu_pipe_record_size(program));
    part->tables.contents = first ? first : part->tables.contents;
    return INSITU_OK;
}

static insitu_status place_views(recorder *work, insitu_pipe_views *views)
{
    const insitu_device *device = work->sequence->device;
    INSITU_TRY(insitu_batch_stage(&views->inputs, work->sequence));
    const uint32_t inputs = views->inputs.slot_count;
    work->plan->view_slots = inputs + views->outputs.slot_count;
    if (!(work->places = calloc(work->plan->view_slots, sizeof *work->places)))
        return INSITU_OUT_OF_MEMORY();
    for (uint32_t i = 0; i < work->plan->view_slots; i++) {
        const insitu_range range =
            (i < inputs ? &views->inputs.slots[i] : &views->outputs.slots[i - inputs])->range;
        const insitu_place lies = insitu_buffer_place(range.buffer, device);
        if (lies == INSITU_PLACE_ELSEWHERE)
            return insitu_range_check_reach(range, device, "pipeline's output");
        const side where = lies == INSITU_PLACE_OWN ? ON_DEVICE : AT_HOME;
        work->places[i].size = range.size;
        work->places[i].ranges[where] = range;
        work->places[i].current[where] = true;
    }
    return INSITU_OK;
}

static uint32_t alignment_of(uint64_t address)
{
    address |= USUAL_ALIGNMENT;
    return (uint32_t)(address & -address);
}

/* Gives an array its alignment, and its place what follows from the array. */
static void survey(const recorder *work, size_t at)
{
    const insitu_pipe_items *items = &work->plan->items;
    insitu_pipe_array *array = &items->arrays[at];
    place *data = &work->places[items->origins[at].slot];
    const uint64_t start =
        (uintptr_t)insitu_range_address(data->ranges[ON_DEVICE], work->sequence->device);
    const uint32_t sample = insitu_type_size(array->type);
    array->alignment = alignment_of(start + (uint64_t)items->origins[at].offset);
    if (array->alignment >= sample && alignment_of(start) >= sample && sample > data->alignment)
        data->alignment = sample;
    uint64_t bytes = sample;
    for (size_t i = 0; i < 4; i++)
        bytes *= (uint64_t)array->extent[i];
    data->covered += bytes;
    data->whole = data->covered == data->size;
}

static insitu_status join_part(const recorder *work, const insitu_pipeline *pipeline,
                               const insitu_pipe_settings *settings, uint32_t item)
{
    insitu_pipe_plan *plan = work->plan;
    const insitu_pipe_target target = insitu_pipe_target_of(work->sequence->device);
    const size_t first = (size_t)item * plan->items.array_count;
    for (uint32_t port = 0; port < plan->items.array_count; port++)
        survey(work, first + port);
    insitu_pipe_variant variant;
    INSITU_TRY(insitu_pipe_variant_init(&variant, pipeline, &target, settings,
                                        &plan->items.arrays[first]));
    size_t index = 0;
    while (index < plan->parts.count &&
           memcmp(&plan->parts.items[index].compiled->key.variant, &variant, sizeof variant) != 0)
        index++;
    if (index == plan->parts.count) {
        if (!INSITU_RESERVE(plan->parts, 1))
            return INSITU_OUT_OF_MEMORY();
        const uint64_t start = insitu_now();
        insitu_pipe_compiled *compiled;
        bool fresh;
        INSITU_TRY(insitu_pipe_compile(work->sequence, pipeline, &variant, plan->items.count == 1,
                                       &compiled, &fresh));
        plan->parts.items[plan->parts.count++] = (insitu_pipe_part){compiled};
        plan->report.engines |= compiled->engines;
        plan->report.variant_count++;
        plan->report.compiled_count += fresh && !compiled->cached;
        plan->report.compile_ns += insitu_now() - start;
    }
    insitu_pipe_part *part = &plan->parts.items[index];
    if (!INSITU_RESERVE(part->members, 1))
        return INSITU_OUT_OF_MEMORY();
    part->members.items[part->members.count++] = item;
    return INSITU_OK;
}

static insitu_status record_all(recorder *work, const insitu_pipeline *pipeline,
                                insitu_pipe_views *views, const insitu_pipe_settings *settings)
{
    insitu_pipe_plan *plan = work->plan;
    INSITU_TRY(place_views(work, views));
    for (uint32_t item = 0; item < plan->items.count; item++)
        INSITU_TRY(insitu_pipe_blame(plan, item, join_part(work, pipeline, settings, item)));
    for (insitu_pipe_part *part = plan->parts.items; part < plan->parts.items + plan->parts.count;
         part++) {
        INSITU_TRY(insitu_pipe_tables_init(&part->tables, plan, part, settings));
        INSITU_TRY(record_part(work, part));
    }
    for (uint32_t i = views->inputs.slot_count; i < plan->view_slots; i++) {
        place *output = &work->places[i];
        INSITU_TRY(
            bring(work, output, output->ranges[AT_HOME].buffer ? AT_HOME : ON_DEVICE, INSITU_READ));
    }
    return INSITU_OK;
}

insitu_status insitu_pipe_record(insitu_pipe_plan *plan, insitu_sequence *sequence,
                                 const insitu_pipeline *pipeline, insitu_pipe_views *views,
                                 const insitu_pipe_settings *settings)
{
    plan->items = views->items;
    views->items = (insitu_pipe_items){0};
    recorder work = {sequence, plan};
    insitu_status status = record_all(&work, pipeline, views, settings);
    free(work.places);
    free(work.slots);
    return status;
}
