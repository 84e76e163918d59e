#include "backend/vulkan/spirv.h"

#include "runtime/error.h"

#include <stdlib.h>
#include <string.h>

#define MAGIC 0x07230203U
#define HEADER_WORDS 5
#define LARGEST_BOUND 0x3FFFFFU
#define LARGEST_SIZE (UINT64_C(1) << 31)

enum {
    OP_ENTRY_POINT = 15,
    OP_EXECUTION_MODE = 16,
    OP_CAPABILITY = 17,
    OP_TYPE_BOOL = 20,
    OP_TYPE_INT = 21,
    OP_TYPE_FLOAT = 22,
    OP_TYPE_VECTOR = 23,
    OP_TYPE_MATRIX = 24,
    OP_TYPE_ARRAY = 28,
    OP_TYPE_STRUCT = 30,
    OP_TYPE_POINTER = 32,
    OP_TYPE_FORWARD_POINTER = 39,
    OP_CONSTANT_TRUE = 41,
    OP_CONSTANT = 43,
    OP_CONSTANT_COMPOSITE = 44,
    OP_SPEC_TRUE = 48,
    OP_SPEC_FALSE = 49,
    OP_SPEC_CONSTANT = 50,
    OP_SPEC_COMPOSITE = 51,
    OP_SPEC_OP = 52,
    OP_FUNCTION_CALL = 57,
    OP_VARIABLE = 59,
    OP_LOAD = 61,
    OP_STORE = 62,
    OP_COPY_MEMORY = 63,
    OP_ACCESS_CHAIN = 65,
    OP_IN_BOUNDS_CHAIN = 66,
    OP_POINTER_CHAIN = 67,
    OP_ARRAY_LENGTH = 68,
    OP_DECORATE = 71,
    OP_MEMBER_DECORATE = 72,
    OP_COMPOSITE_EXTRACT = 81,
    OP_COPY_OBJECT = 83,
    OP_ADD = 128,
    OP_SUBTRACT = 130,
    OP_MULTIPLY = 132,
    OP_UNSIGNED_DIVIDE = 134,
    OP_SIGNED_DIVIDE = 135,
    OP_SELECT = 169,
    OP_SHIFT_RIGHT = 194,
    OP_SHIFT_LEFT = 196,
    OP_ATOMIC_LOAD = 227,
    OP_ATOMIC_STORE = 228,
    OP_ATOMIC_XOR = 242,
    OP_PHI = 245,
    OP_EXECUTION_MODE_ID = 331,
};

enum {
    MODEL_COMPUTE = 5,
    MODE_LOCAL_SIZE = 17,
    MODE_LOCAL_SIZE_ID = 38,
    BUILT_IN_GROUP_SIZE = 25
};

enum {
    DECORATION_SPEC_ID = 1,
    DECORATION_BUFFER_BLOCK = 3,
    DECORATION_ARRAY_STRIDE = 6,
    DECORATION_BUILT_IN = 11,
    DECORATION_BINDING = 33,
    DECORATION_SET = 34,
    DECORATION_OFFSET = 35,
};

enum {
    CLASS_OPAQUE = 0,
    CLASS_UNIFORM = 2,
    CLASS_WORKGROUP = 4,
    CLASS_PUSH_CONSTANT = 9,
    CLASS_STORAGE = 12
};

typedef struct instruction {
    const uint32_t *words;
    uint32_t length;
} instruction;

/* What is known of one id. */
typedef struct entity {
    instruction definition;
    uint64_t size;  /* a type's */
    uint32_t value; /* a constant's; zero if we cannot work it out */
    uint32_t root;  /* the variable that a pointer leads into */
    uint32_t set;
    uint32_t binding;
    uint32_t stride;
    uint32_t spec_id;
    uint32_t last_member; /* of a struct: the one that lies furthest on */
    uint32_t last_offset;
    bool has_offsets;
    bool has_spec_id;
    bool is_buffer_block;
    bool is_used;
    bool is_written;
} entity;

typedef struct reader {
    entity *entities; /* number 0 stands for every id that is out of range */
    uint32_t bound;
    const insitu_kernel_params *params;
    uint32_t subgroup_size;
    insitu_spirv_interface *interface;
    uint32_t entry_count;
    uint32_t entry;
    bool entry_is_named;
    instruction size_mode;
    uint32_t size_constant;
    bool specialized[INSITU_SPIRV_SUBGROUP_SIZE];
} reader;

static uint32_t operand(instruction op, uint64_t index)
{
    return index < op.length ? op.words[index] : 0;
}

static uint32_t opcode(instruction op)
{
    return operand(op, 0) & 0xFFFF;
}

static entity *entity_at(const reader *r, instruction op, uint64_t index)
{
    uint32_t id = operand(op, index);
    return &r->entities[id < r->bound ? id : 0];
}

insitu_status insitu_spirv_measure(const uint32_t *words, size_t count, size_t *length)
{
    if (count < HEADER_WORDS || words[0] != MAGIC)
        return INSITU_FAIL(INSITU_E_ARGUMENT,
                           "its code is not SPIR-V; compile GLSL with glslangValidator -V");
    size_t at = HEADER_WORDS;
    while (at < count && words[at] != MAGIC) {
        size_t step = words[at] >> 16;
        if (step == 0 || step > count - at)
            return INSITU_FAIL(INSITU_E_ARGUMENT, "its SPIR-V is damaged or cut short at word %zu",
                               at);
        at += step;
    }
    *length = at;
    return INSITU_OK;
}

static void read_entry(reader *r, instruction op)
{
    if (operand(op, 1) != MODEL_COMPUTE || op.length < 4 ||
        !memchr(op.words + 3, 0, (op.length - 3) * sizeof(uint32_t)))
        return;
    r->entry_count++;
    if (r->entry_is_named)
        return;
    r->interface->entry = (const char *)(op.words + 3);
    r->entry = operand(op, 2);
    r->entry_is_named = strcmp(r->interface->entry, r->params->name) == 0;
}

static void read_decoration(reader *r, instruction op)
{
    entity *target = entity_at(r, op, 1);
    uint32_t value = operand(op, 3);
    switch (operand(op, 2)) {
    case DECORATION_SPEC_ID:
        target->has_spec_id = true;
        target->spec_id = value;
        break;
    case DECORATION_BUFFER_BLOCK:
        target->is_buffer_block = true;
        break;
    case DECORATION_ARRAY_STRIDE:
        target->stride = value;
        break;
    case DECORATION_BUILT_IN:
        if (value == BUILT_IN_GROUP_SIZE && operand(op, 1) < r->bound)
            r->size_constant = operand(op, 1);
        break;
    case DECORATION_BINDING:
        target->binding = value;
        break;
    case DECORATION_SET:
        target->set = value;
        break;
    default:
        break;
    }
}

static void read_member_decoration(reader *r, instruction op)
{
    entity *type = entity_at(r, op, 1);
    if (operand(op, 3) != DECORATION_OFFSET || operand(op, 4) < type->last_offset)
        return;
    type->has_offsets = true;
    type->last_member = operand(op, 2);
    type->last_offset = operand(op, 4);
}

/* The least that the type can take: padding at its end is not counted, nor is an open array. */
static uint64_t size_of_type(const reader *r, instruction op, const entity *type)
{
    uint64_t part = entity_at(r, op, 2)->size;
    uint64_t size = 0;
    switch (opcode(op)) {
    case OP_TYPE_BOOL:
        return 4;
    case OP_TYPE_INT:
    case OP_TYPE_FLOAT:
        return operand(op, 2) / 8;
    case OP_TYPE_VECTOR:
    case OP_TYPE_MATRIX:
        return part * operand(op, 3);
    case OP_TYPE_ARRAY: {
        uint64_t length = entity_at(r, op, 3)->value;
        return length ? (length - 1) * (type->stride ? type->stride : part) + part : 0;
    }
    case OP_TYPE_STRUCT:
        if (type->has_offsets)
            return type->last_offset + entity_at(r, op, 2 + (uint64_t)type->last_member)->size;
        for (uint32_t i = 2; i < op.length; i++)
            size += entity_at(r, op, i)->size;
        return size;
    case OP_TYPE_POINTER:
    case OP_TYPE_FORWARD_POINTER:
        return 8;
    default:
        return 0;
    }
}

static uint32_t evaluate(const reader *r, instruction op)
{
    const entity *first = entity_at(r, op, 4);
    uint32_t a = first->value;
    uint32_t b = entity_at(r, op, 5)->value;
    switch (operand(op, 3)) {
    case OP_ADD:
        return a + b;
    case OP_SUBTRACT:
        return a - b;
    case OP_MULTIPLY:
        return a * b;
    case OP_UNSIGNED_DIVIDE:
    case OP_SIGNED_DIVIDE:
        return b ? a / b : 0;
    case OP_SHIFT_RIGHT:
        return a >> b % 32;
    case OP_SHIFT_LEFT:
        return a << b % 32;
    case OP_COMPOSITE_EXTRACT:
        return entity_at(r, first->definition, 3 + (uint64_t)operand(op, 5))->value;
    default:
        return 0;
    }
}

static insitu_status read_constant(reader *r, instruction op)
{
    entity *constant = entity_at(r, op, 2);
    uint32_t code = opcode(op);
    constant->definition = op;
    constant->value = code == OP_SPEC_OP                                ? evaluate(r, op)
                      : code == OP_CONSTANT || code == OP_SPEC_CONSTANT ? operand(op, 3)
                                                                        : 0;
    if (!constant->has_spec_id)
        return INSITU_OK;
    if (constant->spec_id == INSITU_SPIRV_SUBGROUP_SIZE) {
        r->interface->has_subgroup_size = true;
        constant->value = r->subgroup_size;
    } else if (constant->spec_id < r->params->specialization_count) {
        uint64_t size = entity_at(r, op, 1)->size;
        if (size != sizeof(uint32_t))
            return INSITU_FAIL(INSITU_E_ARGUMENT,
                               "specialisation constant %" PRIu32 " has %" PRIu64
                               " bytes, and only those of 4 can be set",
                               constant->spec_id, size);
        constant->value = r->params->specialization[constant->spec_id];
        r->specialized[constant->spec_id] = true;
    }
    return INSITU_OK;
}

static void note_access(const reader *r, instruction op, uint32_t index, bool writes)
{
    entity *variable = &r->entities[entity_at(r, op, index)->root];
    variable->is_used = true;
    variable->is_written |= writes;
}

/* Follows pointers from the variables to what reads and writes through them. */
static void read_code(const reader *r, instruction op)
{
    uint32_t code = opcode(op);
    if ((code >= OP_ACCESS_CHAIN && code <= OP_POINTER_CHAIN) || code == OP_COPY_OBJECT) {
        entity_at(r, op, 2)->root = entity_at(r, op, 3)->root;
        note_access(r, op, 3, false);
    } else if (code == OP_STORE || code == OP_ATOMIC_STORE) {
        note_access(r, op, 1, true);
    } else if (code == OP_COPY_MEMORY) {
        note_access(r, op, 1, true);
        note_access(r, op, 2, false);
    } else if (code == OP_LOAD || code == OP_ARRAY_LENGTH ||
               (code >= OP_ATOMIC_LOAD && code <= OP_ATOMIC_XOR)) {
        note_access(r, op, 3, code > OP_ATOMIC_LOAD);
    } else if (code == OP_FUNCTION_CALL || code == OP_SELECT || code == OP_PHI) {
        for (uint32_t i = 3; i < op.length; i++)
            note_access(r, op, i, false);
    }
}

static insitu_status read_instruction(reader *r, instruction op)
{
    uint32_t code = opcode(op);
    insitu_spirv_interface *interface = r->interface;
    if (code == OP_CAPABILITY) {
        if (interface->capability_count == INSITU_SPIRV_MOST_CAPABILITIES)
            return INSITU_FAIL(INSITU_E_LIMIT, "its SPIR-V declares more than %d capabilities",
                               INSITU_SPIRV_MOST_CAPABILITIES);
        interface->capabilities[interface->capability_count++] = operand(op, 1);
    } else if (code == OP_ENTRY_POINT) {
        read_entry(r, op);
    } else if (code == OP_EXECUTION_MODE || code == OP_EXECUTION_MODE_ID) {
        if (operand(op, 1) == r->entry &&
            (operand(op, 2) == MODE_LOCAL_SIZE || operand(op, 2) == MODE_LOCAL_SIZE_ID))
            r->size_mode = op;
    } else if (code == OP_DECORATE) {
        read_decoration(r, op);
    } else if (code == OP_MEMBER_DECORATE) {
        read_member_decoration(r, op);
    } else if (code >= OP_TYPE_BOOL && code <= OP_TYPE_FORWARD_POINTER) {
        entity *type = entity_at(r, op, 1);
        uint64_t size = size_of_type(r, op, type);
        type->size = size < LARGEST_SIZE ? size : LARGEST_SIZE;
        type->definition = op;
    } else if (code >= OP_CONSTANT_TRUE && code <= OP_SPEC_OP) {
        return read_constant(r, op);
    } else if (code == OP_VARIABLE) {
        entity *variable = entity_at(r, op, 2);
        variable->definition = op;
        variable->root = (uint32_t)(variable - r->entities);
    } else {
        read_code(r, op);
    }
    return INSITU_OK;
}

static insitu_status add_descriptor(insitu_spirv_interface *interface, const entity *variable,
                                    const entity *type)
{
    uint32_t class = operand(variable->definition, 3);
    bool is_buffer = class != CLASS_OPAQUE && opcode(type->definition) == OP_TYPE_STRUCT;
    bool is_uniform = class == CLASS_UNIFORM && !type->is_buffer_block;
    if (is_buffer && is_uniform && variable->set == 1 && variable->binding == 0) {
        interface->has_launch_block = true;
        return INSITU_OK;
    }
    bool has_place = variable->set == 0 && variable->binding < INSITU_MAX_BINDINGS;
    if (has_place)
        interface->bindings[variable->binding].is_declared = true;
    if (!variable->is_used)
        return INSITU_OK;
    if (!has_place)
        return INSITU_FAIL(INSITU_E_UNSUPPORTED,
                           "it uses binding %" PRIu32 " of set %" PRIu32
                           ", and a launch fills bindings 0..%d of set 0",
                           variable->binding, variable->set, INSITU_MAX_BINDINGS - 1);
    if (!is_buffer)
        return INSITU_FAIL(INSITU_E_UNSUPPORTED,
                           "its binding %" PRIu32
                           " is an image, a sampler or an array, and a launch binds single buffers",
                           variable->binding);
    insitu_spirv_binding *binding = &interface->bindings[variable->binding];
    if (binding->is_used && binding->is_uniform != is_uniform)
        return INSITU_FAIL(INSITU_E_UNSUPPORTED,
                           "its binding %" PRIu32 " is both a uniform and a storage buffer",
                           variable->binding);
    binding->is_used = true;
    binding->is_uniform = is_uniform;
    binding->is_written |= variable->is_written;
    binding->least_size = type->size > binding->least_size ? type->size : binding->least_size;
    return INSITU_OK;
}

static insitu_status add_variable(const reader *r, const entity *variable)
{
    insitu_spirv_interface *interface = r->interface;
    const entity *type = entity_at(r, entity_at(r, variable->definition, 1)->definition, 3);
    switch (operand(variable->definition, 3)) {
    case CLASS_WORKGROUP:
        interface->shared_bytes += variable->is_used ? type->size : 0;
        return INSITU_OK;
    case CLASS_PUSH_CONSTANT:
        if (type->size > interface->constant_bytes)
            interface->constant_bytes = type->size;
        return INSITU_OK;
    case CLASS_OPAQUE:
    case CLASS_UNIFORM:
    case CLASS_STORAGE:
        return add_descriptor(interface, variable, type);
    default:
        return INSITU_OK;
    }
}

static insitu_status read_module(reader *r, const uint32_t *words, size_t count)
{
    for (size_t at = HEADER_WORDS; at < count; at += words[at] >> 16)
        INSITU_TRY(read_instruction(r, (instruction){words + at, words[at] >> 16}));
    if (r->entry_count == 0)
        return INSITU_FAIL(INSITU_E_ARGUMENT, "its SPIR-V has no compute entry");
    if (r->entry_count > 1 && !r->entry_is_named)
        return INSITU_FAIL(INSITU_E_ARGUMENT,
                           "its SPIR-V has several entries, and none of that name");
    for (uint32_t id = 1; id < r->bound; id++)
        if (opcode(r->entities[id].definition) == OP_VARIABLE)
            INSITU_TRY(add_variable(r, &r->entities[id]));
    for (uint32_t axis = 0; axis < 3; axis++) {
        instruction sizes =
            r->size_constant ? r->entities[r->size_constant].definition : r->size_mode;
        r->interface->group_size[axis] = opcode(sizes) == OP_EXECUTION_MODE
                                             ? operand(sizes, 3 + axis)
                                             : entity_at(r, sizes, 3 + axis)->value;
    }
    /* Ids may have gaps, and a generated or built-in kernel need not use all that it is given. */
    uint32_t given = r->params->specialization_count;
    if (given != 0 && !r->specialized[given - 1] && !r->interface->has_launch_block)
        return INSITU_FAIL(INSITU_E_ARGUMENT,
                           "specialization_count is %" PRIu32
                           ", and the shader has no constant_id %" PRIu32,
                           given, given - 1);
    return INSITU_OK;
}

insitu_status insitu_spirv_reflect(const uint32_t *words, size_t count,
                                   const insitu_kernel_params *params, uint32_t subgroup_size,
                                   insitu_spirv_interface *interface)
{
    *interface = (insitu_spirv_interface){.version = words[1]};
    if (params->specialization_count > INSITU_SPIRV_SUBGROUP_SIZE)
        return INSITU_FAIL(INSITU_E_LIMIT,
                           "specialization_count is %" PRIu32 ", past the limit of %d",
                           params->specialization_count, INSITU_SPIRV_SUBGROUP_SIZE);
    reader r = {.bound = words[3],
                .params = params,
                .subgroup_size = subgroup_size,
                .interface = interface};
    if (r.bound == 0 || r.bound > LARGEST_BOUND)
        return INSITU_FAIL(INSITU_E_ARGUMENT, "its SPIR-V is damaged: the bound on ids is %" PRIu32,
                           r.bound);
    r.entities = calloc(r.bound, sizeof *r.entities);
    if (!r.entities)
        return INSITU_OUT_OF_MEMORY();
    insitu_status status = read_module(&r, words, count);
    free(r.entities);
    return status;
}
