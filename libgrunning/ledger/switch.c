/* The transitions that a runtime reports. Each reads the clock once, and ends in ledger_move(). */
#include "libgrunning/ledger/task.h"

static COLD void tell_hook(grunning_task *task, unsigned from, ticks_t spent)
{
	transition_hook *hook = load_acquire(gr_hook);

	tell_tracer(task ? TRACE_MOVED : TRACE_WORKER, task, from);
	if (hook && task)
		hook(task, from, task->ledger.state, ticks_to_ns(spent));
}

static ALWAYS_INLINE ticks_t leave_cpu(struct worker *worker, grunning_task *task, unsigned from,
				       unsigned to, struct reading now)
{
	ticks_t spent = ledger_move(&task->ledger, from, to, now);

	if (likely(from == GRUNNING_RUNNING))
		histogram_add(&worker->slices, spent);
	if (to == GRUNNING_PREEMPTED)
		bump(task->preemptions, 1);
	else if (to == GRUNNING_DEAD) /* The account that it last entered may now be released. */
		store(task->account, task->home);
	seq_write_end(&task->ledger.seq);
	return spent;
}

static ALWAYS_INLINE ticks_t enter_cpu(struct worker *worker, grunning_task *task, unsigned from,
				       struct reading now)
{
	ticks_t spent = ledger_move(&task->ledger, from, GRUNNING_RUNNING, now);

	if (likely(state_is_queued(from)))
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

/* One switch: the states that its tasks leave, and then how long they were in them. */
struct change {
	grunning_task *prev, *next;
	unsigned prev_was, next_was, why;
	ticks_t prev_spent, next_spent;
};

static ALWAYS_INLINE bool may_leave_for(unsigned state)
{
	return !state_is_on_cpu(state) && state <= LAST_STATE;
}

static ALWAYS_INLINE bool may_run(unsigned state)
{
	return likely(!state_is_on_cpu(state)) && likely(state != GRUNNING_DEAD);
}

static ALWAYS_INLINE bool is_at_home(const grunning_task *task, const struct worker *worker)
{
	const struct cell *cell = task->cell;

	return likely(cell) && likely(cell->worker == worker) &&
	       likely(cell->account == task->account);
}

static ALWAYS_INLINE void open_writes(struct worker *worker, grunning_task *prev,
				      grunning_task *next)
{
	seq_write_begin(&worker->seq);
	if (prev)
		seq_write_begin(&prev->ledger.seq);
	if (next)
		seq_write_begin(&next->ledger.seq);
}

/* Closes the writes too. */
static ALWAYS_INLINE void account_for(struct worker *worker, struct change *change,
				      struct reading now)
{
	grunning_task *prev = change->prev, *next = change->next;

	worker_close_slice(worker, change->prev_was, now);
	if (prev)
		change->prev_spent = leave_cpu(worker, prev, change->prev_was, change->why, now);
	store(worker->record.task, next);
	if (next) {
		change->next_spent = enter_cpu(worker, next, change->next_was, now);
		worker_open_slice(worker, WORKER_RUNNING, next->account, next->cell);
	} else {
		worker_open_slice(worker, WORKER_SCHEDULER, NULL, NULL);
	}
	seq_write_end(&worker->seq);
}

/* Called with the writes open. */
static NOINLINE void finish_switch(grunning_task *next, unsigned why, struct worker *worker)
{
	struct change change = {
		.prev = worker->record.task,
		.next = next,
		.prev_was = worker->record.state,
		.next_was = next ? next->ledger.state : GRUNNING_RUNNABLE,
		.why = why,
	};

	account_for(worker, &change,
		    worker_clocks(worker, next ? next->ledger.lastsched : INT64_MIN));
	if (unlikely(load(gr_hooks_set))) {
		tell_hook(change.prev, change.prev_was, change.prev_spent);
		tell_hook(next, change.next_was, change.next_spent);
	}
}

static NOINLINE void any_switch(grunning_task *next, unsigned why, struct worker *worker)
{
	grunning_task *prev = worker->record.task;

	if (prev == next)
		return;
	if (unlikely(prev ? !may_leave_for(why) : !worker_is_attached(worker->record.state)) ||
	    unlikely(next && !may_run(next->ledger.state)))
		bad_switch(worker, next);
	if (next && !is_at_home(next, worker))
		rehome(worker, next);
	open_writes(worker, prev, next);
	finish_switch(next, why, worker);
}

/* any_switch() for states that are known and checked, with nothing to correct. No calls. */
static ALWAYS_INLINE void quick_switch(struct worker *worker, struct change change)
{
	struct reading now;

	open_writes(worker, change.prev, change.next);
	if (likely(worker_clocks_quickly(worker, &now) &&
		   (!change.next || now.wall >= change.next->ledger.lastsched)))
		account_for(worker, &change, now);
	else
		finish_switch(change.next, change.why, worker);
}

/* Other runtimes go through their scheduler, and so through here, on every switch. */
static NOINLINE void scheduler_switch(grunning_task *next, unsigned why, struct worker *worker)
{
	grunning_task *prev = worker->record.task;
	unsigned state = worker->record.state;
	bool quick = !load(gr_hooks_set);

	if (quick && !next && prev && state == WORKER_RUNNING && may_leave_for(why))
		quick_switch(worker, (struct change){ prev, NULL, WORKER_RUNNING, .why = why });
	else if (quick && next && state == WORKER_SCHEDULER && may_run(next->ledger.state) &&
		 is_at_home(next, worker))
		quick_switch(worker, (struct change){ NULL, next, WORKER_SCHEDULER,
						      next->ledger.state, .why = why });
	else
		any_switch(next, why, worker);
}

/* The usual case is from one task to another. */
EXPORT void grunning_switch(grunning_task *next, enum grunning_state why)
{
	struct worker *worker = gr_self.worker;
	grunning_task *prev = worker->record.task;
	unsigned next_was = likely(next) ? next->ledger.state : GRUNNING_DEAD;

	if (unlikely(load(worker->record.state) != WORKER_RUNNING) ||
	    unlikely(!may_leave_for(why)) || unlikely(load(gr_hooks_set)) || !may_run(next_was) ||
	    !is_at_home(next, worker)) {
		scheduler_switch(next, why, worker);
		return;
	}
	assume(prev && next);
	quick_switch(worker, (struct change){ prev, next, GRUNNING_RUNNING, next_was, .why = why });
}

/* A transition of a task that is on no CPU before or after. */
static ALWAYS_INLINE void move_off_cpu(grunning_task *task, unsigned to)
{
	struct ledger *ledger = &task->ledger;
	unsigned from = ledger->state;

	assume(!state_is_on_cpu(from) && !state_is_on_cpu(to));
	seq_write_begin(&ledger->seq);
	ticks_t spent = ledger_move(ledger, from, to,
				    (struct reading){ clock_not_before(ledger->lastsched), 0 });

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

	worker_close_slice(worker, from, now);
	ticks_t spent = leave_cpu(worker, task, from, to, now);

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
