/* The transitions that a runtime reports. Each reads the clock once, and ends in ledger_advance().
 */
#include "libgrunning/ledger/switch.h"
#include "libgrunning/clock/guard.h"

static COLD void tell_hook(grunning_task *task, unsigned from, ticks_t spent)
{
	transition_hook *hook = load_acquire(gr_hook);

	tell_tracer(task ? TRACE_MOVED : TRACE_WORKER, task, from);
	if (hook && task)
		hook(task, from, task->ledger.state, ticks_to_ns(spent));
}

/* The task is written before the cell, and readers go the other way: none counts a wait twice. */
void gr_task_charge_waits(grunning_task *task, struct cell *cell)
{
	const struct ledger *ledger = &task->ledger;
	bool lives = ledger->state != GRUNNING_DEAD;
	ticks_t left = ledger->lastsched - task->born - ledger->ticks_in[GRUNNING_RUNNING] -
		       ledger->ticks_in[GRUNNING_SYSCALL];

	for (unsigned state = GRUNNING_RUNNABLE; left && state <= LAST_STATE; state++) {
		ticks_t total = ledger->ticks_in[state];
		ticks_t charged = task->charged_at ? task->charged[state] : 0;

		if (lives)
			store(task->charged[state], total);
		cell_charge_off_cpu(cell, state, total - charged);
		left -= total;
	}
	if (lives)
		task->charged_at = ledger->lastsched;
}

/* The account that the task last entered may be released from here on. */
static void leave_account(grunning_task *task, struct cell *cell)
{
	gr_task_charge_waits(task, cell);
	task_unlist(task);
	if (task->account != task->home && cell)
		bump(cell->guests, -1);
	store(task->account, task->home);
}

static ALWAYS_INLINE ticks_t leave_cpu(struct worker *worker, grunning_task *task, unsigned from,
				       unsigned to, ticks_t now)
{
	ticks_t spent = ledger_move(&task->ledger, from, to, now);

	if (likely(from == GRUNNING_RUNNING))
		histogram_add(&worker->slices, spent, &gr_clock);
	return spent;
}

static ALWAYS_INLINE ticks_t enter_cpu(struct worker *worker, grunning_task *task, unsigned from,
				       ticks_t now)
{
	ticks_t spent = ledger_move(&task->ledger, from, GRUNNING_RUNNING, now);

	if (is_background(task->account))
		task->ledger.cell = NULL;
	else if (likely(state_is_queued(from)))
		histogram_add(&worker->latencies, spent, &gr_clock);
	return spent;
}

/* The cell to charge for a task that is about to run here. */
static ALWAYS_INLINE struct cell *cell_for(grunning_task *task, struct worker *worker)
{
	if (likely(task->ledger.cell && task->worker == worker))
		return task->ledger.cell;

	struct cell *cell = gr_cell_find(task->account, worker);

	store_release(task->worker, worker);
	task->ledger.cell = cell_to_keep(cell, task->account);
	return cell;
}

/* Any switch, with the writes of the worker and both tasks open. Either task may be NULL. */
static ALWAYS_INLINE void record_switch(struct worker *worker, grunning_task *prev,
					grunning_task *next, unsigned why, struct cell *cell)
{
	unsigned prev_was = worker->state, next_was = next ? next->ledger.state : 0;
	ticks_t prev_spent = 0, next_spent = 0;
	ticks_t now = worker_close_now(worker, prev_was, next ? next->ledger.lastsched : INT64_MIN);

	if (prev) {
		prev_spent = leave_cpu(worker, prev, prev_was, why, now);
		if (why == GRUNNING_PREEMPTED)
			bump(prev->preemptions, 1);
		else if (why == GRUNNING_DEAD)
			leave_account(prev, worker->cell);
	}
	if (next) {
		next_spent = enter_cpu(worker, next, next_was, now);
		worker_open(worker, WORKER_RUNNING, cell->account, cell);
	} else {
		worker_open(worker, WORKER_SCHEDULER, NULL, NULL);
	}
	store_release(worker->task, next);
	if (prev)
		seq_write_end(&prev->ledger.seq);
	if (next)
		seq_write_end(&next->ledger.seq);
	seq_write_end(&worker->seq);
	if (unlikely(load(gr_clock.hooks_set))) {
		tell_hook(prev, prev_was, prev_spent);
		tell_hook(next, next_was, next_spent);
	}
}

static NOINLINE void record_task_switch(grunning_task *next, unsigned why, struct worker *worker,
					struct cell *cell)
{
	assume(worker->task && next);
	record_switch(worker, worker->task, next, why, cell);
}

/* Any switch, with the writes of both tasks open. */
static ALWAYS_INLINE void finish_switch(struct worker *worker, grunning_task *prev,
					grunning_task *next, unsigned why)
{
	struct cell *cell = next ? cell_for(next, worker) : NULL;

	seq_write_begin(&worker->seq);
	if (prev && next)
		record_task_switch(next, why, worker, cell);
	else
		record_switch(worker, prev, next, why, cell);
}

static NOINLINE void finish_task_switch(grunning_task *next, unsigned why, struct worker *worker)
{
	assume(worker->task && next);
	finish_switch(worker, worker->task, next, why);
}

static COLD _Noreturn void bad_switch(const struct worker *worker, const grunning_task *next)
{
	if (!worker_is_attached(worker->state))
		misuse("grunning_switch() on a kernel thread that is not attached");
	if (next && next->ledger.state == GRUNNING_DEAD)
		misuse("grunning_switch() to a task that has exited");
	if (next && state_is_on_cpu(next->ledger.state))
		misuse("grunning_switch() to a task that runs on another kernel thread");
	misuse("grunning_switch() was told to leave a task in a state that is not off the CPU");
}

static ALWAYS_INLINE bool may_leave_for(unsigned state)
{
	return !state_is_on_cpu(state) && state <= LAST_STATE;
}

static ALWAYS_INLINE bool may_run(unsigned state)
{
	return likely(!state_is_on_cpu(state)) && likely(state != GRUNNING_DEAD);
}

static NOINLINE void any_switch(grunning_task *next, unsigned why, struct worker *worker)
{
	grunning_task *prev = worker->task;

	if (prev == next)
		return;
	if (unlikely(prev ? !may_leave_for(why) : !worker_is_attached(worker->state)) ||
	    unlikely(next && !may_run(next->ledger.state)))
		bad_switch(worker, next);
	if (prev)
		seq_write_begin(&prev->ledger.seq);
	if (next)
		seq_write_begin(&next->ledger.seq);
	if (!prev)
		finish_switch(worker, NULL, next, why);
	else if (!next)
		finish_switch(worker, prev, NULL, why);
	else
		finish_task_switch(next, why, worker);
}

/* The states whose time is all that there is to record. */
static ALWAYS_INLINE bool is_yield_or_wait(unsigned state)
{
	return likely(state == GRUNNING_RUNNABLE) ||
	       (state_is_waiting(state) && state <= LAST_STATE);
}

/* switch_accounts_quickly() may have opened the worker's write too. */
EXPORT void grunning_sched_finish_switch(grunning_task *next, enum grunning_state why,
					 struct worker *worker)
{
	if (worker->seq & 1)
		record_task_switch(next, why, worker, next->ledger.cell);
	else
		finish_task_switch(next, why, worker);
}

static NOINLINE void switch_accounts(grunning_task *next, unsigned why, struct worker *worker)
{
	assume(why != GRUNNING_DEAD);
	if (!switch_accounts_quickly((struct task_switch){ &gr_clock, worker, worker->task, next,
							   why, GRUNNING_RUNNABLE }))
		grunning_sched_finish_switch(next, why, worker);
}

EXPORT void grunning_switch(grunning_task *next, enum grunning_state why)
{
	struct worker *worker = gr_self.worker;

	if (unlikely(!next) || unlikely(next->ledger.state != GRUNNING_RUNNABLE) ||
	    unlikely(worker->state) || unlikely(!is_yield_or_wait(why))) {
		any_switch(next, why, worker);
		return;
	}
	assume(why != GRUNNING_DEAD);

	enum switch_progress progress = switch_quickly((struct task_switch){
		&gr_clock, worker, worker->task, next, why, GRUNNING_RUNNABLE });

	if (progress == SWITCH_CHANGES_CELL)
		switch_accounts(next, why, worker);
	else if (progress == SWITCH_IS_UNUSUAL)
		grunning_sched_finish_switch(next, why, worker);
}

EXPORT struct worker *grunning_sched_worker(const char *release)
{
	return strcmp(release, PACKAGE_VERSION) ? NULL : gr_self.worker;
}

/* A transition of a task that is on no CPU before or after. `cell` is for one that dies. */
static ALWAYS_INLINE void move_off_cpu(grunning_task *task, unsigned to, struct cell *cell)
{
	struct ledger *ledger = &task->ledger;
	unsigned from = ledger->state;

	assume(!state_is_on_cpu(from) && !state_is_on_cpu(to));
	seq_write_begin(&ledger->seq);

	ticks_t spent = ledger_move(ledger, from, to, clock_not_before(ledger->lastsched));

	if (to == GRUNNING_DEAD)
		leave_account(task, cell);
	seq_write_end(&ledger->seq);
	if (unlikely(load(gr_clock.hooks_set)))
		tell_hook(task, from, spent);
}

EXPORT void grunning_task_ready(grunning_task *task)
{
	if (likely(state_is_waiting(task->ledger.state)))
		move_off_cpu(task, GRUNNING_RUNNABLE, NULL);
}

EXPORT void grunning_task_wait(grunning_task *task, enum grunning_state reason)
{
	unsigned state = task->ledger.state;

	if (!state_is_waiting(reason) || reason > LAST_STATE)
		misuse("grunning_task_wait() was given a state that is no reason to wait");
	if (state_is_queued(state) || state_is_waiting(state))
		move_off_cpu(task, reason, NULL);
}

void gr_task_end(grunning_task *task, struct worker *worker)
{
	if (!worker)
		add_fetch(gr_guards.misbilled, 1);
	move_off_cpu(task, GRUNNING_DEAD, worker ? gr_cell_find(task->account, worker) : NULL);
}

/* Between RUNNING and SYSCALL, where the task keeps its kernel thread and its account. */
static void move_on_cpu(unsigned from, unsigned to)
{
	struct worker *worker = gr_self.worker;
	grunning_task *task = worker->task;

	if (worker->state != from)
		return;
	seq_write_begin(&worker->seq);
	seq_write_begin(&task->ledger.seq);

	ticks_t spent =
		leave_cpu(worker, task, from, to, worker_close_now(worker, from, INT64_MIN));

	store(worker->state, to);
	seq_write_end(&task->ledger.seq);
	seq_write_end(&worker->seq);
	if (unlikely(load(gr_clock.hooks_set)))
		tell_hook(task, from, spent);
}

EXPORT void grunning_syscall_begin(void)
{
	move_on_cpu(GRUNNING_RUNNING, GRUNNING_SYSCALL);
}

EXPORT void grunning_syscall_end(void)
{
	move_on_cpu(GRUNNING_SYSCALL, GRUNNING_RUNNING);
}
