/* The CUDA driver as a test sees it, whether real or simulated. */
#ifndef INSITU_CUDA_SIM_CLIENT_H
#define INSITU_CUDA_SIM_CLIENT_H

#include "backend/cuda/driver.h"
#include "hooks.h"
#include "support/support.h"

typedef struct test_driver {
#define TEST_DRIVER_FIELD(field, name, version) PFN_##name##_v##version field;
    INSITU_CUDA_FUNCTIONS(TEST_DRIVER_FIELD)
    INSITU_CUDA_TEST_FUNCTIONS(TEST_DRIVER_FIELD)
#undef TEST_DRIVER_FIELD
} test_driver;

extern test_driver cu;
extern const sim_hooks *sim; /* NULL on a real GPU */

/* Fills those two and starts the driver, or exits as test_open_device does. Returns the primary
 * context of device 0, retained but not current. */
CUcontext test_load_driver(void);

#define assert_cu(call) assert_int_equal(call, CUDA_SUCCESS)

#endif
