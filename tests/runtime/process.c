/* What concerns the whole process: affinity, fork, exit and the environment. Most cases run this
 * program again, as `test_process --scene NAME`. */
#include "fixture.h"

#include <dlfcn.h>
#include <sched.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#if defined(__SANITIZE_THREAD__)
#define UNDER_THREAD_SANITIZER
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define UNDER_THREAD_SANITIZER
#endif
#endif

#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "line %d failed: %s\n", __LINE__, insitu_error_message());             \
            _exit(EXIT_FAILURE);                                                                   \
        }                                                                                          \
    } while (0)

static char printed[1 << 14];

/* Also makes sure that the pool's threads have been started. */
static bool can_fill(insitu_device *owner)
{
    insitu_buffer *words;
    bool filled = !insitu_buffer_create(owner, INSITU_MEMORY_DEVICE, 4 << 20, &words) &&
                  !insitu_submit_fill(owner, whole(words), 1, OWN, NULL) &&
                  !insitu_device_wait(owner) && all_words_are(words, 0x01010101);
    insitu_buffer_destroy(words);
    return filled;
}

static void scene_exit_with_work_alive(void)
{
    reopen_device(NULL);
    insitu_view image = new_image(64, 64, 1);
    insitu_output *output = new_output(1 << 14, 1);
    insitu_sequence *sequence = new_sequence();
    REQUIRE(!insitu_run_jpeg(device, &image, 1, NULL, output, OWN));
    REQUIRE(!insitu_submit_jpeg(device, &image, 1, NULL, output, OWN, NULL));
    REQUIRE(!record_gate(sequence) && !insitu_sequence_submit(sequence, OWN));
    sleep_ns(10 * MILLISECOND); /* so that the gate is reached */
    if (on_vulkan)
        open_gate_soon(); /* there the gate is on the host, and exit waits for it */
}

static void scene_cpu_alone(void)
{
    insitu_device *cpu;
    insitu_device_info info = {.struct_size = sizeof info};
    REQUIRE(!insitu_device_open("cpu", &cpu) && can_fill(cpu));
    REQUIRE(!dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD));
    REQUIRE(!dlopen("libvulkan.so.1", RTLD_NOW | RTLD_NOLOAD));
    REQUIRE(!insitu_device_describe(cpu, &info));
    insitu_device_close(cpu);
    printf("%s", info.architecture);
}

static void scene_without_cuda(void)
{
    insitu_device *opened;
    REQUIRE(insitu_device_open("cuda", &opened) == INSITU_E_NO_DEVICE);
    puts(insitu_error_message());
    setenv("VK_DRIVER_FILES", "none", 1);
    setenv("VK_ICD_FILENAMES", "none", 1);
    REQUIRE(insitu_device_open("vulkan", &opened) == INSITU_E_NO_DEVICE);
    REQUIRE(strstr(insitu_error_message(), "install"));
    REQUIRE(insitu_device_count() == 1);
    REQUIRE(!insitu_device_open("auto", &opened) && can_fill(opened));
    insitu_device_close(opened);
}

static int play_scene(const char *name)
{
    alarm(60);
    if (strcmp(name, "exit") == 0)
        scene_exit_with_work_alive();
    else if (strcmp(name, "cpu") == 0)
        scene_cpu_alone();
    else
        scene_without_cuda();
    return EXIT_SUCCESS;
}

static void assert_exits_cleanly(pid_t child)
{
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    if (status != 0)
        fail_msg("the child's wait status is %#x, and it printed: %s", status, printed);
}

/* Leaves the scene's output and errors in `printed`. */
static void run_scene(char *name, const char *variable, const char *value)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);

    /* The first entry for a variable is the one that counts. */
    size_t count = 0;
    while (environ[count])
        count++;
    char setting[64];
    char **environment = test_calloc(count + 2, sizeof *environment);
    snprintf(setting, sizeof setting, "%s=%s", variable, value);
    environment[0] = setting;
    memcpy(environment + 1, environ, count * sizeof *environment);
    pid_t child;
    assert_int_equal(posix_spawn(&child, "/proc/self/exe", &actions, NULL,
                                 (char *[]){"test_process", "--scene", name, NULL}, environment),
                     0);
    test_free(environment);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);

    size_t size = 0;
    for (ssize_t got; (got = read(ends[0], printed + size, sizeof printed - 1 - size)) > 0;)
        size += got;
    printed[size] = '\0';
    close(ends[0]);
    assert_exits_cleanly(child);
}

TEST(exit_is_clean_and_silent_with_work_and_caches_alive)
{
    run_scene("exit", "INSITU_TRACE", "0");
    assert_string_equal(printed, "");
}

TEST(the_environment_turns_on_the_trace)
{
    run_scene("cpu", "INSITU_TRACE", "1");
    assert_non_null(strstr(printed, "alloc"));
    assert_non_null(strstr(printed, "4194304"));
}

TEST(the_environment_picks_the_architecture_and_the_cpu_touches_no_gpu_driver)
{
    run_scene("cpu", "INSITU_CPU", "scalar");
    assert_string_equal(printed, "scalar");
}

TEST(without_a_gpu_cuda_says_why_and_auto_is_the_cpu)
{
    run_scene("no-cuda", "CUDA_VISIBLE_DEVICES", "");
    assert_non_null(strstr(printed, TEST_HAVE_CUDA ? "driver" : "nvcc"));
}

TEST(an_old_driver_is_named_as_the_cause)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    if (!driver || !dlsym(driver, "cuda_sim_hooks"))
        skip();
    run_scene("no-cuda", "INSITU_SIM_DRIVER_VERSION", "11040");
    assert_non_null(strstr(printed, "11.4"));
}

static cpu_set_t allowed;
static atomic_int strays;

static void check_affinity(const insitu_kernel_args *args, uint32_t group, uint32_t worker)
{
    (void)args;
    (void)group;
    (void)worker;
    cpu_set_t own;
    strays += sched_getaffinity(0, sizeof own, &own) != 0 || !CPU_EQUAL(&own, &allowed);
    sleep_ns(MILLISECOND);
}

static uint32_t default_threads(void)
{
    insitu_device_info info = {.struct_size = sizeof info};
    reopen_device(NULL);
    assert_ok(insitu_device_describe(device, &info));
    return info.processors;
}

TEST(the_pool_honours_the_affinity_mask)
{
    if (on_gpu)
        skip();
    cpu_set_t all;
    assert_int_equal(sched_getaffinity(0, sizeof all, &all), 0);
    assert_in_range(default_threads(), 1, CPU_COUNT(&all));
    CPU_ZERO(&allowed);
    CPU_SET(sched_getcpu(), &allowed);
    assert_int_equal(sched_setaffinity(0, sizeof allowed, &allowed), 0);
    uint32_t threads = default_threads();

    reopen_device(INSITU_DEVICE(.threads = 3));
    insitu_kernel *kernel;
    insitu_sequence *sequence = new_sequence();
    assert_ok(insitu_kernel_create(
        device, INSITU_KERNEL(.name = "affinity", .function = check_affinity), &kernel));
    assert_ok(insitu_record_launch(sequence, INSITU_LAUNCH(.kernel = kernel, .group_count = 30)));
    insitu_kernel_destroy(kernel);
    assert_ok(insitu_sequence_run(sequence, OWN));
    assert_int_equal(sched_setaffinity(0, sizeof all, &all), 0);
    assert_int_equal(threads, 1);
    assert_int_equal(strays, 0);
}

static bool blames_fork(insitu_status status)
{
    return status != INSITU_OK && strstr(insitu_error_message(), "fork");
}

static void after_fork(insitu_sequence *sequence, insitu_buffer *words)
{
    alarm(60);
    insitu_device *opened;
    if (on_gpu) {
        insitu_buffer *buffer;
        REQUIRE(blames_fork(insitu_device_open(test_device_name(), &opened)));
        REQUIRE(blames_fork(insitu_sequence_run(sequence, OWN)));
        REQUIRE(blames_fork(insitu_buffer_create(device, INSITU_MEMORY_DEVICE, 1 << 24, &buffer)));
        REQUIRE(blames_fork(insitu_buffer_upload(words, 0, "x", 1)));
    } else {
        REQUIRE(!insitu_sequence_submit(sequence, OWN));
        REQUIRE(!insitu_sequence_wait(sequence, 30000 * MILLISECOND));
        REQUIRE(all_words_are(words, 2) && can_fill(device));
    }
    REQUIRE(!insitu_device_open("cpu", &opened) && can_fill(opened));
    insitu_device_close(opened);
    insitu_sequence_destroy(sequence);
    insitu_buffer_destroy(words);
    insitu_device_close(device);
    _exit(EXIT_SUCCESS);
}

TEST(after_a_fork_the_cpu_works_and_a_gpu_explains_why_it_cannot)
{
#ifdef UNDER_THREAD_SANITIZER
    skip(); /* it cannot start threads in the child of a process that has some */
#endif
    insitu_buffer *words = new_words(1000, 0);
    insitu_sequence *sequence = new_sequence();
    assert_ok(record_add(sequence, words, words, 1));
    assert_ok(insitu_sequence_run(sequence, OWN));
    assert_true(can_fill(device));
    /* A sanitizer's own locks do not survive a fork while another thread is starting or busy. */
    sleep_ns(50 * MILLISECOND);
    printed[0] = '\0';
    pid_t child = fork();
    if (child == 0)
        after_fork(sequence, words);
    assert_exits_cleanly(child);
    assert_ok(insitu_sequence_run(sequence, OWN));
    assert_words(words, 2);
}

int main(int argc, char **argv)
{
    bool is_scene = argc == 3 && strcmp(argv[1], "--scene") == 0;
    return is_scene ? play_scene(argv[2]) : run_registered_tests(argc, argv);
}
