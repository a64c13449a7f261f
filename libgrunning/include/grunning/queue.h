/*
 * A fair queue, to put in front of any pool of threads. A pop returns the work whose account has
 * the best claim by its weights and priorities, and is within its rates, by the CPU time that was
 * really used. Work in one share comes out in the order in which it went in.
 *
 * Calls return 0 or -errno. Any thread may make them. A deadline is a time on CLOCK_MONOTONIC in
 * nanoseconds: 0 polls, and INT64_MAX waits for ever. A call that waits blocks its kernel thread.
 */
#ifndef GRUNNING_QUEUE_H
#define GRUNNING_QUEUE_H

#include <grunning/grunning.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct grunning_queue grunning_queue;

/* Zero means no bound. */
struct grunning_queue_opts {
	size_t size;
	size_t capacity;
	size_t share_capacity; /* for each account with a weight or a rate, and for all others */
};

/* `opts` may be NULL. Pair with grunning_queue_destroy(). -EINVAL, -ENOMEM. */
int grunning_queue_create(grunning_queue **out, const struct grunning_queue_opts *opts);

/* Once no call on it is in progress. Work that is still queued is forgotten. */
void grunning_queue_destroy(grunning_queue *queue);

/* Ends pushes. Pops go on until it is empty. */
void grunning_queue_close(grunning_queue *queue);

/* How much work is queued, throttled work included. */
size_t grunning_queue_length(const grunning_queue *queue);

struct grunning_work {
	size_t size;
	void *data;
	grunning_account *account; /* kept alive from the push until grunning_queue_done() */
	int64_t expires;	   /* when it is no longer worth starting; 0: never */

	/* Set by a pop. */
	int status;		    /* 0: run it. -ETIMEDOUT, -ECANCELED: only clean up. */
	grunning_account *previous; /* what the caller was charged to before */
};

/*
 * Copies the work, and waits until `deadline` for room.
 * -ETIMEDOUT (full), -ECANCELED (its account is stopped), -EPIPE (closed), -EINVAL, -ENOMEM.
 */
int grunning_queue_push(grunning_queue *queue, const struct grunning_work *work, int64_t deadline);

/*
 * Waits until `deadline` for work, and enters its account. Work that has expired, or whose account
 * is stopped, comes out with a status and without waiting for its turn. Pair each success with
 * grunning_queue_done(). -ETIMEDOUT, -EPIPE (closed and empty), -EINVAL.
 */
int grunning_queue_pop(grunning_queue *queue, struct grunning_work *out, int64_t deadline);

/* On the thread that popped it: returns to the previous account, and lets go of the work's. */
void grunning_queue_done(const struct grunning_work *work);

#ifdef __cplusplus
}
#endif

#endif
