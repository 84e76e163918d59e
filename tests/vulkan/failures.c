/* A driver that fails. The library gets its functions from this test, which can make any call give
 * an error. The validation layer reports what is then leaked or misused. */
#include "application.h"
#include "failing_driver.h"
#include "shaders.h"

static atomic_int calls_to_failure; /* zero for never */
static VkResult failure;
static bool is_lost;

VkResult injected_result(void)
{
    if (!is_lost && (calls_to_failure == 0 || --calls_to_failure != 0))
        return VK_SUCCESS;
    is_lost = failure == VK_ERROR_DEVICE_LOST;
    return failure;
}

static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL find_for_instance(VkInstance instance,
                                                                  const char *name)
{
    return strcmp(name, "vkGetDeviceProcAddr") == 0 ? (PFN_vkVoidFunction)failing_device_function
                                                    : vkGetInstanceProcAddr(instance, name);
}

/* A program that uses most of the back end, as stages that can each be tried again. */
typedef struct program {
    const application *app;
    insitu_device *device;
    insitu_kernel *kernels[2];
    insitu_buffer *words;
    insitu_buffer *host;
    insitu_sequence *sequences[2];
} program;

static insitu_status record_work(void *user, insitu_sequence *sequence)
{
    program *p = user;
    insitu_range table;
    insitu_status status = insitu_sequence_table(sequence, NULL, 32, &table);
    if (!status)
        status = insitu_record_launch(
            sequence,
            INSITU_LAUNCH(.kernel = p->kernels[1], .group_count = 1,
                          .bindings = &(insitu_binding){table, INSITU_WRITE}, .binding_count = 1));
    return status ? status : record_scale(sequence, p->kernels[0], whole(p->words), table, 4);
}

static insitu_status run_both(program *p)
{
    uint32_t *first = insitu_buffer_host_pointer(p->host);
    *first = 0;
    insitu_status status = insitu_sequence_submit(p->sequences[0], OWN);
    if (status)
        return status;
    status = insitu_sequence_after(p->sequences[1], p->sequences[0]);
    if (!status)
        status = insitu_sequence_run(p->sequences[1], OWN);
    insitu_status earlier = insitu_sequence_wait(p->sequences[0], INSITU_FOREVER);
    if (!status && !earlier)
        assert_int_equal(*first, 7);
    return status ? status : earlier;
}

enum {
    STAGES = 12
};

static insitu_status run_stage(program *p, int stage)
{
    insitu_vulkan_device_params params = application_params(p->app);
    params.get_instance_proc_addr = find_for_instance;
    switch (stage) {
    case 0:
        return insitu_vulkan_device_wrap(&params, NULL, &p->device);
    case 1:
        return create_scale(p->device, 3, &p->kernels[0]);
    case 2:
        return insitu_kernel_create(p->device, SHADER(addressed), &p->kernels[1]);
    case 3:
        return insitu_buffer_create(p->device, INSITU_MEMORY_DEVICE, 32, &p->words);
    case 4:
        return insitu_buffer_create(p->device, INSITU_MEMORY_HOST, 32, &p->host);
    case 5:
    case 6:
        return insitu_sequence_create(p->device, INSITU_SEQUENCE(.timestamps = stage == 5),
                                      &p->sequences[stage - 5]);
    case 7:
        return insitu_record_operation(p->sequences[0],
                                       INSITU_OPERATION(.user = p, .record = record_work));
    case 8:
        return insitu_record_copy(p->sequences[1], whole(p->host), whole(p->words));
    case 9:
        return insitu_buffer_upload(p->words, 0, "word", 4);
    default:
        return run_both(p);
    }
}

/* False once the program makes fewer calls than that. */
static bool fail_at(const application *app, int call)
{
    program p = {app};
    calls_to_failure = call;
    is_lost = false;
    for (int stage = 0; stage < STAGES; stage++) {
        insitu_status status = run_stage(&p, stage);
        if (status == INSITU_OK)
            continue;
        assert_int_equal(calls_to_failure, 0);
        assert_int_equal(status, is_lost ? INSITU_E_DEVICE : INSITU_E_MEMORY);
        if (!is_lost) {
            assert_ok(run_stage(&p, stage));
            continue;
        }
        for (size_t i = 0; i < 2 && p.sequences[i]; i++) {
            assert_false(insitu_sequence_is_usable(p.sequences[i]));
            assert_int_equal(insitu_sequence_run(p.sequences[i], OWN), INSITU_E_DEVICE);
        }
        break;
    }
    for (size_t i = 0; i < 2; i++) {
        insitu_sequence_destroy(p.sequences[i]);
        insitu_kernel_destroy(p.kernels[i]);
    }
    insitu_buffer_destroy(p.words);
    insitu_buffer_destroy(p.host);
    insitu_device_close(p.device);
    return calls_to_failure == 0;
}

static void fail_each_call_with(VkResult result)
{
    application app;
    application_open(&app, described().description, VK_API_VERSION_1_2);
    char *before = swap_variable("INSITU_VULKAN_DISABLE", "unified");
    failure = result;
    int call = 1;
    while (fail_at(&app, call))
        call++;
    restore_variable("INSITU_VULKAN_DISABLE", before);
    application_close(&app);
    assert_true(call > 50);
}

TEST(any_call_may_run_out_of_memory_and_then_be_tried_again)
{
    fail_each_call_with(VK_ERROR_OUT_OF_DEVICE_MEMORY);
}

TEST(the_device_may_be_lost_at_any_call)
{
    fail_each_call_with(VK_ERROR_DEVICE_LOST);
}
