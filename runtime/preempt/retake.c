/*
 * Preemption, safe for unmodified C. It applies while threads wait and no processor is idle.
 *
 * 1. The monitor sets the flag that checkpoints test. A thread gives way at one if its turn has
 *    lasted a quantum.
 * 2. If the thread runs on past that, the monitor arms its worker's CPU-time timer. At the next
 *    kernel tick the signal handler preempts it by force, and hands the processor on (signal.c).
 * 3. Where that cannot happen or does not, the monitor retakes the processor for another worker.
 *    The thread runs on without one until it yields, waits or is preempted.
 * 4. A worker that is blocked in the kernel loses its processor at once. If it did not announce the
 *    call, a preempted thread probably holds the lock, and runs next (locks.c).
 * 5. A thread that outranks the running one does not wait for the quantum. The processor is lent to
 *    another worker for it, and then returned to the first, whose thread was never stopped.
 *    If that thread has been ignoring the flag of step 1, the loan does not wait for a checkpoint.
 *
 * Switching stacks in a signal handler would be simpler, but the thread may hold malloc's lock or a
 * pthread mutex, which belong to its kernel thread. A signal sent by the monitor would be quicker
 * than the timer, but would put EINTR into calls that never expected it. Retaking the processor
 * before the signal would be quicker too, but two threads would contend for locks until the tick.
 */
#include "runtime/preempt/preempt.h"

#include "base/time.h"
#include "runtime/core/handoff.h"
#include "runtime/core/switch.h"
#include "runtime/core/wake.h"
#include "runtime/core/worker.h"

#define GRACE_CPU (500 * MICROSECOND)	    /* to reach a checkpoint, at the end of a quantum */
#define GRACE_OUTRANKED (200 * MICROSECOND) /* the same, when it is outranked */
#define PREEMPT_TIMEOUT (12 * MILLISECOND)  /* of CPU time; more than any kernel's tick */
#define LOAN_MAX (2 * MILLISECOND)
#define SOON (50 * MICROSECOND) /* One blocked worker is often followed by the next. */
#define LOCKS_MEMORY SECOND
#define NO_DEADLINE INT64_MAX
#define BUSY_SLICES (2 * PERIODIC_SLICES) /* in a tick */

/* What the monitor remembers of a processor. */
static struct turn_history {
	uint32_t turn;
	int64_t turn_began;
	int64_t lent_at;
} histories[PROCESSORS_MAX];

static int64_t blocked_at; /* when a worker was last found blocked behind a preempted thread */

enum retake_action {
	LEAVE,
	FLAGGED,   /* as outranked; look again when its grace is over */
	ANNOUNCED, /* blocked, and the thread said so or was stopped by a scan */
	BLOCKED,
	HOG,
	BORROW,
};

/* What one look at a locked processor showed. */
struct processor_view {
	struct rt_worker *worker;
	grt_thread *thread;
	uint32_t slices;
	bool turn_over;
	bool outranked;
};

static void cancel_loan(struct processor *proc)
{
	if (proc->lent_by) {
		rt_preempt_arm(proc->lent_by);
		set_short_slice(proc->worker, false);
	}
	store(proc->lent_by, NULL);
}

/* Needs no lock. While nobody waits for a turn, each slice is one of its own. */
static int64_t turn_age(struct processor *proc, bool switched, int64_t now)
{
	struct turn_history *history = &histories[proc - rt_processors];
	uint32_t turn = load(proc->turn);

	if (turn != history->turn || (switched && !rt_queue_awaits_turn(proc)) ||
	    now < history->turn_began) {
		history->turn = turn;
		history->turn_began = now;
	}
	return now - history->turn_began;
}

static void check_quantum(struct processor *proc, int64_t now)
{
	struct rt_worker *worker = proc->worker;
	bool switched = worker && load(worker->slices) != worker->watch.slices;
	bool contested = rt_queue_awaits_turn(proc) || proc->next;
	int64_t age = turn_age(proc, switched, now);

	if (contested && age >= rt_state.opts.quantum_ns) {
		proc->turn_over = true;
		store(proc->slow_path, true);
	}
	if (proc->lent_by &&
	    grunning_difference(now, histories[proc - rt_processors].lent_at) >= LOAN_MAX)
		cancel_loan(proc);
}

/* Called without the lock, because it makes system calls. */
static enum retake_action decide(const struct processor_view *view, int64_t now)
{
	struct rt_worker *worker = view->worker;
	struct slice_watch *watch = &worker->watch;
	int64_t cpu = read_clock(worker->cpu_clock);
	bool barely_ran = watch->cpu && cpu - watch->cpu < (now - watch->seen_at) / 2;

	watch->cpu = cpu;
	watch->seen_at = now;
	if (barely_ran && rt_kernel_thread_sleeps(worker->tid))
		return BLOCKED;

	bool is_cooperative = rt_state.opts.flags & GRT_COOPERATIVE;

	if (!is_cooperative || view->turn_over || view->outranked)
		store(worker->preempt, true);
	if (is_cooperative)
		return LEAVE;
	if (!watch->flagged_at)
		watch->flagged_at = now;
	if (view->turn_over && !watch->overdue_cpu)
		watch->overdue_cpu = cpu;
	if (view->turn_over &&
	    cpu - watch->overdue_cpu >= min64(GRACE_CPU, rt_state.opts.quantum_ns / 2)) {
		if (!watch->armed_cpu) {
			watch->armed_cpu = cpu;
			rt_preempt_arm(worker);
		}
		if (!rt_state.can_preempt || cpu - watch->armed_cpu >= PREEMPT_TIMEOUT)
			return HOG;
	}
	if (!view->outranked)
		return LEAVE;
	return now - watch->flagged_at >= GRACE_OUTRANKED ? BORROW : FLAGGED;
}

static void take(struct processor *proc, const struct processor_view *view,
		 enum retake_action action, int64_t now)
{
	struct rt_worker *worker = view->worker, *new_owner = NULL;

	if (!rt_processor_trylock(proc))
		return;
	if (proc->worker == worker && load(worker->slices) == view->slices && worker->thread &&
	    rt_queue_has_work(proc) && (action != BORROW || proc->outranked)) {
		cancel_loan(proc);
		if (action == BORROW)
			rt_loan_begin(proc);
		new_owner = rt_hand_off(proc);
		if (new_owner)
			store(worker->preempt, true);
		else
			store(proc->lent_by, NULL);
	}
	processor_unlock(proc);
	if (!new_owner)
		return;

	if (action == BORROW)
		set_short_slice(new_owner, true);
	else if (action == HOG) /* Before the wake-up, after which a thread may read the counts. */
		bump(rt_state.counts.retakes, 1);
	else
		bump(rt_state.counts.handoffs, 1);
	rt_worker_wake(new_owner);
	if (action == BORROW) {
		histories[proc - rt_processors].lent_at = now;
		bump(rt_state.counts.loans, 1);
		return;
	}
	rt_preempt_arm(worker);
}

/* Whether the running thread is governed and does not know it, as when its policy is new. */
static bool is_stale(const struct processor *proc, unsigned verdict)
{
	const struct rt_worker *worker = load_acquire(proc->worker);
	const grt_thread *thread = worker ? load_acquire(worker->thread) : NULL;

	return (verdict & GRUNNING_TICK_GOVERNED) && thread && !load(thread->flags.governed);
}

static void check_policy(struct processor *proc, unsigned verdict)
{
	grunning_task *task = running_task(proc);
	bool has_plain = proc->fifo.first;

	if (is_stale(proc, verdict)) {
		store(proc->worker->thread->flags.must_ask, true);
		store(proc->worker->thread->flags.governed, true);
		proc->unchecked = proc->length;
	}
	proc->outranked = (proc->fair.runnable || proc->fair.throttled || (has_plain && verdict)) &&
			  grunning_runqueue_preempts(&proc->fair, task, has_plain);
	proc->outranked |= proc->picked != NULL; /* No worker could be had for it. */
	if (proc->fair.runnable || proc->unchecked || proc->outranked ||
	    (verdict & GRUNNING_TICK_OVER_RATE))
		store(proc->slow_path, true);
}

/* Does all that needs the lock. True if threads are waiting for this processor's running one. */
static bool inspect(struct processor *proc, struct processor_view *view, unsigned verdict,
		    int64_t now)
{
	struct rt_worker *new_owner = NULL;

	if (!rt_processor_trylock(proc))
		return false;
	rt_timers_fire(proc, now);
	check_quantum(proc, now);
	check_policy(proc, verdict);
	*view = (struct processor_view){ proc->worker, .turn_over = proc->turn_over,
					 .outranked = proc->outranked };
	if (view->worker) {
		view->thread = load(view->worker->thread);
		view->slices = load(view->worker->slices);
	} else {
		new_owner = rt_hand_off(proc);
	}

	bool has_work = rt_queue_has_work(proc);

	if (has_work)
		unlock_and_notify(proc);
	else
		processor_unlock(proc);
	if (new_owner)
		rt_worker_wake(new_owner);
	return has_work && view->thread;
}

/* A worker that switches all the time fires its own timers. Left alone, it keeps its bias. */
static bool switches_often(struct processor *proc, int64_t now)
{
	struct rt_worker *worker = load_acquire(proc->worker);
	uint32_t slices = worker ? load(worker->slices) : 0;

	if (!worker || slices - worker->watch.slices < BUSY_SLICES || load(proc->slow_path) ||
	    turn_age(proc, true, now) >= rt_state.opts.quantum_ns)
		return false;
	worker->watch = (struct slice_watch){ .slices = slices };
	if (queue_length(proc))
		wake_idle_processor();
	return true;
}

/* For a thread that may not run on, whether or not others wait. It has a tick to see the flag. */
static void evict(struct rt_worker *worker)
{
	if (load(worker->evicted))
		rt_preempt_arm(worker);
	store(worker->evicted, true);
	store(worker->preempt, true);
}

int64_t rt_retake(struct processor *proc, int64_t now)
{
	struct processor_view view = { 0 };
	const grunning_task *task = running_task(proc);
	unsigned verdict =
		task ? grunning_sched_tick(task, load(proc->fair.runnable), load(proc->length)) : 0;
	bool needs_lock = (verdict & GRUNNING_TICK_OVER_RATE) || is_stale(proc, verdict) ||
			  grunning_runqueue_is_due(&proc->fair);

	if (!needs_lock && (load(proc->idle_state) >= ASLEEP || switches_often(proc, now)))
		return NO_DEADLINE;

	bool others_wait = inspect(proc, &view, verdict, now);

	if (!view.worker)
		return NO_DEADLINE;

	struct slice_watch *watch = &view.worker->watch;
	uint64_t preempt_order = load(view.worker->preempt_order);
	bool same_slice = watch->slices == view.slices && watch->preempt_order == preempt_order;

	/* One that only answers our flag between unannounced calls must still be seen to block. */
	bool only_answered =
		watch->slices + 1 == view.slices && watch->preempt_order == preempt_order;

	if (!same_slice)
		*watch = (struct slice_watch){ .slices = view.slices,
					       .preempt_order = preempt_order,
					       .seen_at = watch->seen_at,
					       .cpu = only_answered ? watch->cpu : 0 };

	/* The second has had the slice that it was given for a lock's sake. */
	if (view.thread && task_of(view.thread) == task &&
	    ((verdict & GRUNNING_TICK_OVER_RATE) ||
	     (load(view.thread->inherits) && !load(view.thread->mutexes))))
		evict(view.worker);

	/* An idle processor has been called, and will steal the work. */
	if (!others_wait ||
	    ((load(rt_state.idle) || load(rt_state.searching)) && !load(rt_state.world_stopped))) {
		watch->cpu = 0;
		return NO_DEADLINE;
	}

	bool announced = load(view.thread->announced) || load(view.worker->stopped);
	enum retake_action action = announced && same_slice ? ANNOUNCED : decide(&view, now);

	if (action == LEAVE)
		return announced ? SOON : NO_DEADLINE;
	if (action == FLAGGED)
		return GRACE_OUTRANKED;
	if (action == BLOCKED && rt_last_preempted())
		blocked_at = now;
	if (action == BLOCKED && !view.turn_over && rt_boost_lock_holder(proc, view.worker))
		return SOON;
	take(proc, &view, action, now);
	return action == ANNOUNCED || action == BLOCKED ? SOON : NO_DEADLINE;
}

/* The extra looks cost a percent of a CPU, so they are made only where they have been of use. */
int64_t rt_watch_preemptions(int64_t now)
{
	static uint64_t seen;
	uint64_t before = seen;
	bool is_of_use = blocked_at && now - blocked_at < LOCKS_MEMORY;

	seen = load(rt_state.counts.parks);
	if (load(rt_state.preempts_lock_holders) != is_of_use)
		store(rt_state.preempts_lock_holders, is_of_use);
	return is_of_use && seen != before ? SOON : NO_DEADLINE;
}
