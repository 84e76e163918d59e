/* The Vulkan back end's half of a sequence. backend.h describes each call. */
#ifndef INSITU_BACKEND_VULKAN_QUEUE_H
#define INSITU_BACKEND_VULKAN_QUEUE_H

#include "runtime/backend.h"

insitu_status insitu_vk_queue_create(insitu_device *device, bool timestamps, insitu_queue **queue);
void insitu_vk_queue_destroy(insitu_queue *queue);
insitu_status insitu_vk_queue_prepare(insitu_queue *queue, insitu_steps steps);
insitu_status insitu_vk_queue_after(insitu_queue *queue, insitu_queue *earlier);
insitu_status insitu_vk_queue_submit(insitu_queue *queue, const insitu_run *run);
insitu_status insitu_vk_queue_wait(insitu_queue *queue, uint64_t timeout_ns);
insitu_status insitu_vk_check_stream(insitu_device *device, insitu_stream stream, bool *capturing);

#endif
