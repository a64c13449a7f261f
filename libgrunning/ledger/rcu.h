/*
 * Read sections and grace periods. The "bulletproof" flavour of liburcu asks nothing of the threads
 * that it meets, which suits a library in someone else's process.
 */
#ifndef GRUNNING_RCU_H
#define GRUNNING_RCU_H

#include "libgrunning/ledger/account.h"
#include "libgrunning/ledger/thread.h"

#include <urcu/rculist.h>
#include <urcu/urcu-bp.h>

#if WITH_TSAN
#include <sanitizer/tsan_interface.h>

/* liburcu's own is a volatile load, which TSan takes for a plain one. */
#undef rcu_dereference
#define rcu_dereference(pointer) load_acquire(pointer)
#else
#define __tsan_acquire(address) ((void)0)
#define __tsan_release(address) ((void)0)
#endif

/* A reader is never preempted: it would hold up every grace period. */
static inline void read_section_begin(void)
{
	int saved = errno; /* A thread's first section registers it, which may set errno. */

	busy_begin();
	urcu_bp_read_lock();
	errno = saved;
}

static inline void read_section_end(void)
{
	__tsan_release(&gr_accounts); /* TSan cannot see the ordering that liburcu provides. */
	urcu_bp_read_unlock();
	busy_end();
}

/* Under the list's lock. Unlike liburcu's own, these use atomics that TSan can see. */
static inline void rcu_list_append(struct cds_list_head *link, struct cds_list_head *list)
{
	*link = (struct cds_list_head){ .next = list, .prev = list->prev };
	store_release(list->prev->next, link);
	list->prev = link;
}

static inline void rcu_list_remove(struct cds_list_head *link)
{
	link->next->prev = link->prev;
	store_release(link->prev->next, link->next);
}

/* In a fork's first handler: whether the program has called urcu_bp_before_fork() itself. */
bool gr_rcu_is_ready_for_fork(void);

static inline void wait_for_readers(void)
{
	urcu_bp_synchronize_rcu();
	__tsan_acquire(&gr_accounts);
}

#endif
