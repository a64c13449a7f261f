/* A task: one green thread's ledger, its account and its name. */
#ifndef GRUNNING_TASK_H
#define GRUNNING_TASK_H

#include "libgrunning/ledger/hooks.h"
#include "libgrunning/ledger/worker.h"

#include <grunning/embed.h>
#include <grunning/sched.h>

#define NAME_WORDS ((GRUNNING_TASK_NAME_MAX + 1) / 8)

struct grunning_task {
	struct ledger ledger;

	/* Zero at birth, like the end of the ledger, so that a few wide stores clear them. */
	uint64_t preemptions;
	grunning_stopwatch *stopwatch; /* the innermost running one */
	ticks_t running_mark;	       /* Observers write these two; see high_water(). */
	ticks_t cpu_mark;

	/* As given to grunning_task_set_stack(). */
	void *stack_low;
	void *stack_high;
	void *const *saved_sp;
	const void *saved_pc;

	grunning_account *account; /* charged now; borrowed, unless it is `home` */
	grunning_account *home;	   /* born into, and referenced */
	struct worker *worker;	   /* that runs it, or ran it last */
	uint64_t id;		   /* 0 while the task is free */
	ticks_t born;
	ticks_t charged_at; /* `lastsched` when `charged` was last written, or 0 */
	void *next_free;

	/* For a scheduler that uses <grunning/sched.h>. */
	struct grunning_sched_flags *flags; /* or NULL */
	bool listed;			    /* in `account->waiters` */
	bool holds_groups;		    /* `control` may have references to give up */
	struct link waiter;

	seq_t name_seq; /* Not the ledger's: observers take a write there to update its totals. */
	union {
		char name[GRUNNING_TASK_NAME_MAX + 1];
		uint64_t name_words[NAME_WORDS]; /* copied by the word, under name_seq */
	};

	/*
	 * How much of the time in each state that has no kernel thread is in accounts' cells. The
	 * rest belongs to `account`, and is charged when the task leaves it. A switch does nothing.
	 */
	ticks_t charged[GRUNNING_STATES];

	uint64_t control[14]; /* room for control/, which is at first zero and is never reset */

	char data[GRUNNING_TASK_DATA_SIZE] CACHE_ALIGNED;
};

_Static_assert(offsetof(grunning_task, ledger.ticks_in[GRUNNING_RUNNABLE]) < CACHE_LINE,
	       "a yield touches one line of a task");

extern HIDDEN struct pool gr_tasks;

/*
 * Owner, as the task leaves its account for another, or has just died. Charges its waits to `cell`,
 * the caller's in that account.
 */
void gr_task_charge_waits(grunning_task *task, struct cell *cell);

/* Owner. Ends a task that is off the CPU. `worker` is the caller's, or NULL. */
void gr_task_end(grunning_task *task, struct worker *worker);

static inline grunning_account *current_account(void)
{
	const grunning_task *task = gr_self.worker->task;

	if (task)
		return task->account;
	return gr_self.plain_account ? gr_self.plain_account : gr_root;
}

static ALWAYS_INLINE void task_set_stack(grunning_task *task, void *low, void *high,
					 void *const *saved_sp, const void *pc)
{
	task->stack_low = low;
	task->stack_high = high;
	task->saved_sp = saved_sp;
	task->saved_pc = pc;
}

/* Owner. Whether it has spent no time in any other state, as is true of most short tasks. */
static ALWAYS_INLINE bool task_only_queued_and_ran(const grunning_task *task)
{
	const struct ledger *ledger = &task->ledger;

	return ledger->lastsched - task->born ==
	       ledger->ticks_in[GRUNNING_RUNNING] + ledger->ticks_in[GRUNNING_RUNNABLE];
}

/* Owner, as the task leaves its account. */
static inline void task_unlist(grunning_task *task)
{
	if (likely(!load_acquire(task->listed)))
		return;
	busy_lock(&task->account->waiters_lock);
	if (task->listed)
		list_remove(&task->account->waiters, &task->waiter);
	store(task->listed, false);
	busy_unlock(&task->account->waiters_lock);
}

/* Whether the calling thread is in mid-write, as a signal handler may find it. */
static ALWAYS_INLINE bool worker_is_writing(const struct worker *worker)
{
	const grunning_task *task = load(worker->task);

	return (load(worker->seq) | (task ? load(task->ledger.seq) : 0)) & 1;
}

/* gr_worker_move() from the state `was`. */
static ALWAYS_INLINE void worker_move(struct worker *worker, unsigned was, unsigned state,
				      grunning_account *account, struct cell *cell)
{
	seq_write_begin(&worker->seq);
	worker_close_now(worker, was, INT64_MIN);
	worker_open(worker, state, account, cell);
	seq_write_end(&worker->seq);
	tell_tracer(TRACE_WORKER, NULL, was);
}

#endif
