#include "fixture.h"

int main(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    device = test_open_device(NULL);
    int failures = run_batch_tests() + run_cache_tests();
    insitu_device_close(device);
    return failures != 0;
}
