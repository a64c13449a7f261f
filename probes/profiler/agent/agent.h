/*
 * The agent: the part of a sampler that runs inside the process, whether it was preloaded or linked
 * in. It copies registers, stacks and labels into a ring, and uses nothing but libc. There is one
 * in a process.
 */
#ifndef GRUNNING_AGENT_AGENT_H
#define GRUNNING_AGENT_AGENT_H

#include "probes/profiler/agent/ring.h"

/*
 * Maps the ring and starts what its header asks for. Pair with agent_stop(). -EBUSY (it runs
 * already, or another tool has libgrunning's hook), -EAGAIN (no timer), and the errors of
 * ring_map().
 */
int agent_start(int ring_fd);

/* Returns when no thread uses the ring. The signal handler stays, since a signal may be pending. */
void agent_stop(void);

/* In the child of a fork, which has the ring and the hooks, but no timers and no other threads. */
void agent_forget(void);

#endif
