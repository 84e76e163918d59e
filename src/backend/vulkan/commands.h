/* A sequence's steps as command buffers. */
#ifndef INSITU_BACKEND_VULKAN_COMMANDS_H
#define INSITU_BACKEND_VULKAN_COMMANDS_H

#include "backend/vulkan/memory.h"
#include "runtime/array.h"

#include <string.h>

/* What an INSITU_STEP_IMAGE_COPY keeps in its constants. */
typedef struct insitu_vk_image_copy {
    insitu_vulkan_image from;
    uint64_t alignment;
} insitu_vk_image_copy;

static inline insitu_vk_image_copy insitu_vk_image_of(const insitu_step *step)
{
    insitu_vk_image_copy copy;
    memcpy(&copy, step->args.constants, sizeof copy);
    return copy;
}

/* Steps in a row that the device does alone, or one step that needs the host. */
typedef struct insitu_vk_segment {
    size_t first;
    size_t count;
    bool on_host;
    VkCommandBuffer commands;
} insitu_vk_segment;

typedef struct insitu_vk_program {
    insitu_device *device;
    insitu_vk_recorder recorder;
    bool timestamps;
    insitu_steps steps;
    INSITU_ARRAY(insitu_vk_segment) segments;
    INSITU_ARRAY(VkCommandBuffer) buffers; /* kept from one set of steps to the next */
    VkCommandBuffer prologue;
    bool is_recorded; /* with the steps' present buffers and constants */

    VkDescriptorPool descriptors;
    VkQueryPool queries;
    uint64_t *ticks;
    insitu_block launch_blocks; /* one for each dispatch that has one */
    char *launch_contents;
    uint64_t launch_bytes;
    bool launches_are_stale;
    insitu_block fault; /* a word: the number of a step whose loops were cut, from 1 */
} insitu_vk_program;

/* Takes new steps, makes all that they need, and records them. */
insitu_status insitu_vk_program_prepare(insitu_vk_program *program, insitu_steps steps);

/* Records them again, with the buffers and constants that they have now. */
insitu_status insitu_vk_program_record(insitu_vk_program *program);

/* Records what must reach the device before the steps: tables and launch blocks. */
insitu_status insitu_vk_program_record_prologue(insitu_vk_program *program, insitu_steps uploads);

/* After a segment on the device has ended: sets its steps' times from `*elapsed_ns` on, which it
 * advances, and fails if a kernel did not finish. */
insitu_status insitu_vk_program_collect(insitu_vk_program *program,
                                        const insitu_vk_segment *segment, uint64_t *elapsed_ns);

void insitu_vk_program_destroy(insitu_vk_program *program);

#endif
