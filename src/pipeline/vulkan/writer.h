/* Shared by launch.c, which writes what every kernel starts and ends with, and spirv.c. */
#ifndef INSITU_PIPELINE_VULKAN_WRITER_H
#define INSITU_PIPELINE_VULKAN_WRITER_H

#include "pipeline/vulkan/module.h"
#include "runtime/builtin.h"

#define M (&writer->module)
#define U32 (writer->module.u32)
#define U64 (writer->module.u64)
#define BOOL (writer->module.boolean)
#define WORD(value) insitu_spirv_u32(M, value)
#define PUT(...) SPIRV_PUT(M, SECTION_BODY, __VA_ARGS__)
#define HEAD(...) SPIRV_PUT(M, SECTION_HEAD, __VA_ARGS__)
#define DECORATE(...) SPIRV_PUT(M, SECTION_DECORATIONS, OP_DECORATE, __VA_ARGS__)

enum {
    CAPABILITY_SHADER = 1,
    CAPABILITY_INT64 = 11,
    CAPABILITY_STORAGE_16_BIT = 4433,
    CAPABILITY_STORAGE_8_BIT = 4448,
    CAPABILITY_PRESERVE_SPECIALS = 4466,
    CAPABILITY_ROUND_TO_EVEN = 4467,
    CAPABILITY_PHYSICAL_ADDRESSES = 5347,
    ADDRESSING_PHYSICAL = 5348,
    MODEL_GLSL = 1,
    EXECUTION_COMPUTE = 5,
    MODE_LOCAL_SIZE = 17,
    MODE_PRESERVE_SPECIALS = 4461,
    MODE_ROUND_TO_EVEN = 4462,
    BUILT_IN_WORKGROUP_ID = 26,
    BUILT_IN_LOCAL_INVOCATION_ID = 27,
    SCOPE_DEVICE = 1,
    SCOPE_WORKGROUP = 2,
    ORDER_SHARED_MEMORY = 0x108,
    ACCESS_ALIGNED = 2,
    GLSL_ROUND_EVEN = 2,
    GLSL_FLOOR = 8,
    GLSL_SQRT = 31,
    GLSL_U_MIN = 38,
    GLSL_S_MIN = 39,
    GLSL_U_MAX = 41,
    GLSL_S_MAX = 42,
};

typedef struct insitu_spirv_writer {
    insitu_spirv module;
    const insitu_program *program;
    const insitu_ir_kernel *kernel;
    const insitu_ir *code;
    const insitu_pipe_direct *direct;
    const insitu_device_traits *traits;
    uint32_t *ids;     /* of each value; of a VARIABLE, its pointer */
    uint32_t *origins; /* of each buffer: an address, or an array of words */
    uint32_t glsl, launch, constants, group_id, thread_id;
    uint32_t record, group;
} insitu_spirv_writer;

static inline uint32_t element(insitu_spirv_writer *writer, uint32_t storage, uint32_t type,
                               uint32_t whole, uint32_t index)
{
    return SPIRV(M, OP_ACCESS_CHAIN, insitu_spirv_pointer(M, storage, type), whole, index);
}

static inline uint32_t position(insitu_spirv_writer *writer, uint32_t built_in)
{
    return SPIRV(M, OP_LOAD, U32, element(writer, STORAGE_INPUT, U32, built_in, WORD(0)));
}

static inline uint32_t pointer_to(insitu_spirv_writer *writer, uint32_t type, uint32_t address)
{
    return SPIRV(M, OP_CONVERT_U_TO_PTR, insitu_spirv_pointer(M, STORAGE_PHYSICAL, type), address);
}

static inline uint32_t read_at(insitu_spirv_writer *writer, uint32_t type, uint32_t size,
                               uint32_t address)
{
    return SPIRV(M, OP_LOAD, type, pointer_to(writer, type, address), ACCESS_ALIGNED, size);
}

static inline uint32_t advance(insitu_spirv_writer *writer, uint32_t address, int64_t bytes)
{
    return bytes ? SPIRV(M, OP_I_ADD, U64, address, insitu_spirv_u64(M, (uint64_t)bytes)) : address;
}

static inline uint32_t new_variable(insitu_spirv_writer *writer, uint32_t type, uint32_t value)
{
    uint32_t variable = insitu_spirv_variable(M, STORAGE_FUNCTION, type);
    PUT(OP_STORE, variable, value);
    return variable;
}

static inline uint32_t storage_of(const insitu_spirv_writer *writer, uint32_t buffer)
{
    const insitu_ir_space space = writer->program->buffers[buffer].space;
    return space == INSITU_IR_SHARED  ? STORAGE_WORKGROUP
           : space == INSITU_IR_LOCAL ? STORAGE_FUNCTION
                                      : STORAGE_PHYSICAL;
}

/* Begins the function, and finds the item's record, its group and its buffers. */
void insitu_spirv_begin_kernel(insitu_spirv_writer *writer);
uint32_t insitu_spirv_item_word(insitu_spirv_writer *writer, int64_t index);
void insitu_spirv_end_kernel(insitu_spirv_writer *writer);

#endif
