/* Encodes pictures on the test device and holds the files to the oracle's. */
#ifndef INSITU_TESTS_JPEG_CHECK_H
#define INSITU_TESTS_JPEG_CHECK_H

#include "jpeg/oracle.h"

/* Set by main. */
extern insitu_device *test_device;
extern oracle test_oracle;

/* 4:4:4, 4:2:2, 4:2:0 and grey. */
extern const uint32_t all_subsamplings[4];

/* `usual`, or `slow` under a simulator. */
int scaled(int usual, int slow);

/* Prints the case and the first differing byte if the two differ. Safe on any thread. */
bool same_file(const picture *image, const insitu_jpeg_params *params, file got, file want);

/* Uploaded pictures with the files that they must give. */
typedef struct job {
    size_t count;
    picture *pictures;
    insitu_view *views;
    file *files;
    uint64_t total_size;
    insitu_jpeg_params params;
} job;

void job_init(job *batch, insitu_device *device, const picture_spec *specs, size_t count,
              const insitu_jpeg_params *params);
void job_free(job *batch);

/* An output that the files fill exactly. */
insitu_output *job_create_output(const job *batch, insitu_device *device);

/* Checks the results and the files of a finished run, in an output of this capacity. */
void job_check_output(const job *batch, const insitu_output *output, uint64_t capacity);

/* Runs `views` in one call, and checks that and the bound. */
void job_check(const job *batch, insitu_device *device);

/* All of the above on the test device. */
void check_batch(const picture_spec *specs, size_t count, const insitu_jpeg_params *params);
#define CHECK(params, ...) check_batch(&(picture_spec){__VA_ARGS__}, 1, params)

/* Settings at random, which suit these pictures. */
insitu_jpeg_params random_params(uint64_t *random, const picture_spec *specs, size_t count);

/* Each runs one file's tests and returns how many failed. */
int run_coding_tests(void);
int run_input_tests(void);
int run_output_tests(void);
int run_sequence_tests(void);
int run_error_tests(void);

#endif
