#include "pipeline/vulkan/writer.h"

#include <string.h>

/* The members that we declare of the back end's uniform block. */
enum {
    LAUNCH_BINDINGS,
    LAUNCH_INLINE_SLOTS,
    LAUNCH_SLOT_TABLE,
    LAUNCH_FIRST_GROUP,
    LAUNCH_FAULT,
    LAUNCH_STEP,
    LAUNCH_TWO,
    LAUNCH_MEMBERS,
};

static void put_text(insitu_spirv_writer *writer, const uint32_t *before, size_t count,
                     const char *text, const uint32_t *after, size_t after_count)
{
    uint32_t words[24] = {0};
    memcpy(words, before, count * sizeof *words);
    memcpy(words + count, text, strlen(text) + 1);
    count += strlen(text) / 4 + 1;
    for (size_t i = 0; i < after_count; i++)
        words[count++] = after[i];
    insitu_spirv_put(M, SECTION_HEAD, words, count);
}

static void put_extension(insitu_spirv_writer *writer, const char *name)
{
    put_text(writer, SPIRV_WORDS(OP_EXTENSION), name, NULL, 0);
}

static uint32_t declare_block(insitu_spirv_writer *writer, uint32_t storage, const uint32_t *types,
                              const uint32_t *offsets, uint32_t count)
{
    uint32_t words[2 + INSITU_PIPE_DIRECT_WORDS] = {OP_TYPE_STRUCT, insitu_spirv_id(M)};
    for (uint32_t i = 0; i < count; i++) {
        words[2 + i] = types[i];
        SPIRV_PUT(M, SECTION_DECORATIONS, OP_MEMBER_DECORATE, words[1], i, DECORATION_OFFSET,
                  offsets[i]);
    }
    insitu_spirv_put(M, SECTION_GLOBALS, words, 2 + count);
    DECORATE(words[1], DECORATION_BLOCK);
    return insitu_spirv_variable(M, storage, words[1]);
}

static uint32_t declare_built_in(insitu_spirv_writer *writer, uint32_t which)
{
    uint32_t id = insitu_spirv_variable(M, STORAGE_INPUT, SPIRV_GLOBAL(M, OP_TYPE_VECTOR, U32, 3));
    DECORATE(id, DECORATION_BUILT_IN, which);
    return id;
}

static void declare_interface(insitu_spirv_writer *writer)
{
    const uint32_t pair = SPIRV_GLOBAL(M, OP_TYPE_VECTOR, U64, 2);
    const uint32_t slots = SPIRV_GLOBAL(M, OP_TYPE_ARRAY, pair, WORD(INSITU_INLINE_SLOTS / 2));
    DECORATE(slots, DECORATION_ARRAY_STRIDE, 16);
    const uint32_t bindings = SPIRV_GLOBAL(M, OP_TYPE_ARRAY, pair, WORD(INSITU_MAX_BINDINGS / 2));
    DECORATE(bindings, DECORATION_ARRAY_STRIDE, 16);
    const uint32_t types[] = {bindings, slots, U64, U32, U64, U32, U32};
    const uint32_t offsets[] = {0, 96, 160, 172, 176, 184, 188};
    writer->launch = declare_block(writer, STORAGE_UNIFORM, types, offsets, LAUNCH_MEMBERS);
    DECORATE(writer->launch, DECORATION_DESCRIPTOR_SET, 1);
    DECORATE(writer->launch, DECORATION_BINDING, 0);
    uint32_t words[INSITU_PIPE_DIRECT_WORDS], places[INSITU_PIPE_DIRECT_WORDS];
    for (uint32_t i = 0; i < INSITU_PIPE_DIRECT_WORDS; i++) {
        words[i] = U32;
        places[i] = 4 * i;
    }
    writer->constants = declare_block(writer, STORAGE_PUSH_CONSTANT, words, places,
                                      writer->direct ? INSITU_PIPE_DIRECT_WORDS : 1);
    writer->group_id = declare_built_in(writer, BUILT_IN_WORKGROUP_ID);
    writer->thread_id = declare_built_in(writer, BUILT_IN_LOCAL_INVOCATION_ID);
}

static void begin_module(insitu_spirv_writer *writer)
{
    const bool small = writer->traits->small_storage, exact = writer->traits->float_controls;
    const uint32_t entry = insitu_spirv_id(M);
    writer->glsl = insitu_spirv_id(M);
    declare_interface(writer);
    HEAD(OP_CAPABILITY, CAPABILITY_SHADER);
    HEAD(OP_CAPABILITY, CAPABILITY_INT64);
    HEAD(OP_CAPABILITY, CAPABILITY_PHYSICAL_ADDRESSES);
    if (small) {
        HEAD(OP_CAPABILITY, CAPABILITY_STORAGE_8_BIT);
        HEAD(OP_CAPABILITY, CAPABILITY_STORAGE_16_BIT);
    }
    if (exact) {
        HEAD(OP_CAPABILITY, CAPABILITY_PRESERVE_SPECIALS);
        HEAD(OP_CAPABILITY, CAPABILITY_ROUND_TO_EVEN);
        put_extension(writer, "SPV_KHR_float_controls");
    }
    if (small)
        put_extension(writer, "SPV_KHR_8bit_storage");
    put_extension(writer, "SPV_KHR_physical_storage_buffer");
    put_text(writer, SPIRV_WORDS(OP_EXT_INST_IMPORT, writer->glsl), "GLSL.std.450", NULL, 0);
    HEAD(OP_MEMORY_MODEL, ADDRESSING_PHYSICAL, MODEL_GLSL);
    put_text(writer, SPIRV_WORDS(OP_ENTRY_POINT, EXECUTION_COMPUTE, entry), "main",
             SPIRV_WORDS(writer->group_id, writer->thread_id));
    HEAD(OP_EXECUTION_MODE, entry, MODE_LOCAL_SIZE, writer->kernel->threads, 1, 1);
    if (exact) {
        HEAD(OP_EXECUTION_MODE, entry, MODE_PRESERVE_SPECIALS, 32);
        HEAD(OP_EXECUTION_MODE, entry, MODE_ROUND_TO_EVEN, 32);
    }
    const uint32_t nothing = SPIRV_GLOBAL(M, OP_TYPE_VOID);
    SPIRV_PUT(M, SECTION_VARIABLES, OP_FUNCTION, nothing, entry, 0,
              SPIRV_GLOBAL(M, OP_TYPE_FUNCTION, nothing));
    SPIRV_PUT(M, SECTION_VARIABLES, OP_LABEL, insitu_spirv_id(M));
}

static uint32_t launch_member(insitu_spirv_writer *writer, uint32_t type, uint32_t member)
{
    return SPIRV(M, OP_LOAD, type,
                 element(writer, STORAGE_UNIFORM, type, writer->launch, WORD(member)));
}

static uint32_t index_into(insitu_spirv_writer *writer, uint32_t address, uint32_t index,
                           uint32_t size)
{
    uint32_t wide = SPIRV(M, OP_U_CONVERT, U64, index);
    return SPIRV(M, OP_I_ADD, U64, address,
                 SPIRV(M, OP_I_MUL, U64, wide, insitu_spirv_u64(M, size)));
}

/* Opens a loop over `start`, half of it, and so on down to 1, and returns the present one. */
static uint32_t open_halving(insitu_spirv_writer *writer, uint32_t start, insitu_spirv_loop *loop)
{
    const uint32_t left = new_variable(writer, U32, start);
    *loop = insitu_spirv_open_loop(M);
    const uint32_t step = SPIRV(M, OP_LOAD, U32, left);
    insitu_spirv_test_loop(M, *loop, SPIRV(M, OP_I_NOT_EQUAL, BOOL, step, WORD(0)));
    PUT(OP_STORE, left, SPIRV(M, OP_SHIFT_RIGHT_LOGICAL, U32, step, WORD(1)));
    return step;
}

static uint32_t binding_address(insitu_spirv_writer *writer, uint32_t binding)
{
    const uint32_t pointer = insitu_spirv_pointer(M, STORAGE_UNIFORM, U64);
    return SPIRV(M, OP_LOAD, U64,
                 SPIRV(M, OP_ACCESS_CHAIN, pointer, writer->launch, WORD(LAUNCH_BINDINGS),
                       WORD(binding / 2), WORD(binding % 2)));
}

static uint32_t constant(insitu_spirv_writer *writer, uint32_t index)
{
    return SPIRV(M, OP_LOAD, U32,
                 element(writer, STORAGE_PUSH_CONSTANT, U32, writer->constants, WORD(index)));
}

uint32_t insitu_spirv_item_word(insitu_spirv_writer *writer, int64_t index)
{
    const insitu_pipe_direct *direct = writer->direct;
    if (direct)
        return constant(writer,
                        insitu_pipe_position(direct->words, direct->word_count, (uint32_t)index));
    const int64_t offset = insitu_pipe_words_offset(writer->program) + 4 * index;
    return read_at(writer, U32, 4, advance(writer, writer->record, offset));
}

static void find_item(insitu_spirv_writer *writer)
{
    const uint32_t first_group = launch_member(writer, U32, LAUNCH_FIRST_GROUP);
    const uint32_t group = SPIRV(M, OP_I_ADD, U32, position(writer, writer->group_id), first_group);
    writer->group = group;
    if (writer->direct)
        return;
    const uint32_t item = new_variable(writer, U32, WORD(0));
    const uint32_t first = new_variable(writer, U32, WORD(0));
    insitu_spirv_loop loop;
    const uint32_t step = open_halving(
        writer, constant(writer, offsetof(insitu_pipe_constants, first_step) / 4), &loop);
    const uint32_t tried = SPIRV(M, OP_I_ADD, U32, SPIRV(M, OP_LOAD, U32, item), step);
    const uint32_t start = read_at(
        writer, U32, 4, index_into(writer, binding_address(writer, INSITU_PIPE_STARTS), tried, 4));
    const uint32_t end =
        insitu_spirv_open_if(M, SPIRV(M, OP_U_LESS_THAN_EQUAL, BOOL, start, group));
    PUT(OP_STORE, item, tried);
    PUT(OP_STORE, first, start);
    insitu_spirv_close_if(M, end);
    insitu_spirv_close_loop(M, loop);
    writer->group = SPIRV(M, OP_I_SUB, U32, group, SPIRV(M, OP_LOAD, U32, first));
    const uint32_t records = binding_address(writer, INSITU_PIPE_RECORDS);
    writer->record = index_into(writer, records, SPIRV(M, OP_LOAD, U32, item),
                                insitu_pipe_record_size(writer->program));
}

static uint32_t slot_address(insitu_spirv_writer *writer, uint32_t slot)
{
    const uint32_t pair = SPIRV_GLOBAL(M, OP_TYPE_VECTOR, U64, 2);
    const uint32_t row = SPIRV(M, OP_BIT_FIELD_U_EXTRACT, U32, slot, WORD(1), WORD(2));
    const uint32_t both =
        SPIRV(M, OP_LOAD, pair,
              SPIRV(M, OP_ACCESS_CHAIN, insitu_spirv_pointer(M, STORAGE_UNIFORM, pair),
                    writer->launch, WORD(LAUNCH_INLINE_SLOTS), row));
    const uint32_t address = new_variable(writer, U64,
                                          SPIRV(M, OP_VECTOR_EXTRACT_DYNAMIC, U64, both,
                                                SPIRV(M, OP_BITWISE_AND, U32, slot, WORD(1))));
    const uint32_t end = insitu_spirv_open_if(
        M, SPIRV(M, OP_U_LESS_THAN_EQUAL, BOOL, WORD(INSITU_INLINE_SLOTS), slot));
    const uint32_t table = launch_member(writer, U64, LAUNCH_SLOT_TABLE);
    PUT(OP_STORE, address, read_at(writer, U64, 8, index_into(writer, table, slot, 8)));
    insitu_spirv_close_if(M, end);
    return SPIRV(M, OP_LOAD, U64, address);
}

static uint32_t find_origin(insitu_spirv_writer *writer, uint32_t buffer)
{
    const uint32_t storage = storage_of(writer, buffer),
                   size = writer->program->buffers[buffer].size;
    if (storage != STORAGE_PHYSICAL)
        return insitu_spirv_variable(
            M, storage, SPIRV_GLOBAL(M, OP_TYPE_ARRAY, U32, WORD(size ? (size + 3) / 4 : 1)));
    if (writer->direct)
        return binding_address(writer, insitu_pipe_position(writer->direct->buffers,
                                                            writer->direct->buffer_count, buffer));
    const uint32_t origin = advance(writer, writer->record, buffer * sizeof(insitu_pipe_origin));
    const uint32_t offset = read_at(writer, U64, 16, origin);
    const uint32_t slot =
        read_at(writer, U32, 8, advance(writer, origin, offsetof(insitu_pipe_origin, slot)));
    return SPIRV(M, OP_I_ADD, U64, slot_address(writer, slot), offset);
}

/* Once lavapipe's budget of iterations is spent, every loop ends after one. */
static void report_cut_loops(insitu_spirv_writer *writer)
{
    const uint32_t turns = new_variable(writer, U32, WORD(0));
    insitu_spirv_loop loop;
    open_halving(writer, launch_member(writer, U32, LAUNCH_TWO), &loop);
    PUT(OP_STORE, turns, SPIRV(M, OP_I_ADD, U32, SPIRV(M, OP_LOAD, U32, turns), WORD(1)));
    insitu_spirv_close_loop(M, loop);
    const uint32_t end = insitu_spirv_open_if(
        M, SPIRV(M, OP_I_NOT_EQUAL, BOOL, SPIRV(M, OP_LOAD, U32, turns), WORD(2)));
    const uint32_t fault = pointer_to(writer, U32, launch_member(writer, U64, LAUNCH_FAULT));
    PUT(OP_STORE, fault, launch_member(writer, U32, LAUNCH_STEP), ACCESS_ALIGNED, 4);
    insitu_spirv_close_if(M, end);
}

void insitu_spirv_begin_kernel(insitu_spirv_writer *writer)
{
    begin_module(writer);
    find_item(writer);
    for (uint32_t i = 0; i < writer->program->buffer_count; i++)
        if (writer->kernel->access[i])
            writer->origins[i] = find_origin(writer, i);
}

void insitu_spirv_end_kernel(insitu_spirv_writer *writer)
{
    if (writer->traits->loop_limit != 0)
        report_cut_loops(writer);
    PUT(OP_RETURN);
    PUT(OP_FUNCTION_END);
}
