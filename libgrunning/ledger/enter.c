/* Entering an account, in a task or on a plain pthread. */
#include "libgrunning/clock/guard.h"
#include "libgrunning/ledger/attach.h"
#include "libgrunning/ledger/task.h"

EXPORT grunning_account *grunning_account_current(void)
{
	grunning_account *account = current_account();

	return account == gr_root ? NULL : account;
}

static NOINLINE void enter_in_task(struct worker *worker, grunning_account *account)
{
	grunning_task *task = worker->task;
	struct cell *cell = account == gr_root ? &worker->root_cell : cell_cached(account, worker);

	if (unlikely(!cell))
		cell = gr_cell_find(account, worker);
	if (task->charged_at != task->ledger.lastsched)
		gr_task_charge_waits(task, worker->cell);
	if (task->account != task->home)
		bump(worker->cell->guests, -1);
	if (account != task->home)
		bump(cell->guests, 1);
	if (task->flags) {
		task_unlist(task);
		store(task->flags->must_ask, true);
		store(task->flags->governed, true);
		store(task->flags->may_be_stopped, true);
	}
	store_release(task->account, account);
	task->ledger.cell = cell_to_keep(cell, account);
	worker_move(worker, worker->state, worker->state, cell->account, cell);
}

/* The thread has no worker yet, or no cell at hand, or is a scheduler. */
static NOINLINE void enter_plain_slowly(void)
{
	struct worker *worker = gr_self.worker;

	if (!worker_is_attached(worker->state) && !(worker = gr_worker_own()))
		add_fetch(gr_guards.misbilled, 1);
	else
		gr_worker_charge_plain(worker);
}

static ALWAYS_INLINE void enter_plain(struct worker *worker, grunning_account *account)
{
	struct cell *cell = account ? cell_cached(account, worker) : NULL;

	gr_self.plain_account = account;
	if (cell && worker->state == WORKER_VACANT)
		worker_move(worker, WORKER_VACANT, WORKER_PLAIN, account, cell);
	else if ((cell || !account) && worker->state == WORKER_PLAIN)
		worker_move(worker, WORKER_PLAIN, cell ? WORKER_PLAIN : WORKER_VACANT, account,
			    cell);
	else
		enter_plain_slowly();
}

EXPORT grunning_account *grunning_account_enter(grunning_account *account)
{
	struct worker *worker = gr_self.worker;
	grunning_task *task = worker->task;
	grunning_account *previous = gr_self.plain_account;

	if (task)
		previous = task->account == gr_root ? NULL : task->account;
	if (account == previous)
		return previous;
	if (account && unlikely(load(account->references) <= 0))
		misuse("grunning_account_enter() on an account that was released");

	busy_begin();
	if (task)
		enter_in_task(worker, account ? account : gr_root);
	else
		enter_plain(worker, account);
	tell_tracer(TRACE_ENTERED, task, 0);
	busy_end();
	return previous;
}
