/*
 * The usual switch: to a task that last ran here, in the same account as the one that leaves. Equal
 * cells show both. It leaves the worker's interval open, so it writes the two ledgers and the
 * histograms, and nothing else.
 *
 * grunning_switch() is this, with checks for misuse. libgrunning-rt inlines it, so that a yield
 * calls no function and has no registers to save but in its switch of stacks. So nothing here may
 * name one of the library's variables, and the two libraries must be of one release.
 */
#ifndef GRUNNING_SWITCH_H
#define GRUNNING_SWITCH_H

#include "libgrunning/ledger/birth.h"

/* One switch, between two tasks. All but the pointers are constants where speed counts. */
struct task_switch {
	const struct clock *clock;
	struct worker *worker; /* the caller's */
	grunning_task *prev, *next;
	unsigned why;	   /* RUNNABLE, a reason to wait, or DEAD */
	unsigned next_was; /* RUNNABLE, or a reason to wait */
};

/* With both writes open. False if the reading is of no use, or behind another CPU's. */
static ALWAYS_INLINE bool read_for_switch(struct task_switch at, ticks_t *now)
{
	return cpu_read_quickly(&at.worker->cpu, at.clock, now) &&
	       likely(*now - at.next->ledger.lastsched >= 0);
}

/* Records such a reading, but not in the worker's interval, and ends both writes. */
static ALWAYS_INLINE void record_quick_switch(struct task_switch at, ticks_t now)
{
	struct ledger *prev = &at.prev->ledger, *next = &at.next->ledger;
	ticks_t slice = now - prev->lastsched, wait = now - next->lastsched;

	store(at.worker->cpu.last, now);
	ledger_advance(prev, GRUNNING_RUNNING, at.why, now, slice);
	ledger_advance(next, at.next_was, GRUNNING_RUNNING, now, wait);
	histogram_add(&at.worker->slices, slice, at.clock);
	if (at.next_was == GRUNNING_RUNNABLE)
		histogram_add(&at.worker->latencies, wait, at.clock);
	if (at.why == GRUNNING_DEAD)
		cell_charge_off_cpu(next->cell, GRUNNING_RUNNABLE,
				    prev->ticks_in[GRUNNING_RUNNABLE]);
	store_release(at.worker->task, at.next);
	seq_write_end(&prev->seq);
	seq_write_end(&next->seq);
}

/* Whether all that a task owes its account, as it ends, is its time in the queue. */
static ALWAYS_INLINE bool owes_only_queueing(const grunning_task *task)
{
	return likely(task_only_queued_and_ran(task)) && likely(!task->charged_at) &&
	       likely(!load_flag(task->listed));
}

/* How far a switch has got. Unless it is done, the writes of both tasks are open. */
enum switch_progress {
	SWITCH_DONE,
	SWITCH_CHANGES_CELL, /* switch_accounts_quickly() may finish it */
	SWITCH_IS_UNUSUAL,   /* grunning_sched_finish_switch() can finish any */
};

static ALWAYS_INLINE enum switch_progress switch_quickly(struct task_switch at)
{
	ticks_t now;

	context(at.prev == at.worker->task && at.next != at.prev);

	seq_write_begin(&at.prev->ledger.seq);
	seq_write_begin(&at.next->ledger.seq);
	if (unlikely(at.next->ledger.state != at.next_was) ||
	    unlikely(at.worker->state | load_flag(at.clock->hooks_set)))
		return SWITCH_IS_UNUSUAL;
	if (unlikely(at.next->ledger.cell != at.worker->cell))
		return SWITCH_CHANGES_CELL;
	if ((at.why == GRUNNING_DEAD && !owes_only_queueing(at.prev)) || !read_for_switch(at, &now))
		return SWITCH_IS_UNUSUAL;
	record_quick_switch(at, now);
	return SWITCH_DONE;
}

/*
 * Finishes a yield or a wait between two accounts, and closes the worker's interval. It fails if
 * the policy is due a report, and may then leave the worker's write open too.
 */
static ALWAYS_INLINE bool switch_accounts_quickly(struct task_switch at)
{
	struct worker *worker = at.worker;
	const grunning_task *next = at.next;
	ticks_t now;

	if (unlikely(!next->ledger.cell) || unlikely(next->worker != worker) ||
	    is_background(next->account))
		return false;
	seq_write_begin(&worker->seq);
	if (!read_for_switch(at, &now) || cell_is_due(worker->cell, now - worker->since.wall))
		return false;

	ticks_t wall = now - worker->since.wall;
	struct cell *cell = worker->cell;

	bump(worker->ticks_in[WORKER_RUNNING], wall);
	store(worker->since.wall, now);
	bump(worker->since.cpu, wall);
	bump(cell->own_cpu, wall);
	cell_add_usage(cell, wall, wall);
	store(worker->account, next->account);
	store_release(worker->cell, next->ledger.cell);
	record_quick_switch(at, now);
	seq_write_end(&worker->seq);
	return true;
}

/* grunning_task_ready() for a task that waits. False if that is needed after all. */
static ALWAYS_INLINE bool task_ready_quickly(const struct clock *clock, grunning_task *task)
{
	struct ledger *ledger = &task->ledger;
	unsigned from = ledger->state;

	if (unlikely(!state_is_waiting(from)) || unlikely(load_flag(clock->hooks_set)) ||
	    unlikely(!clock->counter))
		return false;
	seq_write_begin(&ledger->seq);

	ticks_t skew = load_acquire(clock->skew); /* First, as in clock_now(). */
	ticks_t now = skew + counter_read(), spent = now - ledger->lastsched;

	if (likely(spent >= 0))
		ledger_advance(ledger, from, GRUNNING_RUNNABLE, now, spent);
	seq_write_end(&ledger->seq); /* Off the CPU, an empty write misleads no reader. */
	return likely(spent >= 0);
}

#endif
