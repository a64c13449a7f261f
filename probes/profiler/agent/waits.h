/* The wait profile's source: libgrunning's transition hook. */
#ifndef GRUNNING_AGENT_WAITS_H
#define GRUNNING_AGENT_WAITS_H

#include <grunning/debug.h>

/* Before the hook is installed. In the long run there is at most one sample each `interval_ns`. */
void waits_start(const struct grunning_offsets *layout, int64_t interval_ns);

transition_hook waits_hook;

#endif
