/* What one operation recorded: its steps, and everything that they keep alive. */
#ifndef INSITU_RUNTIME_BODY_H
#define INSITU_RUNTIME_BODY_H

#include "runtime/array.h"
#include "runtime/buffer.h"
#include "runtime/pointer_set.h"

typedef struct insitu_recorded_step {
    insitu_step step;
    size_t first_use;
    size_t slot_table; /* among the body's memories, if the slots do not fit the arguments */
} insitu_recorded_step;

/* Scratch, or a table. */
typedef struct insitu_memory_piece {
    insitu_buffer *live;
    insitu_buffer *shadow; /* a table's contents, in pinned memory */
    bool stale;            /* the shadow must be uploaded before the next run */
    insitu_step upload;
    insitu_use upload_ends[2];
} insitu_memory_piece;

/* Results to look through after a run that raised their alarm. */
typedef struct insitu_watch {
    size_t results_use;
    size_t alarm_use;
    uint64_t capacity;
} insitu_watch;

typedef struct insitu_body {
    INSITU_ARRAY(insitu_recorded_step) steps;
    INSITU_ARRAY(insitu_use) uses;
    INSITU_ARRAY(insitu_memory_piece) memories;
    INSITU_ARRAY(insitu_watch) watches;
    INSITU_ARRAY(insitu_operation) nested; /* hooks of the operations recorded inside this one */
    uint64_t staged_bytes;                 /* of the memories, the copies of host inputs */
} insitu_body;

/* Drops what was added since `mark`, a copy of the struct taken earlier. */
void insitu_body_rewind(insitu_body *body, const insitu_body *mark);
void insitu_body_free(insitu_body *body);

/* Appends uses, taking references. */
insitu_status insitu_body_add_uses(insitu_body *body, const insitu_binding *bindings, size_t count);

/* Appends scratch of any kind of memory, scratch on the device, or a table with `contents` (NULL
 * for zeros). */
insitu_status insitu_body_add_memory(insitu_body *body, insitu_device *device, insitu_memory memory,
                                     uint64_t size);
insitu_status insitu_body_add_scratch(insitu_body *body, insitu_device *device, uint64_t size);
insitu_status insitu_body_add_table(insitu_body *body, insitu_device *device, const void *contents,
                                    uint64_t size);

/* Fills the empty `copy` with the same steps and memories of its own, but no hooks or watches. Its
 * uses still name the original's memories. */
insitu_status insitu_body_clone(insitu_body *copy, const insitu_body *body, insitu_device *device);

/* Valid until uses are added. */
const insitu_use *insitu_body_uses(const insitu_body *body, const insitu_recorded_step *recorded);

/* Works out the steps' addresses from their uses, and says whether any changed. */
bool insitu_body_resolve(insitu_body *body, const insitu_device *device);

void insitu_use_replace(insitu_use *use, insitu_buffer *buffer);

#endif
