/*
 * One epoll set for all descriptors. An idle processor sleeps in it, one that has run out of work
 * looks into it, and while all are busy the monitor sleeps on it.
 */
#ifndef GRT_POLLER_H
#define GRT_POLLER_H

#include "runtime/core/runtime.h"

#include <sys/epoll.h>

enum direction {
	IN,
	OUT
};

/*
 * Registered once, edge-triggered. An event can be fetched just before its descriptor is closed, so
 * these are recycled and not freed; a stale event is then a spurious wake-up, and no more.
 */
struct grt_io {
	spinlock lock;
	bool closing;
	bool hung_up;	    /* or anything else after which a short read proves nothing */
	bool any_event;	    /* counts for IN */
	uint32_t events[2]; /* how many there have been, in each direction */
	struct list waiters[2];

	int fd;
	bool is_socket;
	bool is_tcp;
	uint32_t users;	     /* the handle, and each call in progress; the last one closes */
	uint64_t drained_at; /* events[IN] + 1 before a read that emptied the socket; else 0 */
	grt_io *next_free;
	grt_io *next;
};

/* Makes the set at the start, while descriptors are free. Failing that, its first use does. */
int rt_poller_open(void);

/* Called outside the runtime. The descriptor is watched for `events`, a mask of EPOLL*. */
int rt_poller_add(grt_io **out, int fd, uint32_t events, bool any_event);
void rt_poller_remove(grt_io *io);

/* Calls of grt_wait_fd() that have a record, or are about to ask for one. */
extern HIDDEN uint32_t rt_fd_waits;

/* Once the workers have ended. */
void rt_poller_destroy(void);

/* Wakes the waiters of ready descriptors onto the caller's processor. True if there were any. */
bool rt_poller_poll(struct processor *proc);

/* Takes the right to sleep in epoll. False if another processor has it, or there is no set. */
bool rt_poller_claim(void);

/* With that right: sleeps until an event, the timeout or rt_poller_interrupt(). */
void rt_poller_wait(int64_t nanos);
void rt_poller_interrupt(void);

/* Gives the right up, and wakes the waiters of the events that the wait fetched onto `proc`. */
void rt_poller_release(struct processor *proc);

enum io_watch {
	IO_WATCHED, /* by a processor, or there is no set */
	IO_NEGLECTED,
	IO_FLOODED, /* neglected, and so busy that the next poll is best made after a pause */
};

#define IO_FLOOD_PAUSE (200 * MICROSECOND)

/* For the monitor: polls if no processor has since the last call, and none is about to. */
enum io_watch rt_poller_poll_if_neglected(int64_t now);

/* For the monitor: sleeps until there is an event to poll, the timeout or an interrupt. */
void rt_poller_watch(int64_t nanos);
void rt_poller_interrupt_monitor(void);

#endif
