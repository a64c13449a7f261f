/*
 * A lock for a few dozen instructions. Unlocking is one plain store, and it may be done from
 * another stack or from a signal handler. A holder must never be preempted, and never calls
 * malloc().
 */
#ifndef GRUNNING_BASE_SPINLOCK_H
#define GRUNNING_BASE_SPINLOCK_H

#include "base/atomic.h"
#include "base/compiler.h"
#include "base/syscall.h"

#include <errno.h>
#include <sched.h>
#include <time.h>

typedef struct {
	uint32_t held;
} spinlock;

static inline void cpu_relax(void)
{
#ifdef __x86_64__
	__builtin_ia32_pause();
#else
	__asm__ volatile("isb");
#endif
}

/*
 * One step of waiting for another kernel thread. After a short spin the OS has probably taken its
 * CPU, so offer ours; sleep in the end, since a yield does nothing for a lower priority.
 */
static inline void back_off(unsigned attempt)
{
	if (attempt < 200) {
		cpu_relax();
	} else if (attempt < 210) {
		sched_yield();
	} else {
		raw_sleep(20 * MICROSECOND);
	}
}

static ALWAYS_INLINE bool spin_trylock(spinlock *lock)
{
	return !__atomic_exchange_n(&lock->held, 1, __ATOMIC_ACQUIRE);
}

static COLD UNUSED void spin_lock_contended(spinlock *lock)
{
	for (unsigned attempt = 0; load(lock->held) || !spin_trylock(lock); attempt++)
		back_off(attempt);
}

static ALWAYS_INLINE void spin_lock(spinlock *lock)
{
	if (unlikely(!spin_trylock(lock)))
		spin_lock_contended(lock);
}

/* Keeps later loads behind the store that took a lock. On x86 the exchange has done so. */
static ALWAYS_INLINE void fence_after_lock(void)
{
#ifndef __x86_64__
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
#endif
}

static ALWAYS_INLINE void spin_unlock(spinlock *lock)
{
	store_release(lock->held, 0);
}

#endif
