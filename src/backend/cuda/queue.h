/* Running steps on CUDA streams: the queue half of the back end's table. */
#ifndef INSITU_BACKEND_CUDA_QUEUE_H
#define INSITU_BACKEND_CUDA_QUEUE_H

#include "runtime/backend.h"

insitu_status insitu_cuda_queue_create(insitu_device *device, bool timestamps,
                                       insitu_queue **queue);
void insitu_cuda_queue_destroy(insitu_queue *queue);
insitu_status insitu_cuda_queue_prepare(insitu_queue *queue, insitu_steps steps);
insitu_status insitu_cuda_queue_after(insitu_queue *queue, insitu_queue *earlier);
insitu_status insitu_cuda_queue_submit(insitu_queue *queue, const insitu_run *run);
insitu_status insitu_cuda_queue_wait(insitu_queue *queue, uint64_t timeout_ns);

insitu_status insitu_cuda_check_stream(insitu_device *device, insitu_stream stream,
                                       bool *capturing);
insitu_status insitu_cuda_capture(insitu_device *device, insitu_steps steps, const insitu_run *run,
                                  void (*release)(void *user), void *user);

#endif
