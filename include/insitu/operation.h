/* Your own operations. The built-in ones are made of the same parts: a record hook that plans on
 * the host, asks for tables and scratch, and appends launches. */
#ifndef INSITU_OPERATION_H
#define INSITU_OPERATION_H

#include <insitu/kernel_args.h>
#include <insitu/sequence.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Hooks run on the thread that uses the sequence, and each is optional. One that fails should set
 * a message with insitu_fail. None may submit, wait for, clear or destroy its own sequence. */
typedef struct insitu_operation {
    uint32_t struct_size;
    uint32_t reserved;
    const char *name; /* for errors and reports */
    void *user;

    /* Appends the work, through any insitu_record_ calls. They all become this one operation. */
    insitu_status (*record)(void *user, insitu_sequence *sequence);
    /* Called by submit, in recording order. A failure cancels the run. */
    insitu_status (*before_run)(void *user, insitu_sequence *sequence);
    /* Called once for each run that the device completed, by the wait, poll or destroy that sees
     * it end. A failure becomes the run's. */
    insitu_status (*after_run)(void *user, insitu_sequence *sequence);
    /* Called exactly once: when the operation is dropped, or when recording it fails. */
    void (*destroy)(void *user);
} insitu_operation;
#define INSITU_OPERATION(...) INSITU_PARAMS(insitu_operation, __VA_ARGS__)

/* The three forms of sequence.h. A plan of your own is never cached. */
INSITU_API insitu_status insitu_record_operation(insitu_sequence *sequence,
                                                 const insitu_operation *operation);
INSITU_API insitu_status insitu_run_operation(insitu_device *device,
                                              const insitu_operation *operation,
                                              insitu_stream stream);
INSITU_API insitu_status insitu_submit_operation(insitu_device *device,
                                                 const insitu_operation *operation,
                                                 insitu_stream stream, insitu_sequence **pending);

/* The next two are for record hooks. The memory is on the device, aligned to 64 bytes, and belongs
 * to the sequence: use the range only in steps of this operation. */

/* Memory whose contents are undefined when a run starts. */
INSITU_API insitu_status insitu_sequence_scratch(insitu_sequence *sequence, uint64_t size,
                                                 insitu_range *range);

/* Memory that holds a copy of `contents`, or zeros for NULL, when the first run starts. What a run
 * writes there stays for the next. */
INSITU_API insitu_status insitu_sequence_table(insitu_sequence *sequence, const void *contents,
                                               uint64_t size, insitu_range *range);

/* Replaces `range` of a table for the next run, without allocating. Call it between runs, or from
 * a before-run hook. The rest of that table goes back to the contents that it was last given. */
INSITU_API insitu_status insitu_sequence_update_table(insitu_sequence *sequence, insitu_range range,
                                                      const void *contents);

typedef struct insitu_kernel insitu_kernel;

/* Does one group of a launch. Groups are numbered x first, and start in order, on any thread.
 * `worker` is below the device's `processors`, and no two groups of a launch have the same one at
 * once. */
typedef void (*insitu_cpu_kernel_fn)(const insitu_kernel_args *args, uint32_t group,
                                     uint32_t worker);

typedef struct insitu_kernel_params {
    uint32_t struct_size;
    uint32_t reserved;
    const char *name;              /* on CUDA also the entry, which takes one insitu_kernel_args.
                                      On Vulkan it picks the entry if there are several */
    insitu_cpu_kernel_fn function; /* CPU */
    const void *code;              /* CUDA: PTX, a cubin or a fatbin. Vulkan: SPIR-V */
    uint64_t code_size;
    uint32_t group_size;   /* CUDA: threads in a group, along x. Vulkan: zero, or the shader's */
    uint32_t shared_bytes; /* CUDA: dynamic shared memory for each group */

    /* Vulkan: word i is the value of the 32-bit specialisation constant whose id is i. */
    const uint32_t *specialization;
    uint32_t specialization_count;

    /* Optional: what the kernel reads. A launch that gives any other number is refused. SPIR-V is
     * checked without them. */
    uint32_t binding_count;
    uint32_t constant_bytes;
    uint32_t reserved_2;
} insitu_kernel_params;
#define INSITU_KERNEL(...) INSITU_PARAMS(insitu_kernel_params, __VA_ARGS__)

/* A kernel can serve many sequences and threads at once. */
INSITU_API insitu_status insitu_kernel_create(insitu_device *device,
                                              const insitu_kernel_params *params,
                                              insitu_kernel **kernel);
INSITU_API void insitu_kernel_destroy(insitu_kernel *kernel);

/* Fixed layout. A binding with no buffer reaches the kernel as NULL. */
typedef struct insitu_binding {
    insitu_range range;
    uint64_t access; /* INSITU_READ, INSITU_WRITE or both */
} insitu_binding;
#define INSITU_READ 1U
#define INSITU_WRITE 2U

/* Bindings are a kernel's fixed arguments. Slots are for batches: there can be any number, and an
 * item's descriptor names one by its index. The device must be able to reach them all. */
typedef struct insitu_launch {
    uint32_t struct_size;
    uint32_t group_count; /* along x; zero launches nothing */
    insitu_kernel *kernel;
    const insitu_binding *bindings;
    const insitu_binding *slots;
    const void *constants;
    uint32_t binding_count; /* up to INSITU_MAX_BINDINGS */
    uint32_t slot_count;
    uint32_t constant_bytes; /* up to INSITU_MAX_CONSTANT_BYTES */
    uint32_t group_count_y;  /* up to 65,535; default 1 */
    uint32_t group_count_z;  /* the same. The grid holds up to 2^31 - 1 groups */
    uint32_t reserved;
} insitu_launch;
#define INSITU_LAUNCH(...) INSITU_PARAMS(insitu_launch, __VA_ARGS__)

/* Outside a record hook, the launch is an operation of its own. */
INSITU_API insitu_status insitu_record_launch(insitu_sequence *sequence,
                                              const insitu_launch *launch);

/* Replaces the constants of an operation's launch, both counted from zero, for the runs to come.
 * `size` must be the launch's `constant_bytes`. Call it between runs, or from a before-run hook. */
INSITU_API insitu_status insitu_sequence_set_constants(insitu_sequence *sequence, size_t operation,
                                                       size_t launch, const void *constants,
                                                       uint32_t size);

#ifdef __cplusplus
}
#endif
#endif
