#include "runtime/sequence.h"

#include <stdlib.h>

static insitu_status check_replacement(const insitu_sequence *sequence, const insitu_use *use,
                                       insitu_buffer *replacement)
{
    const insitu_device *device = sequence->device;
    insitu_range range = use->binding.range;
    if (insitu_buffer_place(replacement, device) != insitu_buffer_place(range.buffer, device))
        return INSITU_FAIL(INSITU_E_ARGUMENT,
                           "rebind: the replacement is another kind of memory, or on another "
                           "device, than the buffer that it replaces");
    range.buffer = replacement;
    INSITU_TRY(insitu_range_check(range, "rebind: the replacement is too small"));
    if (use->alignment && (uintptr_t)insitu_range_address(range, device) % use->alignment != 0)
        return INSITU_FAIL(INSITU_E_ARGUMENT,
                           "rebind: the replacement is not aligned to %" PRIu32 " bytes",
                           use->alignment);
    return INSITU_OK;
}

typedef struct rebinding {
    insitu_pointer_set bound;
    insitu_buffer *const *replacements;
    bool *seen;
} rebinding;

static insitu_range range_after(const rebinding *change, const insitu_use *use)
{
    insitu_range range = use->binding.range;
    uint32_t pair = insitu_pointer_set_find(&change->bound, range.buffer);
    if (pair != INSITU_NOT_FOUND)
        range.buffer = change->replacements[pair];
    return range;
}

static insitu_status check_body(const insitu_sequence *sequence, const insitu_body *body,
                                const rebinding *change)
{
    for (size_t i = 0; i < body->uses.count; i++) {
        const insitu_use *use = &body->uses.items[i];
        uint32_t pair = insitu_pointer_set_find(&change->bound, use->binding.range.buffer);
        if (pair == INSITU_NOT_FOUND)
            continue;
        change->seen[pair] = true;
        INSITU_TRY(check_replacement(sequence, use, change->replacements[pair]));
    }
    for (size_t i = 0; i < body->steps.count; i++) {
        const insitu_recorded_step *recorded = &body->steps.items[i];
        if (recorded->step.kind != INSITU_STEP_COPY)
            continue;
        const insitu_use *ends = &body->uses.items[recorded->first_use];
        INSITU_TRY(
            insitu_range_check_copy(range_after(change, &ends[0]), range_after(change, &ends[1])));
    }
    return INSITU_OK;
}

static insitu_status check_pairs(const insitu_sequence *sequence, insitu_buffer *const *bound,
                                 size_t count, rebinding *change)
{
    for (size_t i = 0; i < count; i++) {
        if (!bound[i] || !change->replacements[i])
            return INSITU_FAIL(INSITU_E_ARGUMENT, "rebind: a buffer of pair %zu is NULL", i);
        uint32_t number = insitu_pointer_set_add(&change->bound, bound[i]);
        if (number == INSITU_NOT_FOUND)
            return INSITU_OUT_OF_MEMORY();
        if (number != i)
            return INSITU_FAIL(INSITU_E_ARGUMENT, "rebind: buffer %zu is named twice", i);
    }
    for (size_t i = 0; i < sequence->operations.count; i++)
        INSITU_TRY(check_body(sequence, &sequence->operations.items[i].body, change));
    for (size_t i = 0; i < count; i++)
        if (!change->seen[i])
            return INSITU_FAIL(INSITU_E_ARGUMENT,
                               "rebind: buffer %zu is not bound: the sequence does not use it", i);
    return INSITU_OK;
}

static void apply(insitu_sequence *sequence, size_t count, const rebinding *change)
{
    /* In a swap, the sequence may hold a replacement's only references. */
    for (size_t i = 0; i < count; i++)
        insitu_buffer_retain(change->replacements[i]);
    for (size_t i = 0; i < sequence->operations.count; i++) {
        insitu_body *body = &sequence->operations.items[i].body;
        for (size_t j = 0; j < body->uses.count; j++)
            insitu_use_replace(&body->uses.items[j],
                               range_after(change, &body->uses.items[j]).buffer);
    }
    for (size_t i = 0; i < count; i++)
        insitu_buffer_destroy(change->replacements[i]);
    sequence->rebound = true;
}

insitu_status insitu_sequence_rebind_many(insitu_sequence *sequence, insitu_buffer *const *bound,
                                          insitu_buffer *const *replacements, size_t count)
{
    INSITU_REQUIRE(sequence);
    if (!sequence->in_hook || sequence->open_body)
        INSITU_TRY(insitu_sequence_check_idle(sequence, "rebind"));
    if (count == 0)
        return INSITU_OK;
    INSITU_REQUIRE(bound);
    INSITU_REQUIRE(replacements);
    bool few[INSITU_FEW_POINTERS] = {0};
    bool *many = count > INSITU_FEW_POINTERS ? calloc(count, sizeof *many) : NULL;
    if (count > INSITU_FEW_POINTERS && !many)
        return INSITU_OUT_OF_MEMORY();
    rebinding change = {.replacements = replacements, .seen = many ? many : few};
    insitu_status status = check_pairs(sequence, bound, count, &change);
    if (status == INSITU_OK)
        apply(sequence, count, &change);
    insitu_pointer_set_free(&change.bound);
    free(many);
    return status;
}

insitu_status insitu_sequence_rebind(insitu_sequence *sequence, insitu_buffer *bound,
                                     insitu_buffer *replacement)
{
    return insitu_sequence_rebind_many(sequence, &bound, &replacement, 1);
}
