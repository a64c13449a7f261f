/* The agent's hooks: in libgrunning for closed accounts and waits, and in libgrunning-alloc. */
#ifndef GRUNNING_AGENT_HOOKS_H
#define GRUNNING_AGENT_HOOKS_H

#include "probes/profiler/agent/ring.h"
#include "probes/profiler/alloc/interface.h"

/* Does nothing if the process has no ledger yet. -EBUSY if another tool has the transition hook. */
int hooks_install(const struct sample_ring *ring, unsigned index);

/* For a libgrunning that was loaded after the agent started. Async-signal-safe. */
void hooks_install_late(const struct sample_ring *ring, unsigned index);

void hooks_remove(void);

static inline struct alloc_shared *alloc_shared_of(const struct sample_ring *ring)
{
	_Static_assert(sizeof(struct alloc_shared) <= RING_AUX_SIZE, "it fits");
	return (struct alloc_shared *)((char *)ring->header + RING_AUX_OFFSET);
}

/* Whether this process has a libgrunning-alloc of this release. */
bool alloc_sink_is_possible(void);

/* Does nothing unless that is so, and the configuration asks for it. -EBUSY, -ENOMEM. */
int alloc_sink_start(const struct sample_ring *ring, unsigned index, int ring_fd);
void alloc_sink_stop(void);

#endif
