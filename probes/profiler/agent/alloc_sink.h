/* The agent's part in allocation profiles: it writes what libgrunning-alloc samples to the ring. */
#ifndef GRUNNING_AGENT_ALLOC_SINK_H
#define GRUNNING_AGENT_ALLOC_SINK_H

#include "probes/profiler/agent/ring.h"
#include "probes/profiler/alloc/interface.h"

static inline struct alloc_shared *alloc_shared_of(const struct sample_ring *ring)
{
	_Static_assert(sizeof(struct alloc_shared) <= RING_AUX_SIZE, "it fits");
	return (struct alloc_shared *)((char *)ring->header + RING_AUX_OFFSET);
}

/* Whether this process has a libgrunning-alloc of this release. */
bool alloc_sink_is_possible(void);

/* Does nothing unless that is so, and the configuration asks for it. -EBUSY, -ENOMEM. */
int alloc_sink_start(const struct sample_ring *ring, int ring_fd);
void alloc_sink_stop(void);

#endif
