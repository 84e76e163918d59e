/* Stands between the library and the GPU drivers. */
#ifndef INSITU_TESTS_FAULTS_DRIVERS_H
#define INSITU_TESTS_FAULTS_DRIVERS_H

#include "support/support.h"

/* Opens the test's device. With `may_fail`, which on CUDA needs the simulator, the next two work.
 */
insitu_device *open_watched_device(const insitu_device_params *params, bool may_fail);

/* Makes call `n` from now report that memory ran out, counting from 1; 0 cancels. */
void driver_fail_at(int64_t n);
/* Whether that one has been reached. */
bool driver_has_failed(void);

/* The blocks of memory that the library has from the driver. */
int64_t driver_blocks(void);

/* The simulator's count of all its objects, or else zero. On Vulkan, validation reports leaks. */
int64_t driver_objects(void);

#endif
