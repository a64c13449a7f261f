/* The agent's part in allocation profiles: it writes what libgrunning-alloc picks to the ring. */
#ifndef GRUNNING_SAMPLE_REPORT_H
#define GRUNNING_SAMPLE_REPORT_H

#include "probes/profiler/agent/ring.h"
#include "probes/profiler/alloc/port.h"

static inline struct board *board_of(const struct ring *ring)
{
	_Static_assert(sizeof(struct board) <= RING_ANNEX_SIZE, "the board fits");
	return (struct board *)((char *)ring->header + RING_ANNEX_OFFSET);
}

/* Whether this process has a libgrunning-alloc of this release. */
bool report_is_possible(void);

/* Does nothing unless that is so, and the orders ask for it. -EBUSY, -ENOMEM. */
int report_start(const struct ring *ring, int ring_fd);
void report_stop(void);

#endif
