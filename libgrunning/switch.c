/* The transitions that a runtime reports. Each takes one clock reading, and ends in ledger_move().
 */
#include "libgrunning/task.h"

transition_hook *gr_hook;

static COLD void tell_hook(grunning_task *task, unsigned from, ticks_t spent)
{
	transition_hook *hook = load_acquire(gr_hook);

	tell_tracer(task ? TRACE_MOVED : TRACE_WORKER, task, from);
	if (hook && task)
		hook(task, from, task->ledger.state, ticks_to_ns(spent));
}

static ALWAYS_INLINE ticks_t leave_cpu(struct worker *worker, grunning_task *task, unsigned to,
				       struct reading now)
{
	bool was_running = task->ledger.state == GRUNNING_RUNNING;
	ticks_t spent = ledger_move(&task->ledger, to, now);

	if (likely(was_running))
		histogram_add(&worker->slices, spent);
	if (to == GRUNNING_PREEMPTED)
		bump(task->preemptions, 1);
	else if (to == GRUNNING_DEAD) /* The account that it last entered may now be released. */
		store(task->account, task->home);
	seq_write_end(&task->ledger.seq);
	return spent;
}

static ALWAYS_INLINE ticks_t enter_cpu(struct worker *worker, grunning_task *task,
				       struct reading now)
{
	bool was_queued = state_is_queued(task->ledger.state);
	ticks_t spent = ledger_move(&task->ledger, GRUNNING_RUNNING, now);

	if (was_queued)
		histogram_add(&worker->latencies, spent);
	seq_write_end(&task->ledger.seq);
	return spent;
}

/* The task is new to this worker, or its last slice was misbilled. */
static NOINLINE void rehome(struct worker *worker, grunning_task *task)
{
	store_release(task->worker, worker);
	task->cell = gr_cell_find(task->account, worker);
}

static COLD _Noreturn void bad_switch(const struct worker *worker, const grunning_task *next)
{
	if (!worker_is_attached(worker->record.state))
		misuse("grunning_switch() on a kernel thread that is not attached");
	if (next && next->ledger.state == GRUNNING_DEAD)
		misuse("grunning_switch() to a task that has exited");
	if (next && state_is_on_cpu(next->ledger.state))
		misuse("grunning_switch() to a task that runs on another kernel thread");
	misuse("grunning_switch() was told to leave a task in a state that is not off the CPU");
}

static ALWAYS_INLINE void book_switch(struct worker *worker, grunning_task *prev,
				      grunning_task *next, unsigned why)
{
	unsigned prev_was = worker->record.state;
	unsigned next_was = next ? next->ledger.state : GRUNNING_RUNNABLE;
	ticks_t prev_spent = 0, next_spent = 0;

	if (unlikely(prev ? state_is_on_cpu(why) || why > LAST_STATE
			  : !worker_is_attached(prev_was)) ||
	    unlikely(state_is_on_cpu(next_was) || next_was == GRUNNING_DEAD))
		bad_switch(worker, next);
	if (next && unlikely(!next->cell || next->cell->worker != worker ||
			     next->cell->account != next->account))
		rehome(worker, next);

	seq_write_begin(&worker->seq);
	if (prev)
		seq_write_begin(&prev->ledger.seq);
	if (next)
		seq_write_begin(&next->ledger.seq);

	struct reading now = worker_clocks(worker, next ? next->ledger.lastsched : INT64_MIN);

	worker_close_slice(worker, now);
	if (prev)
		prev_spent = leave_cpu(worker, prev, why, now);
	store(worker->record.task, next);
	if (next) {
		next_spent = enter_cpu(worker, next, now);
		worker_open_slice(worker, WORKER_RUNNING, next->account, next->cell);
	} else {
		worker_open_slice(worker, WORKER_SCHEDULER, NULL, NULL);
	}
	seq_write_end(&worker->seq);

	if (unlikely(load(gr_hooks_set))) {
		tell_hook(prev, prev_was, prev_spent);
		tell_hook(next, next_was, next_spent);
	}
}

static NOINLINE void switch_with_scheduler(struct worker *worker, grunning_task *prev,
					   grunning_task *next, unsigned why)
{
	book_switch(worker, prev, next, why);
}

EXPORT void grunning_switch(grunning_task *next, enum grunning_state why)
{
	struct worker *worker = gr_self.worker;
	grunning_task *prev = worker->record.task;

	if (unlikely(prev == next))
		return;
	/* Two copies, so that the one from task to task has no tests for NULL. */
	if (likely(prev && next))
		book_switch(worker, prev, next, why);
	else
		switch_with_scheduler(worker, prev, next, why);
}

/* A transition of a task that is on no CPU before or after. */
static ALWAYS_INLINE void move_off_cpu(grunning_task *task, unsigned to)
{
	struct ledger *ledger = &task->ledger;
	unsigned from = ledger->state;

	seq_write_begin(&ledger->seq);
	ticks_t spent =
		ledger_move(ledger, to, (struct reading){ clock_not_before(ledger->lastsched), 0 });

	if (to == GRUNNING_DEAD)
		store(task->account, task->home);
	seq_write_end(&ledger->seq);
	if (unlikely(load(gr_hooks_set)))
		tell_hook(task, from, spent);
}

EXPORT void grunning_task_ready(grunning_task *task)
{
	if (likely(state_is_waiting(task->ledger.state)))
		move_off_cpu(task, GRUNNING_RUNNABLE);
}

EXPORT void grunning_task_wait(grunning_task *task, enum grunning_state reason)
{
	unsigned state = task->ledger.state;

	if (!state_is_waiting(reason) || reason > LAST_STATE)
		misuse("grunning_task_wait() was given a state that is no reason to wait");
	if (state_is_queued(state) || state_is_waiting(state))
		move_off_cpu(task, reason);
}

EXPORT void grunning_task_exit(grunning_task *task)
{
	if (task == gr_self.worker->record.task)
		grunning_switch(NULL, GRUNNING_DEAD);
	else if (state_is_on_cpu(task->ledger.state))
		misuse("a task was ended while it runs on another kernel thread");
	else if (task->ledger.state != GRUNNING_DEAD)
		move_off_cpu(task, GRUNNING_DEAD);
}

/* Between RUNNING and SYSCALL, where the task keeps its kernel thread and its account. */
static void move_on_cpu(unsigned from, unsigned to)
{
	struct worker *worker = gr_self.worker;
	grunning_task *task = worker->record.task;

	if (worker->record.state != from)
		return;
	seq_write_begin(&worker->seq);
	seq_write_begin(&task->ledger.seq);

	struct reading now = worker_clocks(worker, INT64_MIN);

	worker_close_slice(worker, now);
	ticks_t spent = leave_cpu(worker, task, to, now);

	store(worker->record.state, to);
	seq_write_end(&worker->seq);
	if (unlikely(load(gr_hooks_set)))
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
