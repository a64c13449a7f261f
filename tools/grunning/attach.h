/* Recordings that only a process itself can make, and that it allows with GRUNNING_ATTACH. */
#ifndef GRUNNING_CLI_ATTACH_H
#define GRUNNING_CLI_ATTACH_H

#include "base/attach.h"

#include <stdbool.h>

/* Records until the duration is over or a signal comes. Returns the exit status, or dies. */
int attach_record(int pid, struct attach_request *request, const char *output, bool quiet);

#endif
