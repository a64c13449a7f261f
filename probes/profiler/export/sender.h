/*
 * A bounded queue of encoded profiles, and the thread that delivers them in order. Every parcel
 * that is put in ends up counted once, as delivered or as dropped. Nobody waits for the thread but
 * sender_stop(), and that not for ever.
 */
#ifndef GRUNNING_EXPORT_SENDER_H
#define GRUNNING_EXPORT_SENDER_H

#include "base/buffer.h"
#include "base/problem.h"

#include <pthread.h>
#include <stdint.h>

#define SENDER_BYTES_MAX ((size_t)32 << 20)

/* So that a profile on which a server chokes does not hold up the rest for good. */
#define SENDER_ATTEMPTS_MAX 12

/* From calloc(). */
struct parcel {
	struct parcel *next;
	struct buffer address; /* a path or a URL */
	struct buffer body;
	uint64_t samples;
	unsigned attempts;
};

enum verdict {
	DELIVERED,
	TRY_AGAIN,
	REFUSED,
};

struct attempt {
	const int64_t *deadline; /* monotonic; another thread may bring it forward */
	int64_t retry_after_ns;	 /* what the server asked for, or 0 */
	struct problem why;	 /* unless it was delivered */
};

struct sender_totals {
	uint64_t delivered, dropped; /* samples */
	uint64_t profiles_delivered, profiles_dropped;
	uint64_t setbacks;	/* failed attempts, and drops */
	struct problem setback; /* the latest */
};

/* Set the first three, and zero the rest. */
struct sender {
	enum verdict (*deliver)(void *courier, const struct parcel *parcel,
				struct attempt *attempt);
	void *courier;
	int64_t capacity; /* parcels */

	pthread_t thread;
	pthread_mutex_t lock; /* for the rest; never held during a delivery */
	pthread_cond_t changed;
	struct parcel *first, *last;
	int64_t count;
	size_t bytes;
	struct parcel *in_flight; /* not in the queue; NULL once it has been counted */
	int64_t deadline;	  /* INT64_MAX until sender_stop() */
	int64_t back_off;	  /* 0 while deliveries succeed */
	int64_t resume_at;	  /* by our own back-off */
	int64_t allowed_at;	  /* by the server's word */
	struct sender_totals totals;
};

/* Pair with sender_stop(). -EAGAIN. */
int sender_start(struct sender *sender);

/* Takes the parcel, and drops the oldest ones if that makes too many. */
void sender_put(struct sender *sender, struct parcel *parcel);

/* Counts a profile that never became a parcel. */
void sender_count_loss(struct sender *sender, uint64_t samples, const struct problem *why);

struct sender_totals sender_totals(struct sender *sender);

/*
 * Delivers what it can in `patience_ns`, and drops the rest. False if the thread is stuck, as in a
 * name lookup or on a dead mount: then the sender and its courier must never be freed.
 */
bool sender_stop(struct sender *sender, int64_t patience_ns);

void parcel_destroy(struct parcel *parcel);

#endif
