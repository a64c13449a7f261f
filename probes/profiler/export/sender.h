/*
 * A bounded queue of encoded profiles, and the thread that delivers them in order. Every payload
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
struct payload {
	struct payload *next;
	struct buffer address; /* a path or a URL */
	struct buffer body;
	uint64_t samples;
	unsigned attempts;
};

enum delivery_status {
	DELIVERED,
	TRY_AGAIN,
	REFUSED,
};

struct delivery_attempt {
	const int64_t *deadline; /* monotonic; another thread may bring it forward */
	int64_t retry_after_ns;	 /* what the server asked for, or 0 */
	struct problem why;	 /* unless it was delivered */
};

struct sender_totals {
	uint64_t delivered, dropped; /* samples */
	uint64_t profiles_delivered, profiles_dropped;
	uint64_t errors; /* failed attempts, and drops */
	struct problem last_error;
};

/* Set the first three, and zero the rest. */
struct sender {
	enum delivery_status (*deliver)(void *transport, const struct payload *payload,
					struct delivery_attempt *attempt);
	void *transport;
	int64_t capacity; /* payloads */

	pthread_t thread;
	pthread_mutex_t lock; /* for the rest; never held during a delivery */
	pthread_cond_t changed;
	struct payload *first, *last;
	int64_t count;
	size_t bytes;
	struct payload *in_flight; /* not in the queue; NULL once it has been counted */
	int64_t deadline;	   /* INT64_MAX until sender_stop() */
	int64_t back_off;	   /* 0 while deliveries succeed */
	int64_t resume_at;	   /* by our own back-off */
	int64_t allowed_at;	   /* by the server's word */
	struct sender_totals totals;
};

/* Pair with sender_stop(). -EAGAIN. */
int sender_start(struct sender *sender);

/* Takes the payload, and drops the oldest ones if that makes too many. */
void sender_put(struct sender *sender, struct payload *payload);

/* Counts a profile that never became a payload. */
void sender_count_loss(struct sender *sender, uint64_t samples, const struct problem *why);

struct sender_totals sender_totals(struct sender *sender);

/*
 * Delivers what it can in `timeout_ns`, and drops the rest. False if the thread is stuck, as in a
 * name lookup or on a dead mount: then the sender and its transport must never be freed.
 */
bool sender_stop(struct sender *sender, int64_t timeout_ns);

void payload_destroy(struct payload *payload);

#endif
