/* Who holds a mutex or a read-write lock. */
#ifndef GRT_HOLDER_H
#define GRT_HOLDER_H

#include "runtime/sync/wait.h"

#define CLAIMS_PASSED 4

/* A thread or, with the low bit set, a plain pthread. */
static inline void *identity(const struct rt_worker *worker)
{
	return worker ? (void *)worker->thread : (void *)(pthread_self() | 1);
}

static inline grt_thread *as_thread(const void *identity)
{
	return (uintptr_t)identity & 1 ? NULL : (grt_thread *)identity;
}

static inline grt_thread *waiting_thread(const struct link *link)
{
	return container_of(link, struct waiter, link)->wait->thread;
}

static ALWAYS_INLINE void count_held(grt_thread *self, int change)
{
	if (unlikely(!self))
		return;
	bump(self->mutexes, change);
	if (unlikely(load(self->inherits)) && !self->mutexes)
		drop_inheritance(self);
}

/* The other waiters depend on the one that is woken. Those with the best claims are in front. */
static NOINLINE UNUSED void pass_on_claims(const struct list *waiters, grt_thread *woken)
{
	const struct link *link = waiters->first;

	for (int i = 0; woken && link && i < CLAIMS_PASSED; i++, link = link->next) {
		grt_thread *waiter = waiting_thread(link);

		rt_inherit_quietly(woken, waiter);
		if (waiter)
			store(waiter->awaited_holder, woken);
	}
}

#endif
