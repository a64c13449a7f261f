/* What libgrunning keeps for each kernel thread: its clocks, its open slice and its totals. */
#ifndef GRUNNING_WORKER_H
#define GRUNNING_WORKER_H

#include "libgrunning/ledger/account.h"
#include "libgrunning/ledger/histogram.h"
#include "libgrunning/ledger/ledger.h"

/* What a sampler reads, from a signal handler or from BPF. See debug.h. */
struct record {
	uint32_t version;
	uint32_t state; /* an enum worker_state */
	grunning_task *task;
	grunning_account *account; /* NULL if nobody is being charged */
};

#define TASK_CACHE 64

/*
 * Written by its own kernel thread alone. When that thread exits, the next one takes the worker
 * over, cells and histograms included; so workers are never freed, and no total is ever lost.
 */
struct worker {
	struct record record;
	seq_t seq;	      /* covers the record, `since`, `cell`, `ticks_in` and all our cells */
	struct reading since; /* when the open slice began */
	struct cell *cell;    /* where it will be charged, if anywhere */

	/*
	 * The latest values that the thread's own clock reads have used. They are kept apart from
	 * `since` because a read can be interrupted by a switch, and then stores an old value.
	 */
	struct reading last_read;
	struct cpu_clock cpu;

	ticks_t ticks_in[WORKER_STATES]; /* since `attached_at` */
	ticks_t attached_at;
	ticks_t scheduler_cpu;
	struct cell root_cell;
	struct histogram slices;
	struct histogram latencies;

	uint64_t next_task_id; /* in a block reserved for this worker */
	unsigned cached_tasks;
	void *task_cache[TASK_CACHE];

	struct worker *next; /* of all workers; fixed */
	unsigned index;
	int tid;
	bool taken;
};

/* Each kernel thread's own. */
struct self {
	struct worker *worker;		 /* never NULL: a vacant stand-in at first */
	unsigned busy;			 /* while above zero, the thread must not be preempted */
	grunning_account *plain_account; /* entered outside any task; NULL is the root */
	grunning_stopwatch *stopwatch;	 /* the innermost, outside any task */
};

extern HIDDEN THREAD_LOCAL struct self gr_self;
extern HIDDEN struct worker gr_no_worker;
extern HIDDEN struct worker *gr_workers; /* newest first; only grows */

/* Closes the open slice and opens one for the same task, or for none. The caller is busy. */
void gr_worker_move(struct worker *worker, unsigned state, grunning_account *account,
		    struct cell *cell);

/* From any thread: the CPU time that the worker has burnt since one of its own readings. */
ticks_t gr_worker_cpu_since(struct worker *worker, struct reading since);

/* The calling thread's clocks, for a read that is not a switch. */
struct reading gr_worker_read(struct worker *worker);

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

static ALWAYS_INLINE bool was_interrupted(const struct worker *worker, seq_t seen)
{
	signal_fence();
	return unlikely(load(worker->seq) != seen);
}

static inline grunning_account *current_account(void)
{
	grunning_account *account = gr_self.worker->record.account;

	if (!account)
		account = gr_self.plain_account;
	return account ? account : gr_root;
}

/* Both clocks, no earlier than `floor` or than any reading that this worker has used. */
static ALWAYS_INLINE struct reading worker_clocks(struct worker *worker, ticks_t floor)
{
	struct reading now = {
		.wall = max64(floor, max64(worker->since.wall, worker->last_read.wall)),
		.cpu = max64(worker->since.cpu, worker->last_read.cpu),
	};

	now.wall = clock_not_before(now.wall);
	if (unlikely(!cpu_is_settled(&worker->cpu, now.wall)))
		return gr_cpu_settle(&worker->cpu, now);
	now.cpu = cpu_estimate(&worker->cpu, now.wall, now.cpu);
	return now;
}

/* The wall clock, if it is the CPU's counter and has not gone back. */
static ALWAYS_INLINE bool worker_wall_quickly(const struct worker *worker, ticks_t *now)
{
	if (unlikely(!gr_clock.counter))
		return false;
	*now = load_acquire(gr_clock.skew);
	*now += counter_read();
	return likely(*now >= worker->last_read.wall && *now >= worker->since.wall);
}

/* worker_clocks(), if neither clock needs correcting. */
static ALWAYS_INLINE bool worker_clocks_quickly(struct worker *worker, struct reading *now)
{
	if (!worker_wall_quickly(worker, &now->wall) || !cpu_is_settled(&worker->cpu, now->wall))
		return false;
	now->cpu = cpu_estimate(&worker->cpu, now->wall,
				max64(worker->since.cpu, worker->last_read.cpu));
	return true;
}

/* Charges the open slice to the worker and its accounts. */
static ALWAYS_INLINE void worker_close_slice(struct worker *worker, unsigned state,
					     struct reading now)
{
	ticks_t wall = now.wall - worker->since.wall;
	ticks_t cpu = now.cpu - worker->since.cpu;

	context((worker->seq & 1) && state == worker->record.state);

	bump(worker->ticks_in[state], wall);
	if (likely(state == WORKER_RUNNING))
		cell_charge(worker->cell, wall, cpu);
	else if (worker->cell) /* A plain pthread's running time is its CPU time. */
		cell_charge(worker->cell, state == WORKER_PLAIN ? cpu : 0, cpu);
	else if (worker_is_attached(state))
		bump(worker->scheduler_cpu, cpu);
	store(worker->since.wall, now.wall);
	store(worker->since.cpu, now.cpu);
}

static ALWAYS_INLINE void worker_open_slice(struct worker *worker, unsigned state,
					    grunning_account *account, struct cell *cell)
{
	store(worker->record.state, state);
	store(worker->record.account, account);
	store_release(worker->cell, cell);
}

#endif
