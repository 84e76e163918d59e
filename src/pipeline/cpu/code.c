#include "pipeline/cpu/code.h"

#include "os/cache.h"
#include "os/os.h"
#include "os/program.h"
#include "pipeline/compiler.h"
#include "pipeline/cpu/c.h"
#include "pipeline/cpu/interpret.h"

#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static const char cache_kind[] = "pipeline-cpu";

struct insitu_pipe_cpu_code {
    atomic_uint references;
    insitu_program *program;
    void *library;
    uint64_t interpreter_memory;
    struct {
        insitu_pipe_cpu_fn native;
        insitu_interpreter *interpreter;
    } kernels[];
};

insitu_pipe_cpu_code *insitu_pipe_cpu_retain(insitu_pipe_cpu_code *code)
{
    code->references++;
    return code;
}

static void destroy(insitu_pipe_cpu_code *code)
{
    for (uint32_t i = 0; i < code->program->kernel_count; i++)
        free(code->kernels[i].interpreter);
    insitu_library_unload(code->library);
    insitu_program_free(code->program);
    free(code);
}

void insitu_pipe_cpu_release(void *owner)
{
    insitu_pipe_cpu_code *code = owner;
    if (code && --code->references == 0)
        destroy(code);
}

insitu_status insitu_pipe_cpu_create(insitu_program *program, insitu_pipe_cpu_code **code)
{
    insitu_pipe_cpu_code *made =
        calloc(1, sizeof *made + program->kernel_count * sizeof *made->kernels);
    if (!made) {
        insitu_program_free(program);
        return INSITU_OUT_OF_MEMORY();
    }
    made->references = 1;
    made->program = program;
    for (uint32_t i = 0; i < program->kernel_count; i++) {
        if (program->kernels[i].threads != 0)
            continue;
        made->kernels[i].interpreter = insitu_interpreter_create(&program->kernels[i]);
        if (!made->kernels[i].interpreter) {
            destroy(made);
            return INSITU_OUT_OF_MEMORY();
        }
        uint64_t memory = insitu_interpreter_memory(made->kernels[i].interpreter);
        if (memory > made->interpreter_memory)
            made->interpreter_memory = memory;
    }
    *code = made;
    return INSITU_OK;
}

/* The lowered form is optimised already, so -O1 loses nothing and takes half the time. */
static void list_arguments(const char **list, const char *compiler, insitu_cpu_level level)
{
    static const char *const always[] = {"-std=gnu11",
                                         "-O1",
                                         "-w",
                                         "-pipe",
                                         "-fPIC",
                                         "-shared",
                                         "-nostdlib",
                                         "-fwrapv",
                                         "-ffp-contract=off",
                                         "-fno-strict-aliasing",
                                         "-fno-math-errno",
                                         "-fno-stack-protector",
                                         "-fno-asynchronous-unwind-tables",
                                         "-x",
                                         "c",
                                         "-",
                                         "-o",
                                         insitu_program_output,
                                         NULL};
    static const char *const avx2[] = {"-mavx2", "-mbmi2", NULL};
    static const char *const avx512[] = {"-mavx512bw",   "-mavx512dq", "-mavx512vl",
                                         "-mavx512vbmi", "-mbmi2",     NULL};
    *list++ = compiler;
    for (const char *const *each = level == INSITU_CPU_AVX2     ? avx2
                                   : level == INSITU_CPU_AVX512 ? avx512
                                                                : NULL;
         each && *each; each++)
        *list++ = *each;
    memcpy(list, always, sizeof always);
}

static insitu_status load(insitu_pipe_cpu_code *code, const bool *wanted, const void *image,
                          size_t size)
{
    void *library;
    INSITU_TRY(insitu_library_load(image, size, &library));
    bool complete = true;
    for (uint32_t i = 0; i < code->program->kernel_count; i++) {
        void *entry = insitu_library_symbol(library, insitu_snippet_of("kernel_%u", i).text);
        memcpy(&code->kernels[i].native, &entry, sizeof entry);
        complete = complete && (entry || !wanted[i]);
    }
    if (complete) {
        code->library = library;
        return INSITU_OK;
    }
    for (uint32_t i = 0; i < code->program->kernel_count; i++)
        code->kernels[i].native = NULL;
    insitu_library_unload(library);
    return INSITU_FAIL(INSITU_E_IO, "the compiled code lacks a kernel");
}

/* The key is the source, and then the command. */
static insitu_status build_with(insitu_pipe_cpu_code *code, const bool *wanted,
                                const char *const *arguments, insitu_code *key, bool *cached)
{
    const size_t source_size = key->bytes.count;
    for (const char *const *each = arguments; *each; each++)
        insitu_code_append(key, *each, strlen(*each) + 1);
#if defined(__x86_64__)
    insitu_code_print(key, "x86-64"); /* home folders can be shared between machines */
#endif
    if (key->failed)
        return INSITU_OUT_OF_MEMORY();
    void *image = NULL;
    size_t size = 0;
    *cached =
        insitu_disk_cache_read(cache_kind, key->bytes.items, key->bytes.count, &image, &size) &&
        load(code, wanted, image, size) == INSITU_OK;
    free(image);
    if (*cached)
        return INSITU_OK;
    INSITU_TRY(insitu_program_run(arguments, key->bytes.items, source_size, &image, &size));
    insitu_status status = load(code, wanted, image, size);
    if (status == INSITU_OK)
        insitu_disk_cache_write(cache_kind, key->bytes.items, key->bytes.count, image, size);
    free(image);
    return status;
}

static bool find_usual_compiler(char path[PATH_MAX])
{
    return insitu_program_find("cc", path, PATH_MAX) ||
           insitu_program_find("gcc", path, PATH_MAX) ||
           insitu_program_find("clang", path, PATH_MAX);
}

insitu_status insitu_pipe_cpu_compile(insitu_pipe_cpu_code *code, const bool *wanted,
                                      insitu_cpu_level level, insitu_pipe_build *build)
{
    *build = (insitu_pipe_build){0};
    const char *named = secure_getenv("INSITU_CC");
    named = named && named[0] ? named : NULL;
    char compiler[PATH_MAX];
    if (named ? strcmp(named, "none") == 0 : !find_usual_compiler(compiler)) {
        insitu_log(INSITU_LOG_INFO, "pipeline: no C compiler, so the interpreter runs");
        return INSITU_OK;
    }
    if (named && !insitu_program_find(named, compiler, sizeof compiler))
        return INSITU_FAIL(INSITU_E_IO, "INSITU_CC is '%s', which is not a program", named);

    const char *arguments[32];
    list_arguments(arguments, compiler, level);
    insitu_code source = {0};
    insitu_pipe_emit_c(&source, code->program, wanted, level);
    insitu_status status = build_with(code, wanted, arguments, &source, &build->cached);
    free(source.bytes.items);
    build->native = status == INSITU_OK;
    if (named || status != INSITU_E_IO)
        return status;
    insitu_log(INSITU_LOG_WARNING, "pipeline: the interpreter runs, because %s",
               insitu_error_message());
    return INSITU_OK;
}

static uint64_t pointers_size(const insitu_program *program)
{
    return insitu_pipe_whole_lines(program->buffer_count * sizeof(char *));
}

uint64_t insitu_pipe_cpu_reserved(const insitu_pipe_cpu_code *code)
{
    return pointers_size(code->program) + insitu_pipe_whole_lines(code->interpreter_memory);
}

/* Sets how this thread's floats round and flush, and returns how they did. */
#if defined(__x86_64__)
#define PIPELINE_FLOAT_MODE 0x9FC0 /* to nearest, no traps, and no denormals in or out */
static uint64_t exchange_float_mode(uint64_t mode)
{
    const uint64_t before = __builtin_ia32_stmxcsr();
    __builtin_ia32_ldmxcsr((unsigned)mode);
    return before;
}
#elif defined(__aarch64__)
#define PIPELINE_FLOAT_MODE 0 /* to nearest, no traps; the lowered code flushes */
static uint64_t exchange_float_mode(uint64_t mode)
{
    uint64_t before;
    __asm__ volatile("mrs %0, fpcr\n\tmsr fpcr, %1" : "=&r"(before) : "r"(mode) : "memory");
    return before;
}
#else
#define PIPELINE_FLOAT_MODE 0
static uint64_t exchange_float_mode(uint64_t mode)
{
    return mode;
}
#endif

void insitu_pipe_cpu_run(const insitu_kernel_args *args, uint32_t group, uint32_t worker)
{
    insitu_pipe_constants constants;
    memcpy(&constants, args->constants, sizeof constants);
    const insitu_pipe_cpu_code *code = constants.code;
    const insitu_program *program = code->program;
    const uint32_t *starts = args->binding[INSITU_PIPE_STARTS];
    size_t item = 0;
    for (uint32_t step = constants.first_step; step != 0; step /= 2)
        item += starts[item + step] <= group ? step : 0;

    const insitu_pipe_origin *origins =
        (const void *)((const char *)args->binding[INSITU_PIPE_RECORDS] +
                       item * insitu_pipe_record_size(program));
    const uint32_t *words = (const void *)(origins + program->buffer_count);
    char *memory = (char *)args->binding[INSITU_PIPE_WORKERS] + worker * constants.worker_size;
    char **buffers = (void *)memory;
    for (uint32_t i = 0; i < program->buffer_count; i++) {
        if (!program->kernels[constants.kernel].access[i])
            continue;
        const bool is_local = program->buffers[i].space == INSITU_IR_LOCAL;
        char *start = is_local ? memory : INSITU_SLOT(args, origins[i].slot);
        buffers[i] = start + origins[i].offset;
    }

    const int32_t own_group = (int32_t)(group - starts[item]);
    const uint64_t callers_mode = exchange_float_mode(PIPELINE_FLOAT_MODE);
    if (code->kernels[constants.kernel].native)
        code->kernels[constants.kernel].native(words, buffers, own_group);
    else
        insitu_interpreter_run(code->kernels[constants.kernel].interpreter, words, buffers,
                               own_group, memory + pointers_size(program));
    exchange_float_mode(callers_mode);
}
