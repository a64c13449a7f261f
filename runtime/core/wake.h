/* Waking kernel threads that sleep for lack of work. All of it is safe in our signal handler. */
#ifndef GRT_WAKE_H
#define GRT_WAKE_H

#include "runtime/core/lock.h"

enum monitor_phase {
	MONITOR_AWAKE,
	MONITOR_TICKING, /* asleep until its next tick */
	MONITOR_POLLING, /* the same, or until a descriptor is ready */
	MONITOR_IDLE,	 /* asleep for longer, because all processors are idle */
};

/* The futexes on which the monitor and the housekeeping thread sleep. */
extern HIDDEN uint32_t rt_monitor_phase, rt_housekeeping_due;

void rt_monitor_wake(void);
void rt_housekeeping_wake(void);

/* For a worker that has been granted a processor, or is to exit. */
void rt_worker_wake(struct rt_worker *worker);

/* The same, by a worker that is about to sleep, for one that will probably compute. */
void rt_worker_wake_successor(struct rt_worker *worker);

/* The other side of both. */
void rt_worker_sleep(struct rt_worker *self);

/* Records that a processor is no longer idle, which ends the monitor's long sleep. */
void rt_count_awake(void);

/* Wakes the processor if it sleeps, and says whether it did. `as` is AWAKE or SEARCHING. */
bool rt_processor_wake(struct processor *proc, enum idle_state as);

/* Wakes one sleeping processor to search, unless one is searching already. */
void rt_wake_searcher(void);

/* There is more work than the processors that are awake can start at once. Takes no lock. */
static ALWAYS_INLINE void wake_idle_processor(void)
{
	if (unlikely(load(rt_state.idle)) && !load(rt_state.searching))
		rt_wake_searcher();
}

/* Unlocks a processor to which the caller has added work, and wakes a processor to run it. */
static ALWAYS_INLINE void unlock_and_notify(struct processor *proc)
{
	processor_unlock(proc);
	if (unlikely(load_flag(rt_state.idle)) &&
	    !(load(proc->idle_state) >= ASLEEP && rt_processor_wake(proc, AWAKE)))
		wake_idle_processor();
}

#endif
