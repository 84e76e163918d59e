#ifndef INSITU_CLI_DEVICES_H
#define INSITU_CLI_DEVICES_H

#include "cli/job.h"

/* Prints every device, or the one that the settings name. Returns an exit status. */
int list_devices(const job_settings *settings);

#endif
