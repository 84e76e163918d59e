/* The contract of the public headers, on the device that INSITU_TEST_DEVICE names. */
#include "fixture.h"

int main(int argc, char **argv)
{
    return run_registered_tests(argc, argv);
}
