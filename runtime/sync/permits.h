/*
 * A count, and the queue of those who wait to take from it: what a semaphore and a read-write lock
 * share. Waiters are served in order, and nobody goes past one, so a large request cannot starve.
 * Whoever gives takes on the waiters' behalf, and so a thread that wakes has its permits.
 */
#ifndef GRT_PERMITS_H
#define GRT_PERMITS_H

#include "runtime/sync/wait.h"

/* All zeros has none. Every call here needs `lock`. */
struct permits {
	spinlock lock;
	int64_t count;
	struct list waiters; /* an item is a struct permit_request */
};

struct permit_request {
	int64_t amount;
	int64_t floor; /* below which it may not take the count */
};

static inline bool permits_try_take(struct permits *permits, const struct permit_request *request)
{
	if (permits->waiters.first || permits->count - request->amount < request->floor)
		return false;
	permits->count -= request->amount;
	return true;
}

/* Unlocks. After an error the caller must lock and grant, since it may have held others up. */
static inline int permits_wait(struct rt_worker *worker, struct permits *permits,
			       struct permit_request *request, int64_t deadline)
{
	return wait_on(worker, &permits->lock, &permits->waiters,
		       (struct wait_opts){ .reason = GRUNNING_WAIT_MUTEX,
					   .deadline = deadline,
					   .item = request });
}

/* Serves the waiters in front, as far as the count goes. Unlock, and then wake them. */
static inline struct claims permits_grant(struct permits *permits)
{
	struct claims claims = { 0 };

	while (permits->waiters.first) {
		struct waiter *waiter = container_of(permits->waiters.first, struct waiter, link);
		const struct permit_request *request = waiter->item;
		struct list served = { 0 };

		if (permits->count - request->amount < request->floor)
			break;
		list_append(&served, list_pop(&permits->waiters));
		rt_claim_all(&served, 0, &claims);
		if (claims.last == waiter->wait) /* Otherwise its timer or a cancel came first. */
			permits->count -= request->amount;
	}
	return claims;
}

#endif
