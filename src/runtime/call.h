/* Gives a built-in operation its three forms (record, run, submit) from one record hook.
 *
 * The operation describes the call: every buffer that it uses, and as a key, everything else that
 * its plan depends on. An equal call later reuses the cached sequence with the new buffers, and
 * skips the hook, so check against the buffers' sizes before, not in it. The hook is never called
 * once insitu_call_finish has returned: its context can live on the stack. */
#ifndef INSITU_RUNTIME_CALL_H
#define INSITU_RUNTIME_CALL_H

#include "runtime/array.h"
#include "runtime/batch.h"
#include "runtime/pointer_set.h"

#include <insitu/output.h>

/* Which form was asked for. */
typedef struct insitu_target {
    bool record;
    insitu_sequence *sequence; /* to record into */
    insitu_device *device;     /* to run or submit on */
    insitu_stream stream;
    bool wait;
    insitu_sequence **pending;
} insitu_target;

insitu_target insitu_target_record(insitu_sequence *sequence);
insitu_target insitu_target_run(insitu_device *device, insitu_stream stream);
/* Also sets `*pending` to NULL, for the calls that fail. */
insitu_target insitu_target_submit(insitu_device *device, insitu_stream stream,
                                   insitu_sequence **pending);

typedef insitu_status (*insitu_record_fn)(void *context, insitu_sequence *sequence);

typedef struct insitu_call {
    const char *name;
    insitu_target target;
    INSITU_ARRAY(uint8_t) key;
    insitu_pointer_set buffers;
    bool out_of_memory;
} insitu_call;

/* Only insitu_call_finish can fail, and it must follow every insitu_call_begin. */
void insitu_call_begin(insitu_call *call, const char *name, insitu_target target);
void insitu_call_add_key(insitu_call *call, const void *bytes, size_t size);
void insitu_call_add_range(insitu_call *call, insitu_range range);
void insitu_call_add_batch(insitu_call *call, const insitu_batch *batch);
void insitu_call_add_output(insitu_call *call, const insitu_output *output);
insitu_status insitu_call_finish(insitu_call *call, insitu_record_fn record, void *context);

#endif
