#include "fixture.h"
#include "runtime/backend.h"

#include <stdatomic.h>

#if TEST_HAVE_CUDA
extern const unsigned char test_kernel_code[];
extern const size_t test_kernel_code_size;
#endif

#if TEST_HAVE_VULKAN
TEST_CODE(test_add_code);
TEST_CODE(test_echo_code);
TEST_CODE(test_weigh_slots_code);
#endif

static void add(const insitu_kernel_args *args, uint32_t group, uint32_t worker)
{
    (void)worker;
    uint32_t *to = args->binding[0];
    const uint32_t *from = args->binding[1];
    for (uint32_t i = group * GROUP_SIZE; i < (group + 1) * GROUP_SIZE && i < args->constants[1];
         i++)
        to[i] = from[i] + args->constants[0];
}

static void gate(const insitu_kernel_args *args, uint32_t group, uint32_t worker)
{
    (void)group;
    (void)worker;
    _Atomic uint32_t *flags = args->binding[0];
    uint64_t start = now_ns();
    while (!flags[GATE_OPEN] && !flags[GATE_TIMED_OUT]) {
        sleep_ns(MILLISECOND / 10);
        if (now_ns() - start > GATE_LIMIT_NS)
            flags[GATE_TIMED_OUT] = 1;
    }
}

static void weigh_slots(const insitu_kernel_args *args, uint32_t group, uint32_t worker)
{
    (void)group;
    (void)worker;
    uint32_t sum = 0;
    for (uint32_t i = 0; i < args->constants[0]; i++)
        sum += (i + 1) * *(const uint32_t *)INSITU_SLOT(args, i);
    *(uint32_t *)args->binding[0] = sum;
}

static void echo(const insitu_kernel_args *args, uint32_t group, uint32_t worker)
{
    (void)worker;
    if (group == 0)
        *(insitu_kernel_args *)args->binding[0] = *args;
}

static void reverse(const insitu_kernel_args *args, uint32_t group, uint32_t worker)
{
    (void)group;
    (void)worker;
    uint32_t *words = args->binding[0];
    for (uint32_t i = 0; i < REVERSE_WORDS / 2; i++) {
        uint32_t word = words[i];
        words[i] = words[REVERSE_WORDS - 1 - i];
        words[REVERSE_WORDS - 1 - i] = word;
    }
}

/* A shader cannot spin on lavapipe, so the gate is the CPU's kernel, which a run on Vulkan stops
 * for. So is the reversal, which no test launches there. */
static insitu_status create_on_vulkan(insitu_device *owner, test_kernel_id id,
                                      insitu_kernel_params *params, insitu_kernel **kernel)
{
#if TEST_HAVE_VULKAN
    const struct {
        const unsigned char *code;
        size_t size;
    } shaders[KERNEL_COUNT] = {
        [KERNEL_ADD] = {test_add_code, test_add_code_size},
        [KERNEL_WEIGH_SLOTS] = {test_weigh_slots_code, test_weigh_slots_code_size},
        [KERNEL_ECHO] = {test_echo_code, test_echo_code_size},
    };
    params->code = shaders[id].code;
    params->code_size = shaders[id].size;
#endif
    if (id != KERNEL_GATE && id != KERNEL_REVERSE)
        return insitu_kernel_create(owner, params, kernel);
    insitu_device *cpu;
    assert_ok(insitu_device_open_with("cpu", INSITU_DEVICE(.threads = 1), &cpu));
    assert_ok(insitu_kernel_create(cpu, params, kernel));
    (*kernel)->beside_gpu = true;
    insitu_device_close(cpu);
    return INSITU_OK;
}

insitu_status create_kernel(insitu_device *owner, test_kernel_id id, insitu_kernel **kernel)
{
    static const insitu_kernel_params all[KERNEL_COUNT] = {
        [KERNEL_ADD] = {.name = "test_add",
                        .function = add,
                        .binding_count = 2,
                        .constant_bytes = 8},
        [KERNEL_GATE] = {.name = "test_gate", .function = gate},
        [KERNEL_WEIGH_SLOTS] = {.name = "test_weigh_slots", .function = weigh_slots},
        [KERNEL_ECHO] = {.name = "test_echo", .function = echo},
        [KERNEL_REVERSE] = {.name = "test_reverse",
                            .function = reverse,
                            .shared_bytes = REVERSE_WORDS * 4},
    };
    insitu_kernel_params params = all[id];
    params.struct_size = sizeof params;
    params.group_size = GROUP_SIZE;
    insitu_device_info info = {.struct_size = sizeof info};
    if (insitu_device_describe(owner, &info) == INSITU_OK && info.kind == INSITU_DEVICE_VULKAN)
        return create_on_vulkan(owner, id, &params, kernel);
#if TEST_HAVE_CUDA
    params.code = test_kernel_code;
    params.code_size = test_kernel_code_size;
#endif
    return insitu_kernel_create(owner, &params, kernel);
}
