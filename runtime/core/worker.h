/* Workers: starting and stopping them, idling, and the pool of spares. */
#ifndef GRT_WORKER_H
#define GRT_WORKER_H

#include "base/wakeup.h"
#include "runtime/core/runtime.h"

/* A worker that borrows a processor shares a CPU with the lender, and must not wait behind it. */
static inline void set_short_slice(struct rt_worker *worker, bool is_short)
{
	if (load(worker->has_short_slice) != is_short) {
		store(worker->has_short_slice, is_short);
		set_wakeup(worker->tid, is_short ? WAKEUP_SOON : WAKEUP_DEFAULT);
	}
}

/* Starts a worker, and waits until it is a spare. One caller at a time. */
int rt_worker_start(void);

/* Ends some of the spares that have not been needed for ten calls. By the starter of workers. */
void rt_workers_retire(void);

/* Whether spares are low, threads hold on to workers, and the caller's is the last free one. */
bool rt_worker_is_last_free(const struct rt_worker *self);

/* Ends all workers, once no thread is left. */
void rt_workers_stop(void);

/* Called without the lock. Returns when the processor may have work, or the runtime stops. */
void rt_idle(struct processor *proc);

/* Adds the calling worker to the pool. False if the runtime stops. */
bool rt_spare_put(struct rt_worker *worker);

/* A sleeping spare for the caller to grant a processor, or NULL. Safe in our signal handler. */
struct rt_worker *rt_spare_take(void);

/* Whether the housekeeping thread should start another. */
bool rt_spares_are_low(void);

/* Whether no more can be started, for the cap or for the system's limits. */
bool rt_spares_are_out(void);

/* Takes up to `most` of the spares that have long been idle. They are linked by `next_spare`. */
struct rt_worker *rt_spares_sweep(unsigned most);

/* Sets rt_state.stopping, and wakes every spare so that it exits. */
void rt_spares_stop(void);

#endif
