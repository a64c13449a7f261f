/* What each kernel thread keeps in thread-local storage. */
#ifndef GRUNNING_THREAD_H
#define GRUNNING_THREAD_H

#include "base/spinlock.h"

#include <grunning/grunning.h>

struct self {
	struct worker *worker;		 /* never NULL: gr_no_worker until it has one */
	unsigned busy;			 /* while above zero, the thread must not be preempted */
	unsigned kernel_reads;		 /* clock reads made without a worker */
	grunning_account *plain_account; /* entered outside any task; NULL is the root */
	grunning_stopwatch *stopwatch;	 /* the innermost, outside any task */
	int64_t ahead_ns;		 /* without a worker: our CPU clock less the kernel's */
	int64_t cpu_at_fork_ns;		 /* ... and the kernel's, just before a fork */
	int64_t inherited_ns;		 /* our CPU clock at the fork that made this thread */
	bool is_exiting;		 /* it has given its worker back */
	bool locked_for_fork;
	bool locked_rcu; /* for that fork, and not left to the program */
};

extern HIDDEN THREAD_LOCAL struct self gr_self;

static ALWAYS_INLINE void busy_begin(void)
{
	bump(gr_self.busy, 1);
	signal_fence();
}

static ALWAYS_INLINE void busy_end(void)
{
	signal_fence();
	bump(gr_self.busy, -1);
}

/* A thread that holds one of the library's locks is busy. */
static inline void busy_lock(spinlock *lock)
{
	busy_begin();
	spin_lock(lock);
}

static inline void busy_unlock(spinlock *lock)
{
	spin_unlock(lock);
	busy_end();
}

#endif
