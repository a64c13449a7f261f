/* The wait profile's source: libgrunning's transition hook. */
#ifndef GRUNNING_SAMPLE_WAITS_H
#define GRUNNING_SAMPLE_WAITS_H

#include "libgrunning/ledger/task.h"

/* Before the hook is installed. In the long run there is at most one sample each `interval_ns`. */
void waits_start(int64_t interval_ns);

transition_hook waits_hook;

#endif
