#include "os/os.h"
#include "pipeline/run/plan.h"
#include "runtime/error.h"

#include <stdlib.h>
#include <string.h>

/* Far past any memory, and small enough that sums of such sizes cannot overflow. */
#define LARGEST_SCRATCH (UINT64_C(1) << 48)

typedef struct filler {
    insitu_pipe_tables *tables;
    const insitu_pipe_plan *plan;
    const insitu_pipe_compiled *compiled;
    const insitu_program *program;
    insitu_pipe_binding binding;
    uint64_t ahead_size;
} filler;

insitu_status insitu_pipe_blame(const insitu_pipe_plan *plan, uint32_t item, insitu_status status)
{
    if (status == INSITU_OK || plan->items.count == 1)
        return status;
    return INSITU_FAIL(status, "item %" PRIu32 ": %s", item, insitu_error_message());
}

static bool serves_whole_batch(const insitu_program *program, uint32_t buffer)
{
    for (uint32_t i = 0; i < program->kernel_count; i++)
        if (program->kernels[i].access[buffer] & INSITU_WRITE)
            return program->kernels[i].same_for_all;
    return false;
}

/* Only a kernel that fills nothing but scratch can run for one item on behalf of all. */
static bool runs_once(const insitu_program *program, const insitu_ir_kernel *kernel)
{
    for (uint32_t i = 0; i < program->buffer_count; i++)
        if (kernel->access[i] && program->buffers[i].space == INSITU_IR_OUTPUT)
            return false;
    return kernel->same_for_all;
}

static insitu_status reserve(uint64_t *end, uint64_t size, insitu_pipe_origin *origin)
{
    if (size > LARGEST_SCRATCH || *end > LARGEST_SCRATCH)
        return INSITU_FAIL(INSITU_E_MEMORY, "pipeline: its functions need over 2^48 bytes");
    origin->offset = (int64_t)*end;
    *end += insitu_pipe_whole_lines(size + INSITU_PIPE_SLACK);
    return INSITU_OK;
}

static insitu_status place_buffers(filler *work, uint32_t item, insitu_pipe_origin *origins)
{
    const insitu_pipe_items *items = &work->plan->items;
    const insitu_pipe_origin *first = (const void *)work->tables->contents;
    uint32_t next_slot = work->plan->view_slots + 1;
    uint64_t worker_size = insitu_pipe_cpu_reserved(work->compiled->cpu);
    for (uint32_t i = 0; i < work->program->buffer_count; i++) {
        const insitu_ir_space space = work->program->buffers[i].space;
        const uint64_t size = work->binding.sizes[i];
        const bool ahead = work->compiled->ahead[i];
        if (i < items->array_count) {
            origins[i] = items->origins[(size_t)item * items->array_count + i];
        } else if (space == INSITU_IR_LOCAL) {
            INSITU_TRY(reserve(&worker_size, size, &origins[i]));
        } else if (space == INSITU_IR_SCRATCH) {
            origins[i].slot = ahead ? work->plan->view_slots : next_slot++;
            if (origins != first && serves_whole_batch(work->program, i))
                origins[i] = first[i];
            else
                INSITU_TRY(reserve(ahead ? &work->ahead_size : &work->tables->sizes[i], size,
                                   &origins[i]));
        }
    }
    if (worker_size > work->tables->worker_size)
        work->tables->worker_size = worker_size;
    return INSITU_OK;
}

static insitu_status add_item(filler *work, const insitu_pipe_settings *settings, uint32_t item,
                              uint32_t position)
{
    insitu_pipe_tables *tables = work->tables;
    const insitu_program *program = work->program;
    const insitu_pipe_items *items = &work->plan->items;
    char *record = tables->contents + (size_t)position * insitu_pipe_record_size(program);
    work->binding.words = (void *)(record + insitu_pipe_words_offset(program));
    INSITU_TRY(insitu_program_bind(
        program, settings, &items->arrays[(size_t)item * items->array_count], &work->binding));
    for (uint32_t i = 0; i < program->kernel_count; i++) {
        uint32_t *starts = (void *)(tables->contents + insitu_pipe_starts_of(tables, i));
        const uint32_t groups =
            position > 0 && runs_once(program, &program->kernels[i]) ? 0 : work->binding.groups[i];
        if (groups > INT32_MAX - tables->groups[i])
            return INSITU_FAIL(INSITU_E_LIMIT, "%s needs over %d groups in one launch",
                               insitu_program_kernel_name(program, i), INT32_MAX);
        starts[position] = tables->groups[i];
        tables->groups[i] += groups;
    }
    return place_buffers(work, item, (void *)record);
}

static insitu_status run_ahead(const filler *work)
{
    insitu_pipe_tables *tables = work->tables;
    tables->size = tables->ahead_offset + work->ahead_size;
    if (work->ahead_size == 0)
        return INSITU_OK;
    char *grown = realloc(tables->contents, tables->size);
    if (!grown)
        return INSITU_OUT_OF_MEMORY();
    tables->contents = grown;
    memset(grown + tables->ahead_offset, 0, work->ahead_size);

    const uint32_t slot = work->plan->view_slots;
    void **slots = calloc(slot + 1, sizeof *slots);
    void *memory = insitu_allocate_aligned(tables->worker_size);
    const bool ready = slots && memory;
    for (uint32_t i = 0; ready && i < work->program->kernel_count; i++) {
        if (work->compiled->kernels[i])
            continue;
        insitu_kernel_args args = {{grown, grown + insitu_pipe_starts_of(tables, i), memory},
                                   .slot_table = slots};
        *(slot < INSITU_INLINE_SLOTS ? &args.inline_slot[slot] : &slots[slot]) =
            grown + tables->ahead_offset;
        const insitu_pipe_constants constants = insitu_pipe_constants_of(work->compiled, tables, i);
        memcpy(args.constants, &constants, sizeof constants);
        for (uint32_t group = 0; group < tables->groups[i]; group++)
            insitu_pipe_cpu_run(&args, group, 0);
    }
    free(slots);
    free(memory);
    return ready ? INSITU_OK : INSITU_OUT_OF_MEMORY();
}

insitu_status insitu_pipe_tables_init(insitu_pipe_tables *tables, const insitu_pipe_plan *plan,
                                      const insitu_pipe_part *part,
                                      const insitu_pipe_settings *settings)
{
    const insitu_program *program = part->compiled->program;
    const uint32_t count = (uint32_t)part->members.count;
    *tables = (insitu_pipe_tables){
        .starts_offset = (uint64_t)count * insitu_pipe_record_size(program), .start_count = 1};
    while (tables->start_count < count)
        tables->start_count *= 2;
    const uint64_t starts_end = insitu_pipe_starts_of(tables, program->kernel_count);
    tables->ahead_offset = (starts_end + 127) / 128 * 128; /* a GPU's cache line */
    tables->contents = calloc(1, tables->ahead_offset);
    /* The second halves are for one item at a time. */
    tables->groups = calloc(2 * (size_t)program->kernel_count, sizeof *tables->groups);
    tables->sizes = calloc(2 * (size_t)program->buffer_count, sizeof *tables->sizes);
    if (!tables->contents || !tables->groups || !tables->sizes)
        return INSITU_OUT_OF_MEMORY();
    memset(tables->contents + tables->starts_offset, 0xFF, starts_end - tables->starts_offset);

    filler work = {
        tables,
        plan,
        part->compiled,
        program,
        {NULL, tables->groups + program->kernel_count, tables->sizes + program->buffer_count}};
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t item = part->members.items[i];
        INSITU_TRY(insitu_pipe_blame(plan, item, add_item(&work, settings, item, i)));
    }
    return run_ahead(&work);
}

void insitu_pipe_tables_free(insitu_pipe_tables *tables)
{
    free(tables->contents);
    free(tables->groups);
    free(tables->sizes);
}
