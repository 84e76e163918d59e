/* The launches of a JPEG encode on the CPU. */
#include "jpeg/reference.h"
#include "runtime/builtin.h"
#include "runtime/error.h"

typedef struct constants {
    uint64_t capacity;
    uint32_t item_count, restart_interval, optimize;
} constants;

static void encode(const insitu_kernel_args *args, uint32_t group, uint32_t worker)
{
    (void)group;
    (void)worker;
    constants c;
    memcpy(&c, args->constants, sizeof c);
    insitu_jpeg_plan plan = {.tables = *(const insitu_jpeg_tables *)args->binding[4],
                             .headers = args->binding[5],
                             .restart_interval = c.restart_interval,
                             .optimize = c.optimize};
    insitu_result *results = args->binding[1];
    uint64_t offset = 0;
    for (uint32_t i = 0; i < c.item_count; i++) {
        insitu_jpeg_item item = ((const insitu_jpeg_item *)args->binding[3])[i];
        const void *slots[3];
        for (uint32_t plane = 0; plane < 3; plane++) {
            slots[plane] = INSITU_SLOT(args, item.plane[plane].slot);
            item.plane[plane].slot = plane;
        }
        plan.items = &item;
        uint64_t room = offset < c.capacity ? c.capacity - offset : 0;
        uint8_t *file = room ? (uint8_t *)args->binding[0] + offset : NULL;
        uint64_t size = insitu_jpeg_reference(&plan, 0, slots, file, room);
        results[i] = (insitu_result){offset, size <= room ? size : 0, size,
                                     size <= room ? INSITU_OK : INSITU_E_CAPACITY, 0};
        if (size > room)
            *(uint32_t *)args->binding[2] = 1;
        offset += size;
    }
}

insitu_status insitu_jpeg_record_cpu(insitu_sequence *sequence, insitu_jpeg_plan *plan,
                                     const insitu_batch *batch, const insitu_sink *sink)
{
    insitu_binding bindings[6] = {sink->data, sink->results, sink->alarm};
    bindings[3].access = bindings[4].access = bindings[5].access = INSITU_READ;
    INSITU_TRY(insitu_sequence_table(sequence, plan->items, plan->item_count * sizeof *plan->items,
                                     &bindings[3].range));
    INSITU_TRY(
        insitu_sequence_table(sequence, &plan->tables, sizeof plan->tables, &bindings[4].range));
    INSITU_TRY(
        insitu_sequence_table(sequence, plan->headers, plan->header_bytes, &bindings[5].range));
    insitu_kernel *kernel;
    INSITU_TRY(insitu_builtin_kernel(
        sequence, INSITU_KERNEL(.name = "jpeg_reference", .function = encode), &kernel));
    constants c = {sink->data.range.size, plan->item_count, plan->restart_interval, plan->optimize};
    return insitu_record_launch(
        sequence,
        INSITU_LAUNCH(.group_count = 1, .kernel = kernel, .bindings = bindings, .binding_count = 6,
                      .slots = batch->slots, .slot_count = batch->slot_count, .constants = &c,
                      .constant_bytes = sizeof c));
}
