/*
 * The usual birth and end of a task, from and to the cache of a worker that is running another.
 * libgrunning-rt inlines these, under the rules of switch.h.
 */
#ifndef GRUNNING_BIRTH_H
#define GRUNNING_BIRTH_H

#include "libgrunning/ledger/task.h"

/*
 * Opens a write, since a stale observer may still be reading the task, and makes it a new one with
 * no name. task_publish() ends the write.
 */
static ALWAYS_INLINE void task_reset(grunning_task *task, struct worker *worker,
				     grunning_account *account, struct cell *cell, ticks_t now)
{
	struct ledger *ledger = &task->ledger;

	seq_write_begin(&ledger->seq);
	if (unlikely(!task_only_queued_and_ran(task)) || unlikely(task->charged_at)) {
		for (int state = 0; state < GRUNNING_STATES; state++) {
			store(ledger->ticks_in[state], 0);
			store(task->charged[state], 0);
		}
		task->charged_at = 0;
	}
	store_merged(ledger->longest_slice, 0);
	store_merged(ledger->state, GRUNNING_RUNNABLE);
	store_merged(ledger->lastsched, now);
	store_merged(ledger->switches, 0);
	ledger->cell = cell;
	store_merged(ledger->ticks_in[GRUNNING_RUNNING], 0);
	store_merged(ledger->ticks_in[GRUNNING_RUNNABLE], 0);
	store_merged(ledger->off_cpu, 0);
	store_merged(ledger->settled.wall, 0);
	store_merged(ledger->settled.cpu, 0);
	store_merged(task->preemptions, 0);
	task->stopwatch = NULL;
	store_merged(task->running_mark, 0);
	store_merged(task->cpu_mark, 0);
	task_set_stack(task, NULL, NULL, NULL, NULL);
	store_merged(task->born, now);
	store_merged(task->name_words[0], 0);
	task->home = account;
	store_release(task->worker, worker);
	store_release(task->account, account);
}

static ALWAYS_INLINE void task_publish(grunning_task *task, uint64_t id)
{
	store_release(task->id, id);
	seq_write_end(&task->ledger.seq);
}

/*
 * grunning_task_create() with no options, or NULL if that is needed after all. The task's `flags`
 * are still those of the last task in its memory, for the caller to replace.
 */
static ALWAYS_INLINE grunning_task *task_create_quickly(const struct clock *clock,
							struct worker *worker)
{
	const grunning_task *parent = worker->task;
	ticks_t now;

	if (unlikely(!worker->cached_tasks) ||
	    unlikely(worker->next_task_id == worker->task_ids_end) ||
	    unlikely(load_flag(clock->hooks_set)) || unlikely(is_background(parent->account)) ||
	    !cpu_read_quickly(&worker->cpu, clock, &now))
		return NULL;

	grunning_task *task = worker->task_cache[--worker->cached_tasks];

	account_get(parent->account);
	task_reset(task, worker, parent->account, parent->ledger.cell, now);
	task_publish(task, worker->next_task_id++);
	return task;
}

/* grunning_sched_attach() for a plain task's flags. False if its account has a group. */
static ALWAYS_INLINE bool task_attach_quickly(grunning_task *task,
					      struct grunning_sched_flags *flags)
{
	if (load_flag(task->home->group) || unlikely(load_flag(task->holds_groups)))
		return false;
	store_release(task->flags, flags);
	return true;
}

/* Makes a dead task free, in the eyes of observers. */
static ALWAYS_INLINE void task_withdraw(grunning_task *task, grunning_account *root)
{
	seq_write_begin(&task->ledger.seq);
	store(task->id, 0);
	store(task->account, root);
	seq_write_end(&task->ledger.seq);
}

/*
 * grunning_task_destroy() for a dead task whose home outlives it: the root, or the account that the
 * running task is in. False if that is needed after all.
 */
static ALWAYS_INLINE bool task_destroy_quickly(struct worker *worker, grunning_task *task)
{
	grunning_account *home = task->home, *root = home;

	context(task->id && task->ledger.state == GRUNNING_DEAD);

	if (home->parent) {
		if (!worker->task || worker->task->account != home)
			return false;
		root = worker->root_cell.account;
	}
	if (unlikely(load_flag(task->holds_groups)) || unlikely(worker->cached_tasks == TASK_CACHE))
		return false;
	task_withdraw(task, root);
	if (home != root && unlikely(!add_fetch(home->references, -1)))
		misuse(RELEASED_FROM_INSIDE);
	worker->task_cache[worker->cached_tasks++] = task;
	return true;
}

#endif
