/* The wait profile's source: libgrunning's transition hook. */
#ifndef GRUNNING_AGENT_WAITS_H
#define GRUNNING_AGENT_WAITS_H

#include <grunning/debug.h>

/*
 * Before the hook is installed. Samples go to the session `index`, and in the long run there is at
 * most one each `interval_ns`.
 */
void waits_start(const struct grunning_offsets *layout, int64_t interval_ns, unsigned index);

transition_hook waits_hook;

#endif
