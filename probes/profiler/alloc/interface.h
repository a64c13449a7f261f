/*
 * What three parts agree on. libgrunning-alloc samples allocations; the agent, which may be in
 * the preload or in libgrunning-probes, writes them to its ring; the recorder reads both the ring
 * and the shared state. This is no public interface: all are built from the same headers.
 */
#ifndef GRUNNING_ALLOC_INTERFACE_H
#define GRUNNING_ALLOC_INTERFACE_H

#include "probes/profiler/alloc/allocation.h"
#include "probes/profiler/alloc/live.h"
#include "probes/stacks/unwind/registers.h"

#include <sys/types.h>

/* Changes with anything in this file, or in the live table. */
#define ALLOC_INTERFACE_VERSION 1

/* Shared by a process and its recorder. */
struct alloc_shared {
	/* The recorder's. */
	uint64_t tick;	     /* when it changes, each thread asks the rate controller again */
	int64_t reader_cost; /* the CPU time that a sample takes there */
	double target;	     /* the rate controller's */
	uint32_t is_unread;  /* the recording has ended */
	uint32_t tracks_live;
	int32_t recorder_tid; /* if it is a thread of the process */

	/* The process's. */
	int64_t excessive_cost CACHE_ALIGNED; /* of a sample, if sampling was turned off for it */
	struct live_table table CACHE_ALIGNED;
};

struct allocation_sample {
	struct allocation allocation;
	uint64_t count, weight;
	struct registers registers;
};

typedef void allocation_sink(const struct allocation_sample *allocation_sample);

struct alloc_interface {
	uint32_t version;

	/* The shared state is at `offset` in `fd`. -EBUSY, -ENOMEM. */
	int (*start)(int fd, off_t offset, allocation_sink *sink);

	/* Also in the child of a fork. The sink may still be called for a while. */
	void (*stop)(void);
};

extern __attribute__((visibility("default"))) const struct alloc_interface grunning_alloc_port;

#endif
