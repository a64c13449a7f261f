/* Processors with nothing to do: stealing, sleeping, and being woken. */
#ifndef GRT_IDLE_H
#define GRT_IDLE_H

#include "runtime/sched/lock.h"

/* Called without the lock. Returns when the processor may have work, or the runtime stops. */
void rt_idle(struct proc *proc);

/* Wakes the processor if it sleeps, and says whether it did. `as` is AWAKE or SEARCHING. */
bool rt_proc_wake(struct proc *proc, enum rest as);

/* Wakes one sleeping processor to search, unless one is searching already. */
void rt_wake_searcher(void);

/* There is more work than the processors that are awake can start at once. Takes no lock. */
static ALWAYS_INLINE void call_for_help(void)
{
	if (unlikely(load(rt_state.idle)) && !load(rt_state.searching))
		rt_wake_searcher();
}

/* Unlocks a processor to which the caller has added work, and sees that somebody runs that. */
static ALWAYS_INLINE void unlock_and_notify(struct proc *proc)
{
	proc_unlock(proc);
	if (unlikely(load(rt_state.idle)) &&
	    !(load(proc->rest) >= ASLEEP && rt_proc_wake(proc, AWAKE)))
		call_for_help();
}

#endif
