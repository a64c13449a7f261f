/*
 * Waking the tasks of a stopped account, and no others.
 *
 * 1. Before its first cancellable wait in an account, a task lists itself there. It stays listed
 *    until it leaves, so later waits cost nothing. Tasks in the root are not listed.
 * 2. A stop marks the account and its descendants, and queues the account (group.c).
 * 3. The scheduler's background thread takes the listed tasks, sets their `may_be_stopped`, and
 *    ends the waits that it finds. A wait that begins later sees the flag.
 */
#include "libgrunning/control/budget.h"

#define BATCH 256

struct batch {
	void (*wake)(grunning_task *const *tasks, unsigned count);
	unsigned count;
	grunning_task *tasks[BATCH];
};

EXPORT bool grunning_sched_is_stopped(grunning_task *task)
{
	grunning_account *account = task->account;

	store_ordered(task->flags->may_be_stopped, false);
	if (account != gr_root && !load_ordered(task->listed)) {
		busy_lock(&account->waiters_lock);
		list_append(&account->waiters, &task->waiter);
		store(task->listed, true);
		busy_unlock(&account->waiters_lock);
	}
	if (likely(!account_check_stop(account)))
		return false;
	store(task->flags->may_be_stopped, true);
	return true;
}

static void flush(struct batch *batch)
{
	if (batch->count)
		batch->wake(batch->tasks, batch->count);
	batch->count = 0;
}

static void take_waiters(grunning_account *account, struct batch *batch)
{
	for (bool more = true; more && load(account->terms.stopped);) {
		busy_lock(&account->waiters_lock);
		while (batch->count < BATCH && account->waiters.first) {
			grunning_task *task =
				container_of(list_pop(&account->waiters), grunning_task, waiter);

			/* Once it is seen to be unlisted, the task may end. */
			store_ordered(task->flags->may_be_stopped, true);
			store_ordered(task->listed, false);
			batch->tasks[batch->count++] = task;
		}
		more = account->waiters.first;
		busy_unlock(&account->waiters_lock);
		if (batch->count == BATCH)
			flush(batch);
	}
}

static int take_any(grunning_task *task, void *arg)
{
	struct batch *batch = arg;
	struct grunning_sched_flags *flags = load_acquire(task->flags);

	if (flags) {
		store_ordered(flags->may_be_stopped, true);
		batch->tasks[batch->count++] = task;
	}
	if (batch->count == BATCH)
		flush(batch);
	return 0;
}

/* A reference keeps our place in the walk while the lock is dropped. */
static void take_subtree(grunning_account *top, struct batch *batch)
{
	account_get(top);
	for (grunning_account *at = top, *next; at; at = next) {
		take_waiters(at, batch);
		busy_lock(&gr_accounts_lock);
		for (next = account_walk(top, at, true); next && !account_try_get(next);)
			next = account_walk(top, next, false);
		busy_unlock(&gr_accounts_lock);
		gr_account_put(at);
	}
}

static grunning_account *next_stopped(void)
{
	busy_lock(&gr_accounts_lock);

	grunning_account *account = gr_stopped_accounts;

	if (account) {
		gr_stopped_accounts = account->next_stopped;
		account->wake_pending = false;
	}
	busy_unlock(&gr_accounts_lock);
	return account;
}

EXPORT int64_t grunning_sched_wake_stopped(void (*wake)(grunning_task *const *tasks,
							unsigned count))
{
	struct batch batch = { .wake = wake };
	int64_t left = gr_groups_fire_timers();

	for (grunning_account *account; (account = next_stopped()); gr_account_put(account)) {
		if (account == gr_root)
			grunning_task_foreach(take_any, &batch);
		else
			take_subtree(account, &batch);
	}
	flush(&batch);
	return left;
}

EXPORT void grunning_sched_watch(void (*notify)(void))
{
	busy_lock(&gr_accounts_lock);
	gr_stop_watcher = notify;
	busy_unlock(&gr_accounts_lock);
	for (grunning_account *account; !notify && (account = next_stopped());)
		gr_account_put(account);
}

/* For a process that looks deadlocked, so it may take its time. */
EXPORT bool grunning_sched_stop_is_coming(void)
{
	bool found = false;

	busy_lock(&gr_accounts_lock);
	for (grunning_account *at = gr_root; at && !found; at = account_walk(gr_root, at, true)) {
		const struct group *group = at->group;

		if (group && group->account == at && !group->stop)
			found = group->budget.deadline != INT64_MAX ||
				load(group->budget.limit_at) <= ticks_to_ns(gr_cells_sum(at).cpu);
		found |= at->wake_pending;
	}
	busy_unlock(&gr_accounts_lock);
	return found;
}
