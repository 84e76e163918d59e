#include "pipeline/vulkan/module.h"

#include <stdlib.h>
#include <string.h>

#define MAGIC 0x07230203
#define VERSION_1_3 0x00010300
#define MOST_WORDS 16

void insitu_spirv_init(insitu_spirv *module)
{
    *module = (insitu_spirv){0};
    module->u32 = SPIRV_GLOBAL(module, OP_TYPE_INT, 32, 0);
    module->u64 = SPIRV_GLOBAL(module, OP_TYPE_INT, 64, 0);
    module->f32 = SPIRV_GLOBAL(module, OP_TYPE_FLOAT, 32);
    module->boolean = SPIRV_GLOBAL(module, OP_TYPE_BOOL);
}

void insitu_spirv_finish(insitu_spirv *module, insitu_code *out)
{
    const uint32_t header[] = {MAGIC, VERSION_1_3, 0, module->last_id + 1, 0};
    insitu_code_append(out, header, sizeof header);
    for (insitu_code *each = module->sections; each < module->sections + SECTION_COUNT; each++) {
        out->failed = out->failed || each->failed;
        insitu_code_append(out, each->bytes.items, each->bytes.count);
        free(each->bytes.items);
    }
    free(module->globals.items);
}

void insitu_spirv_put(insitu_spirv *module, insitu_spirv_section section, const uint32_t *words,
                      size_t count)
{
    const uint32_t first = (uint32_t)count << 16 | words[0];
    insitu_code_append(&module->sections[section], &first, sizeof first);
    insitu_code_append(&module->sections[section], words + 1, (count - 1) * sizeof *words);
}

/* Puts a new id at `position` among the words. */
static uint32_t define(insitu_spirv *module, insitu_spirv_section section, size_t position,
                       const uint32_t *words, size_t count)
{
    uint32_t all[MOST_WORDS];
    memcpy(all, words, position * sizeof *words);
    all[position] = insitu_spirv_id(module);
    memcpy(all + position + 1, words + position, (count - position) * sizeof *words);
    insitu_spirv_put(module, section, all, count + 1);
    return all[position];
}

uint32_t insitu_spirv_compute(insitu_spirv *module, const uint32_t *words, size_t count)
{
    return define(module, SECTION_BODY, 2, words, count);
}

uint32_t insitu_spirv_global_id(insitu_spirv *module, const uint32_t *words, size_t count)
{
    insitu_spirv_global wanted = {0};
    memcpy(wanted.words, words, count * sizeof *words);
    for (size_t i = 0; i < module->globals.count; i++)
        if (memcmp(module->globals.items[i].words, wanted.words, sizeof wanted.words) == 0)
            return module->globals.items[i].id;
    wanted.id = define(module, SECTION_GLOBALS, words[0] >= OP_CONSTANT_TRUE ? 2 : 1, words, count);
    if (INSITU_RESERVE(module->globals, 1))
        module->globals.items[module->globals.count++] = wanted;
    else
        module->sections[SECTION_GLOBALS].failed = true;
    return wanted.id;
}

uint32_t insitu_spirv_u32(insitu_spirv *module, uint32_t value)
{
    return SPIRV_GLOBAL(module, OP_CONSTANT, module->u32, value);
}

uint32_t insitu_spirv_u64(insitu_spirv *module, uint64_t value)
{
    return SPIRV_GLOBAL(module, OP_CONSTANT, module->u64, (uint32_t)value, (uint32_t)(value >> 32));
}

uint32_t insitu_spirv_pointer(insitu_spirv *module, uint32_t storage, uint32_t type)
{
    return SPIRV_GLOBAL(module, OP_TYPE_POINTER, storage, type);
}

uint32_t insitu_spirv_variable(insitu_spirv *module, uint32_t storage, uint32_t type)
{
    const uint32_t pointer = insitu_spirv_pointer(module, storage, type);
    return define(module, storage == STORAGE_FUNCTION ? SECTION_VARIABLES : SECTION_GLOBALS, 2,
                  SPIRV_WORDS(OP_VARIABLE, pointer, storage));
}

static void enter(insitu_spirv *module, uint32_t label)
{
    SPIRV_PUT(module, SECTION_BODY, OP_BRANCH, label);
    SPIRV_PUT(module, SECTION_BODY, OP_LABEL, label);
}

static void enter_if(insitu_spirv *module, uint32_t condition, uint32_t otherwise)
{
    const uint32_t body = insitu_spirv_id(module);
    SPIRV_PUT(module, SECTION_BODY, OP_BRANCH_CONDITIONAL, condition, body, otherwise);
    SPIRV_PUT(module, SECTION_BODY, OP_LABEL, body);
}

uint32_t insitu_spirv_open_if(insitu_spirv *module, uint32_t condition)
{
    const uint32_t end = insitu_spirv_id(module);
    SPIRV_PUT(module, SECTION_BODY, OP_SELECTION_MERGE, end, 0);
    enter_if(module, condition, end);
    return end;
}

void insitu_spirv_close_if(insitu_spirv *module, uint32_t label)
{
    enter(module, label);
}

insitu_spirv_loop insitu_spirv_open_loop(insitu_spirv *module)
{
    const insitu_spirv_loop loop = {module->last_id + 1, module->last_id + 2, module->last_id + 3};
    module->last_id += 3;
    enter(module, loop.head);
    SPIRV_PUT(module, SECTION_BODY, OP_LOOP_MERGE, loop.end, loop.next, 0);
    enter(module, insitu_spirv_id(module));
    return loop;
}

void insitu_spirv_test_loop(insitu_spirv *module, insitu_spirv_loop loop, uint32_t condition)
{
    enter_if(module, condition, loop.end);
}

void insitu_spirv_close_loop(insitu_spirv *module, insitu_spirv_loop loop)
{
    enter(module, loop.next);
    SPIRV_PUT(module, SECTION_BODY, OP_BRANCH, loop.head);
    SPIRV_PUT(module, SECTION_BODY, OP_LABEL, loop.end);
}
