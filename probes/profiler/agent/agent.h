/*
 * The agent: the part of a sampler that runs inside the process, whether it was preloaded or linked
 * in. It copies registers, stacks and labels into a ring, and uses nothing but libc. There is one
 * in a process.
 */
#ifndef GRUNNING_AGENT_AGENT_H
#define GRUNNING_AGENT_AGENT_H

#include "probes/profiler/agent/ring.h"

/*
 * Maps a ring and starts what its header asks for. What cannot be started is left in the header as
 * an obstacle. Returns the session's index, or an error of session_open(). Pair with agent_stop().
 */
int agent_start(int ring_fd);

/* The perf sampler cannot serve this ring, so the signal sampler takes over if it can. */
void agent_give_up_traps(struct ring_header *header, enum obstacle obstacle);

/* In a thread that is about to end. */
void agent_end_thread(void);

/* Returns when no thread uses a ring. The signal handler stays, since a signal may be pending. */
void agent_stop(void);

/* In the child of a fork, which has the ring and the hooks, but no timers and no other threads. */
void agent_forget(void);

#endif
