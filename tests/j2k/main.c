/* The JPEG 2000 tests that every device must pass. The first argument picks tests by name, with
 * wildcards, and the second, "ht" or "classic", picks one coder. */
#include "j2k/check.h"

#include <string.h>

static int run_with(insitu_j2k_coder coder, const char *name, const char *wanted)
{
    if (wanted && strcmp(wanted, name) != 0)
        return 0;
    print_message("With the %s coder\n", name);
    test_coder = coder;
    int failures = run_coding_tests();
    failures += run_input_tests();
    return failures + run_output_tests();
}

int main(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    test_device = test_open_device(NULL);
    test_decodes = strcmp(test_device_name(), "cpu") == 0; /* once is enough */
    int failures = run_with(INSITU_J2K_HT, "ht", argc > 2 ? argv[2] : NULL);
    failures += run_with(INSITU_J2K_CLASSIC, "classic", argc > 2 ? argv[2] : NULL);
    test_coder = INSITU_J2K_HT;
    failures += run_error_tests();
    failures += run_format_tests();
    insitu_device_close(test_device);
    return failures > 0;
}
