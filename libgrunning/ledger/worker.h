/*
 * What libgrunning keeps for each kernel thread: its CPU clock, and whom it is charging.
 *
 * A worker's time is a series of intervals. One ends, and is charged to the cells of an account and
 * its ancestors, when the worker changes its state or account, or settles. A switch between two
 * tasks of one account does not end it. Readers add the open interval themselves.
 */
#ifndef GRUNNING_WORKER_H
#define GRUNNING_WORKER_H

#include "libgrunning/ledger/account.h"
#include "libgrunning/ledger/histogram.h"
#include "libgrunning/ledger/ledger.h"
#include "libgrunning/ledger/pool.h"
#include "libgrunning/ledger/thread.h"

#define TASK_CACHE 64
#define RECENT_CELLS 64

/*
 * Written by its own kernel thread alone. When that thread exits, the next one takes the worker
 * over, cells and histograms included; so workers are never freed, and no total is ever lost.
 */
struct worker {
	seq_t seq;	/* covers the open interval, `ticks_in` and all our cells */
	uint32_t state; /* an enum worker_state */
	grunning_task *task;
	struct cell *cell; /* where the open interval will be charged, if anywhere */
	struct cpu_clock cpu;

	grunning_account *account;	 /* that of `cell`, or NULL */
	struct reading since;		 /* when the open interval began */
	ticks_t ticks_in[WORKER_STATES]; /* since it was attached */
	ticks_t scheduler_cpu;
	ticks_t leapt;	     /* CPU time that outran wall time, to come out of the next wait */
	ticks_t cpu_at_fork; /* written by the thread that forks */
	struct histogram slices;
	struct histogram latencies;
	struct cell root_cell;
	struct cell *recent_cells[RECENT_CELLS]; /* by the account's id; may be stale */

	uint64_t next_task_id, task_ids_end; /* a block that is reserved for this worker */
	unsigned task_id_block;		     /* ... and its size */
	unsigned cached_tasks;
	void *task_cache[TASK_CACHE];

	struct worker *next; /* of all workers; fixed */
	struct worker *next_vacant;
	unsigned index;
	int tid;
};

_Static_assert(offsetof(struct worker, cpu.id) <= CACHE_LINE, "a switch checks one line");

/* Stands in for a thread that has no worker, so that no fast path tests for NULL. Never written. */
extern HIDDEN struct worker gr_no_worker;

extern HIDDEN struct worker *gr_workers; /* newest first; only grows */
extern HIDDEN struct pool gr_worker_pool, gr_cells;

/* The workers that have no thread. */
extern HIDDEN struct worker *gr_vacant_workers;
extern HIDDEN spinlock gr_workers_lock;

/* In a write of the worker and of its task. Ends the interval with `lapse`. */
void gr_worker_apply(struct worker *worker, struct lapse lapse);

/* In a write of the caller's worker. The same at a new reading, no earlier than `floor`. */
ticks_t gr_worker_settle(struct worker *worker, ticks_t floor);

/* Brings `cpu.last` of the caller's worker up to now, unless that would interrupt a write. */
void gr_worker_refresh(struct worker *worker);

/* Ends the interval, and opens one for the same task or for none. The caller is busy. */
void gr_worker_move(struct worker *worker, unsigned state, struct cell *cell);

/*
 * From any thread: the wall time up to which the worker would have run, had it stayed on a CPU
 * since it last settled. Valid within a read of the worker or of its task.
 */
ticks_t gr_worker_cpu_horizon(struct worker *worker);

static inline void worker_vacate(struct worker *worker)
{
	busy_lock(&gr_workers_lock);
	worker->next_vacant = gr_vacant_workers;
	gr_vacant_workers = worker;
	busy_unlock(&gr_workers_lock);
}

/* A stale pointer finds a free cell, or one that has since been made for someone else. */
static ALWAYS_INLINE struct cell *cell_cached(const grunning_account *account,
					      const struct worker *worker)
{
	struct cell *cell = worker->recent_cells[account->id % RECENT_CELLS];

	return likely(cell && load_acquire(cell->account) == account &&
		      load(cell->worker) == worker)
		       ? cell
		       : NULL;
}

/* Charges the open interval, of which `off_cpu` was no CPU time, to the worker and its accounts. */
static ALWAYS_INLINE void worker_close(struct worker *worker, unsigned state, struct lapse lapse)
{
	ticks_t wall = lapse.now - worker->since.wall, cpu = wall - lapse.off_cpu;

	context((worker->seq & 1) && state == worker->state);

	bump(worker->ticks_in[state], wall);
	if (likely(state == WORKER_RUNNING))
		cell_charge(worker->cell, wall, cpu);
	else if (worker->cell) /* A plain pthread's running time is its CPU time. */
		cell_charge(worker->cell, state == WORKER_PLAIN ? cpu : 0, cpu);
	else if (worker_is_attached(state))
		bump(worker->scheduler_cpu, cpu);
	store(worker->since.wall, lapse.now);
	bump(worker->since.cpu, cpu);
}

/* In a write of the worker. Ends the interval at a reading no earlier than `floor`. */
static ALWAYS_INLINE ticks_t worker_close_now(struct worker *worker, unsigned state, ticks_t floor)
{
	ticks_t now;

	if (!cpu_read_quickly(&worker->cpu, &gr_clock, &now) || unlikely(now < floor))
		return gr_worker_settle(worker, floor);
	store(worker->cpu.last, now);
	worker_close(worker, state, (struct lapse){ now, 0 });
	return now;
}

static ALWAYS_INLINE void worker_open(struct worker *worker, unsigned state,
				      grunning_account *account, struct cell *cell)
{
	store(worker->state, state);
	store(worker->account, account);
	store_release(worker->cell, cell);
}

#endif
