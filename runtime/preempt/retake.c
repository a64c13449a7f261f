/*
 * Preemption, safe for unmodified C. It applies while threads wait and no processor is idle.
 *
 * 1. When a turn has lasted a quantum, the monitor raises the flag that checkpoints test.
 * 2. If the thread burns on regardless, the monitor arms its worker's CPU-time timer. At the next
 *    kernel tick that parks the worker, which passes the processor on (signal.c).
 * 3. Where that cannot happen or does not, the monitor takes the processor, and gives it to another
 *    worker. The thread notices nothing: it is a stray until it yields, waits or is parked.
 * 4. A worker that is blocked in the kernel loses its processor at once. If it did not announce the
 *    call, a parked thread probably holds the lock, and runs next (locks.c).
 * 5. A due timer does not wait for the quantum. It borrows the processor, and the stray, which was
 *    never stopped, gets it back.
 *
 * Switching stacks in a signal handler would be simpler, but the thread may hold malloc's lock or a
 * pthread mutex, which belong to its kernel thread. A signal sent by the monitor would be quicker
 * than the timer, but would put EINTR into calls that never expected it. Taking the processor
 * before the park would be quicker too, but two threads would fight over locks until the tick.
 */
#include "runtime/preempt/retake.h"

#include "base/time.h"
#include "runtime/govern/govern.h"
#include "runtime/preempt/locks.h"
#include "runtime/preempt/procfs.h"
#include "runtime/preempt/signal.h"
#include "runtime/sched/handoff.h"
#include "runtime/sched/idle.h"
#include "runtime/sched/queue.h"
#include "runtime/sched/timer.h"

#define GRACE_CPU (500 * MICROSECOND)	 /* to reach a checkpoint, at the end of a quantum */
#define GRACE_TIMER (200 * MICROSECOND)	 /* the same, when a timer is due */
#define PARK_PATIENCE (12 * MILLISECOND) /* of CPU time; more than any kernel's tick */
#define LOAN_MAX (2 * MILLISECOND)
#define SOON (50 * MICROSECOND) /* One blocked worker is often followed by the next. */
#define NO_HURRY INT64_MAX
#define BRISK 1000 /* slices in a tick */

/* What the monitor remembers of a processor. */
static struct history {
	uint32_t turn;
	int64_t turn_began;
	int64_t lent_at;
} histories[PROCS_MAX];

enum verdict {
	LEAVE,
	FLAGGED,   /* for a timer; look again when its grace is over */
	ANNOUNCED, /* blocked, and the thread said so or was stopped by a scan */
	BLOCKED,
	HOG,
	BORROW,
};

/* What one look at a locked processor showed. */
struct sight {
	struct worker *worker;
	grt_thread *thread;
	uint32_t slices;
	bool turn_over;
	bool timer_due;
};

static void call_in_loan(struct proc *proc)
{
	if (proc->lender)
		rt_park_soon(proc->lender);
	proc->lender = NULL;
}

/* Needs no lock. While nobody waits for a turn, each slice is one of its own. */
static int64_t turn_age(struct proc *proc, bool switched, int64_t now)
{
	struct history *history = &histories[proc - rt_procs];
	uint32_t turn = load(proc->turn);

	if (turn != history->turn || (switched && !rt_queue_awaits_turn(proc)) ||
	    now < history->turn_began) {
		history->turn = turn;
		history->turn_began = now;
	}
	return now - history->turn_began;
}

static void time_the_turn(struct proc *proc, int64_t now)
{
	struct worker *worker = proc->worker;
	bool switched = worker && load(worker->slices) != worker->watch.slices;
	bool contested = rt_queue_awaits_turn(proc) || proc->next;
	int64_t age = turn_age(proc, switched, now);

	if (contested && age >= rt_state.opts.quantum_ns) {
		proc->turn_over = true;
		store(proc->attention, true);
		if (age >= 2 * rt_state.opts.quantum_ns + LOAN_MAX && switched && !proc->lender)
			rt_queue_demote(proc); /* Timers alone keep the processor busy. */
	}
	if (proc->lender &&
	    grunning_difference(now, histories[proc - rt_procs].lent_at) >= LOAN_MAX)
		call_in_loan(proc);
}

/* Called without the lock, because it makes system calls. */
static enum verdict judge(const struct sight *sight, int64_t now)
{
	struct worker *worker = sight->worker;
	struct watch *watch = &worker->watch;
	int64_t cpu = read_clock(worker->cpu_clock);
	bool barely_ran = watch->cpu && cpu - watch->cpu < (now - watch->seen_at) / 2;

	watch->cpu = cpu;
	watch->seen_at = now;
	if (barely_ran && rt_kernel_thread_sleeps(worker->tid))
		return BLOCKED;
	if (!sight->turn_over && !sight->timer_due)
		return LEAVE;

	store(worker->preempt, true);
	if (!watch->flagged_at) {
		watch->flagged_at = now;
		watch->flagged_cpu = cpu;
	}
	if (rt_state.opts.flags & GRT_COOPERATIVE)
		return LEAVE;

	int64_t ignored = cpu - watch->flagged_cpu;

	if (sight->turn_over && ignored >= min64(GRACE_CPU, rt_state.opts.quantum_ns / 2)) {
		if (!watch->armed_cpu) {
			watch->armed_cpu = cpu;
			rt_park_soon(worker);
		}
		if (!rt_state.can_park || cpu - watch->armed_cpu >= PARK_PATIENCE)
			return HOG;
	}
	if (!sight->timer_due)
		return LEAVE;
	return now - watch->flagged_at >= GRACE_TIMER ? BORROW : FLAGGED;
}

static void take(struct proc *proc, const struct sight *sight, enum verdict verdict, int64_t now)
{
	struct worker *worker = sight->worker, *taker = NULL;

	if (!rt_proc_lock_briefly(proc))
		return;
	if (proc->worker == worker && load(worker->slices) == sight->slices && worker->thread &&
	    rt_queue_has_work(proc) && (verdict != BORROW || proc->urgent.first)) {
		call_in_loan(proc);
		if (verdict == BORROW)
			proc->lender = worker;
		taker = rt_hand_off(proc);
		if (taker)
			store(worker->preempt, true);
		else
			proc->lender = NULL;
	}
	proc_unlock(proc);
	if (!taker)
		return;

	rt_worker_wake(taker);
	if (verdict == BORROW) {
		histories[proc - rt_procs].lent_at = now;
		bump(rt_state.counts.loans, 1);
		return;
	}
	rt_park_soon(worker);
	if (verdict == HOG)
		bump(rt_state.counts.retakes, 1);
	else
		bump(rt_state.counts.handoffs, 1);
}

/* Does all that needs the lock. True if threads are waiting for this processor's running one. */
static bool look(struct proc *proc, struct sight *sight, int64_t now)
{
	struct worker *taker = NULL;

	if (!rt_proc_lock_briefly(proc))
		return false;
	rt_timers_fire(proc, now);
	time_the_turn(proc, now);
	*sight = (struct sight){ proc->worker, .turn_over = proc->turn_over,
				 .timer_due = proc->urgent.first };
	if (sight->worker) {
		sight->thread = load(sight->worker->thread);
		sight->slices = load(sight->worker->slices);
	} else {
		taker = rt_hand_off(proc);
	}

	bool has_work = rt_queue_has_work(proc);

	if (has_work)
		unlock_and_notify(proc);
	else
		proc_unlock(proc);
	if (taker)
		rt_worker_wake(taker);
	return has_work && sight->thread;
}

/* A worker that switches all the time fires its own timers. It is best left alone. */
static bool runs_by_itself(struct proc *proc, int64_t now)
{
	struct worker *worker = load_acquire(proc->worker);
	uint32_t slices = worker ? load(worker->slices) : 0;

	if (!worker || slices - worker->watch.slices < BRISK || load(proc->attention) ||
	    turn_age(proc, true, now) >= rt_state.opts.quantum_ns)
		return false;
	worker->watch = (struct watch){ .slices = slices };
	if (load(proc->length))
		call_for_help();
	return true;
}

/* For a thread that is over its rate, whether or not others wait. It has a tick to see the flag. */
static void evict(struct worker *worker)
{
	if (load(worker->evicted))
		rt_park_soon(worker);
	store(worker->evicted, true);
	store(worker->preempt, true);
}

int64_t rt_oversee(struct proc *proc, int64_t now)
{
	struct sight sight = { 0 };

	if (load(proc->rest) >= ASLEEP || runs_by_itself(proc, now))
		return NO_HURRY;

	bool in_the_way = look(proc, &sight, now);

	if (!sight.worker)
		return NO_HURRY;

	struct watch *watch = &sight.worker->watch;
	uint64_t parked_order = load(sight.worker->parked_order);
	bool same_slice = watch->slices == sight.slices && watch->parked_order == parked_order;

	if (!same_slice)
		*watch = (struct watch){ .slices = sight.slices, .parked_order = parked_order };
	if (sight.thread && rt_is_over_rate(sight.thread))
		evict(sight.worker);

	/* An idle processor has been called, and will steal the work. */
	if (!in_the_way ||
	    ((load(rt_state.idle) || load(rt_state.searching)) && !load(rt_state.world_stopped))) {
		watch->cpu = 0;
		return NO_HURRY;
	}

	bool announced = load(sight.thread->announced) || load(sight.worker->stopped);
	enum verdict verdict = announced && same_slice ? ANNOUNCED : judge(&sight, now);

	if (verdict == LEAVE)
		return announced ? SOON : NO_HURRY;
	if (verdict == FLAGGED)
		return GRACE_TIMER;
	if (verdict == BLOCKED && !sight.turn_over && rt_hurry_lock_holder(proc, sight.worker))
		return SOON;
	take(proc, &sight, verdict, now);
	return verdict == ANNOUNCED || verdict == BLOCKED ? SOON : NO_HURRY;
}
