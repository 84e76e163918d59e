/* The simulator against known answers. Where a real GPU is the driver, it checks those answers. */
#include "client.h"

#include <stdlib.h>

extern const unsigned char sim_test_code[];

typedef struct tally {
    uint32_t checks;
    uint32_t failed_line;
} tally;

static CUcontext context;
static CUmodule module;
static CUstream stream;
static tally *result;

static CUresult launch(const char *name, unsigned blocks, unsigned threads, unsigned shared_bytes,
                       uint32_t constant)
{
    CUfunction function;
    assert_cu(cu.module_function(&function, module, name));
    insitu_kernel_args args = {.constants = {constant}};
    CUdeviceptr memory;
    assert_cu(cu.allocate(&memory, sizeof *result));
    assert_cu(cu.fill(memory, 0, sizeof *result, stream));
    args.binding[0] = (void *)memory;
    CUresult status = cu.launch(function, blocks, 1, 1, threads, 1, 1, shared_bytes, stream,
                                (void *[]){&args}, NULL);
    cu.copy((CUdeviceptr)result, memory, sizeof *result, stream);
    if (status == CUDA_SUCCESS)
        status = cu.stream_synchronize(stream);
    cu.free(memory);
    return status;
}

static void assert_passes(const char *name, unsigned blocks, unsigned threads)
{
    assert_cu(launch(name, blocks, threads, 4 * threads, 0));
    assert_int_not_equal(result->checks, 0);
    if (result->failed_line)
        fail_msg("the check at self_test.cu:%u failed", result->failed_line);
}

static void kernels_give_the_known_answers(void **state)
{
    (void)state;
    assert_passes("sim_test_arithmetic", 1, 1);
    assert_passes("sim_test_collectives", 2, 96);
    assert_passes("sim_test_spin", 2, 256);
    assert_passes("sim_test_shared", 3, 1024);
    assert_passes("sim_test_shared", 5, 45);
    assert_int_equal(result->checks, 5 * 45);
}

static void launches_past_the_limits_are_refused(void **state)
{
    (void)state;
    assert_int_equal(launch("sim_test_shared", 1, 1025, 8192, 0), CUDA_ERROR_INVALID_VALUE);
    assert_int_equal(launch("sim_test_shared", 0, 32, 8192, 0), CUDA_ERROR_INVALID_VALUE);
    assert_int_equal(launch("sim_test_shared", 1, 32, 50000, 0), CUDA_ERROR_INVALID_VALUE);
    CUfunction function;
    assert_int_equal(cu.module_function(&function, module, "malloc"), CUDA_ERROR_NOT_FOUND);
    assert_cu(cu.module_function(&function, module, "sim_test_shared"));
    assert_cu(cu.function_set(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 50000));
    assert_cu(launch("sim_test_shared", 1, 32, 50000, 0));
}

static void misuse_is_refused(void **state)
{
    (void)state;
    CUdeviceptr memory;
    assert_cu(cu.context_pop(NULL));
    assert_int_equal(cu.allocate(&memory, 16), CUDA_ERROR_INVALID_CONTEXT);
    assert_cu(cu.context_push(context));

    CUgraph graph;
    assert_cu(cu.capture_begin(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    assert_int_equal(cu.allocate(&memory, 16), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    assert_int_equal(cu.capture_end(stream, &graph), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);

    assert_cu(cu.capture_begin(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
    assert_cu(cu.allocate(&memory, 16));
    assert_int_equal(cu.stream_query(stream), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    assert_int_equal(cu.capture_end(stream, &graph), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    assert_cu(cu.free(memory));
}

static void broken_kernels_are_exposed(void **state)
{
    (void)state;
    if (!sim)
        skip();
    assert_cu(launch("sim_test_shared", 1, 32, 128, 1));
    assert_int_not_equal(result->failed_line, 0);
    assert_cu(launch("sim_test_stale_shared", 2, 1, 0, 0));
    assert_int_not_equal(result->failed_line, 0);
    assert_int_equal(launch("sim_test_deadlock", 1, 64, 0, 0), CUDA_ERROR_LAUNCH_FAILED);
    assert_int_equal(cu.context_synchronize(), CUDA_ERROR_LAUNCH_FAILED);
    sim->set_fault(0, CUDA_SUCCESS);
    assert_passes("sim_test_collectives", 1, 64);
}

static void blocks_can_run_at_once(void **state)
{
    (void)state;
    setenv("INSITU_SIM_BLOCKS", "4", 1);
    assert_passes("sim_test_meet", 4, 1);
    assert_passes("sim_test_shared", 9, 64);
    assert_int_equal(result->checks, 9 * 64);
}

static int set_up(void **state)
{
    (void)state;
    return cu.context_push(context) || cu.module_load(&module, sim_test_code) ||
           cu.stream_create(&stream, CU_STREAM_NON_BLOCKING) ||
           cu.allocate_pinned((void **)&result, sizeof *result, 0);
}

int main(void)
{
    context = test_load_driver();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kernels_give_the_known_answers),
        cmocka_unit_test(launches_past_the_limits_are_refused),
        cmocka_unit_test(misuse_is_refused),
        cmocka_unit_test(broken_kernels_are_exposed),
        cmocka_unit_test(blocks_can_run_at_once),
    };
    return cmocka_run_group_tests(tests, set_up, NULL);
}
