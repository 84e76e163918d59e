/* Where compiled code comes from: the disk, the C compiler, or neither. */
#include "fixture.h"
#include "os/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define THREADS 4

static char folder[64];

static size_t for_each_entry(void (*action)(int folder, const char *name))
{
    DIR *listing = opendir(folder);
    assert_non_null(listing);
    size_t count = 0;
    for (const struct dirent *each; listing && (each = readdir(listing));) {
        if (each->d_name[0] == '.')
            continue;
        count++;
        if (action)
            action(dirfd(listing), each->d_name);
    }
    if (listing)
        closedir(listing);
    return count;
}

static void remove_entry(int parent, const char *name)
{
    assert_int_equal(unlinkat(parent, name, 0), 0);
}

static void flip_a_byte(int parent, const char *name)
{
    int file = openat(parent, name, O_RDWR);
    char byte = 0;
    assert_int_equal(pread(file, &byte, 1, 200), 1);
    byte ^= 1;
    assert_int_equal(pwrite(file, &byte, 1, 200), 1);
    close(file);
}

static void cut_short(int parent, const char *name)
{
    int file = openat(parent, name, O_RDWR);
    assert_int_equal(ftruncate(file, 9), 0);
    close(file);
}

static int use_new_folder(void **state)
{
    (void)state;
    snprintf(folder, sizeof folder, "/tmp/insitu 'cache' $(x)-XXXXXX");
    return !mkdtemp(folder) || setenv("INSITU_CACHE_DIR", folder, 1) || unsetenv("INSITU_CC");
}

static int remove_folder(void **state)
{
    (void)state;
    for_each_entry(remove_entry);
    return rmdir(folder) || setenv("INSITU_CACHE_DIR", "", 1);
}

/* Runs the pipeline as a new process would, with nothing in memory. */
static insitu_status run_afresh(insitu_pipeline_report *report, char *step_name)
{
    insitu_device_trim(device);
    insitu_pipeline *pipeline = make_pipeline("");
    image_pair pair = pair_make((pair_shape){40, 6, 3}, 5);
    insitu_sequence *sequence;
    assert_ok(insitu_sequence_create(device, NULL, &sequence));
    insitu_status status =
        insitu_record_pipeline(sequence, pipeline, &pair.input, &pair.output, 1, NULL);
    if (status == INSITU_OK) {
        assert_ok(insitu_sequence_run(sequence, INSITU_OWN_STREAM));
        pair_check(&pair, DEFAULT_GAIN);
        *report = report_of(sequence);
        insitu_step_report step = {sizeof step};
        assert_ok(insitu_sequence_step_report(sequence, 0, 0, &step));
        if (step_name)
            snprintf(step_name, 64, "%s", step.name);
    }
    insitu_sequence_destroy(sequence);
    insitu_pipeline_destroy(pipeline);
    pair_free(&pair);
    return status;
}

static bool compiles(void)
{
    insitu_pipeline_report report = {0};
    assert_ok(run_afresh(&report, NULL));
    assert_false(report.engines & INSITU_ENGINE_INTERPRETER);
    return report.compiled_count != 0;
}

static void code_is_cached_and_damage_is_harmless(void **state)
{
    (void)state;
    if (strncmp(test_device_name(), "vulkan", 6) == 0)
        skip(); /* its back end has the cache */
    assert_true(compiles());
    assert_false(compiles());
    assert_true(for_each_entry(flip_a_byte) > 0);
    assert_true(compiles());
    assert_false(compiles());
    for_each_entry(cut_short);
    assert_true(compiles());

    assert_int_equal(chmod(folder, 0777), 0);
    assert_true(compiles());
    assert_int_equal(chmod(folder, 0700), 0);
    assert_false(compiles());
    setenv("INSITU_CACHE_DIR", "/dev/null/nowhere", 1);
    assert_true(compiles());
}

static void without_a_compiler_the_interpreter_runs(void **state)
{
    (void)state;
    if (on_gpu())
        skip();
    const char *found = getenv("PATH");
    char *path = strdup(found ? found : ""), name[64], broken[80];
    insitu_pipeline_report report = {0};
    setenv("PATH", folder, 1);
    assert_ok(run_afresh(&report, name));
    assert_int_equal(report.engines, INSITU_ENGINE_INTERPRETER);
    assert_non_null(strstr(name, "(interpreted)"));

    snprintf(broken, sizeof broken, "%s/cc", folder);
    assert_int_equal(symlink("/bin/false", broken), 0);
    assert_ok(run_afresh(&report, name));
    assert_int_equal(report.engines, INSITU_ENGINE_INTERPRETER);
    setenv("PATH", path, 1);
    free(path);

    setenv("INSITU_CC", broken, 1);
    assert_fails(run_afresh(&report, name), INSITU_E_IO, "cc failed");
    setenv("INSITU_CC", "cc; true", 1);
    assert_fails(run_afresh(&report, name), INSITU_E_IO, "not a program");
    setenv("INSITU_CC", "none", 1);
    assert_ok(run_afresh(&report, name));
    assert_int_equal(report.engines, INSITU_ENGINE_INTERPRETER);
    unsetenv("INSITU_CC");
}

/* Returns non-NULL if it ever read a mixture of two writers' entries. */
static void *write_and_read(void *number)
{
    static const char key[] = "one key";
    char mine[20000];
    const size_t own = (size_t)number;
    memset(mine, (int)own, sizeof mine);
    for (int round = 0; round < 50; round++) {
        insitu_disk_cache_write("test", key, sizeof key, mine, sizeof mine - own);
        void *data = NULL;
        size_t size = 0;
        bool whole = insitu_disk_cache_read("test", key, sizeof key, &data, &size) &&
                     size == sizeof mine - *(uint8_t *)data &&
                     memcmp(data, (char *)data + 1, size - 1) == 0;
        free(data);
        if (!whole)
            return folder;
    }
    return NULL;
}

static void writers_of_one_entry_do_not_mix(void **state)
{
    (void)state;
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, write_and_read, (void *)i), 0);
    for (size_t i = 0; i < THREADS; i++) {
        void *failure;
        pthread_join(threads[i], &failure);
        assert_null(failure);
    }
    assert_int_equal(for_each_entry(NULL), 1);
}

static void a_full_cache_drops_old_entries_and_nothing_else(void **state)
{
    (void)state;
    static const char *const names[] = {"old.insitu", "notes.txt"};
    int parent = open(folder, O_RDONLY);
    for (size_t i = 0; i < 2; i++) {
        int file = openat(parent, names[i], O_WRONLY | O_CREAT, 0600);
        assert_int_equal(ftruncate(file, 300 << 20), 0);
        assert_int_equal(futimens(file, (struct timespec[]){{1000}, {1000}}), 0);
        close(file);
    }
    insitu_disk_cache_write("test", "key", 3, "data", 4);
    assert_int_not_equal(faccessat(parent, names[0], F_OK, 0), 0);
    assert_int_equal(for_each_entry(NULL), 2);
    close(parent);
}

typedef struct racer {
    const insitu_pipeline *pipeline;
    image_pair pair;
    insitu_status status;
} racer;

static void *race(void *argument)
{
    racer *self = argument;
    self->status = insitu_run_pipeline(device, self->pipeline, &self->pair.input,
                                       &self->pair.output, 1, NULL, INSITU_OWN_STREAM);
    return NULL;
}

static void threads_compile_one_pipeline_at_once(void **state)
{
    (void)state;
    insitu_device_trim(device);
    insitu_pipeline *pipeline = make_pipeline("");
    pthread_t threads[THREADS];
    racer racers[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        racers[i] = (racer){pipeline, pair_make((pair_shape){32, 40 + (int64_t)i, 3}, i)};
        assert_int_equal(pthread_create(&threads[i], NULL, race, &racers[i]), 0);
    }
    for (size_t i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        assert_ok(racers[i].status);
        pair_check(&racers[i].pair, DEFAULT_GAIN);
        pair_free(&racers[i].pair);
    }
    insitu_pipeline_destroy(pipeline);
}

int run_cache_tests(void)
{
#define IN_NEW_FOLDER(test) cmocka_unit_test_setup_teardown(test, use_new_folder, remove_folder)
    const struct CMUnitTest tests[] = {
        IN_NEW_FOLDER(code_is_cached_and_damage_is_harmless),
        IN_NEW_FOLDER(without_a_compiler_the_interpreter_runs),
        IN_NEW_FOLDER(writers_of_one_entry_do_not_mix),
        IN_NEW_FOLDER(a_full_cache_drops_old_entries_and_nothing_else),
        IN_NEW_FOLDER(threads_compile_one_pipeline_at_once),
    };
    return cmocka_run_group_tests_name("caches", tests, NULL, NULL);
}
