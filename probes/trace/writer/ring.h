/*
 * The rings between kernel threads and the drain: one writer and one reader each, and no locked
 * instruction or system call once a ring exists.
 *
 * A ring's life:
 *  1. A kernel thread maps one at its first event of a trace, and pushes it on a list of arrivals.
 *  2. The drain adopts it, and reads it until the trace ends.
 *  3. The drain unmaps it once its thread has exited, or has moved on to a later trace's ring. So
 *     stopping a trace never has to wait for a writer, who may be stopped in mid-record.
 *
 * The drain notices exits by itself. A pthread key would be quicker, but setting one may allocate,
 * and a thread's first event can come in a signal handler.
 */
#ifndef GRUNNING_TRACE_RING_H
#define GRUNNING_TRACE_RING_H

#include "base/atomic.h"
#include "base/counter.h"

#include <grunning/trace.h>

#define NO_WORKER UINT16_MAX

enum {
	ENTRY_INITIAL = 1, /* a state that began before the trace did */
	ENTRY_CAUSED = 2,  /* the text is a task's id, or 0 for the kernel thread */
};

/* One event. Its uid and text follow it, and then padding to 8 bytes. */
struct ring_entry {
	ticks_t time;
	uint64_t task; /* the subject if there is no uid; 0 for the kernel thread */
	uint16_t event;
	uint16_t worker; /* the index of the writer's */
	uint16_t text_size;
	uint8_t uid_size;
	uint8_t flags;
};

static ALWAYS_INLINE size_t entry_size(size_t uid_size, size_t text_size)
{
	return (sizeof(struct ring_entry) + uid_size + text_size + 7) & ~(size_t)7;
}

/* Positions only grow. An entry that starts near the end runs on into slack, and never wraps. */
struct trace_ring {
	/* The writer's. */
	uint64_t head;
	uint64_t limit; /* `head` may go this far without a look at `tail` */
	uint64_t mask;
	uint64_t dropped; /* in all */
	uint64_t marked;  /* as of the last gap entry, whose `task` holds it */
	unsigned trace;	  /* the number of the trace that it belongs to */
	int tid;
	bool is_abandoned;

	/* The drain's. */
	uint64_t tail CACHE_ALIGNED;
	uint64_t reported; /* of `dropped` */
	uint16_t worker;   /* of the last entry read */
	ticks_t last_time;
	int64_t quiet_since;
	int64_t next_probe;
	struct trace_ring *next;

	char bytes[] CACHE_ALIGNED;
};

/* Numbered from 1. Changes only between traces. */
extern HIDDEN unsigned current_trace;

/* Events that had no ring to count them. */
extern HIDDEN uint64_t ringless_drops;

/* For writers, and safe in a signal handler. Abandons `old`, if any. NULL if there is no room. */
struct trace_ring *ring_create(struct trace_ring *old);

/* For a writer at its limit: whether `size` more bytes fit. Counts a drop if they do not. */
bool ring_reserve(struct trace_ring *ring, size_t size, ticks_t time, unsigned worker);

static ALWAYS_INLINE struct ring_entry *ring_at(struct trace_ring *ring, uint64_t position)
{
	return (struct ring_entry *)(ring->bytes + (position & ring->mask));
}

/* The rest is for the drain. Begins a trace, whose rings will hold at least `size` bytes. */
void rings_begin(size_t size);

/* The list of all rings, oldest first, with new arrivals added. */
struct trace_ring **rings_adopt(void);

/* Whether the writer will never write again. Asks the kernel less often as a ring stays quiet. */
bool ring_is_orphaned(struct trace_ring *ring, int64_t now);

/* Unlinks and unmaps the ring at `link`. */
void ring_destroy(struct trace_ring **link);

/* Ends a trace: gives back the memory of rings that cannot be destroyed yet. */
void rings_end(void);

/* In the child of a fork, which inherits no ring. */
void rings_forget(void);

#endif
