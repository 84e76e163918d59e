/* The JPEG tests that every device must pass. An argument picks tests by name, with wildcards. */
#include "jpeg/check.h"

int main(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    test_device = test_open_device(NULL);
    test_oracle = libjpeg_encode;
    int failures = run_coding_tests();
    failures += run_input_tests();
    failures += run_output_tests();
    failures += run_sequence_tests();
    failures += run_error_tests();
    insitu_device_close(test_device);
    return failures > 0;
}
