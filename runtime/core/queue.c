/* The run queue's less common paths: the policy, loans, scans, and moves between processors. */
#include "runtime/core/queue.h"

/* At most this many move at once, which bounds the time for which a thief holds its victim. */
#define MOVE_MAX 64

static grt_thread *queued_stopper(struct processor *proc)
{
	grt_thread *stopper = load(rt_state.world_stopper);

	return stopper && load(stopper->queued_on) == proc ? stopper : NULL;
}

bool rt_queue_has_work(struct processor *proc)
{
	if (load_acquire(rt_state.world_stopped))
		return queued_stopper(proc);
	return queue_length(proc) || load(proc->next);
}

bool rt_queue_awaits_turn(struct processor *proc)
{
	return queue_length(proc);
}

bool rt_queue_offer(struct processor *proc, grt_thread *thread, enum grunning_push how)
{
	store(thread->queued_on, proc);
	if (unlikely(load(thread->mutexes)))
		(void)add_fetch(thread->mutexes, 0); /* A fence; see rt_inherit(). */

	enum grunning_pushed pushed =
		grunning_runqueue_push(&proc->fair, task_of(thread), how, running_task(proc));

	if (pushed == GRUNNING_NOT_PUSHED)
		return false;
	thread->in_fair_queue = true;
	store(proc->slow_path, true);
	if (pushed == GRUNNING_PUSHED_FIRST) {
		proc->outranked = true;
		store(proc->worker->preempt, true);
	}
	return true;
}

void rt_queue_push_self(struct processor *proc, grt_thread *self, enum grunning_push how)
{
	if (unlikely(load(self->inherits)) && !self->mutexes)
		drop_inheritance(self);
	if ((load(self->flags.governed) || how == GRUNNING_PUSH_PREEMPTED) &&
	    rt_queue_offer(proc, self, how))
		return;
	if (how == GRUNNING_PUSH_YIELDED)
		queue_append(proc, self);
	else
		queue_set_next(proc, self);
}

static void push_again(struct processor *proc, grt_thread *thread, enum lane lane)
{
	queue_remove(proc, thread);
	queue_push(proc, thread, lane);
}

/* Gives the policy those of its threads that were let into `next` or the FIFO. */
static void return_governed(struct processor *proc)
{
	if (proc->next && (proc->turn_over || load(proc->next->flags.governed)))
		push_again(proc, proc->next, LANE_READY);
	for (size_t i = 0; proc->pair[0] && i < ARRAY_SIZE(proc->pair); i++) {
		grt_thread *thread = proc->pair[i];

		if (is_thread(thread) && load(thread->queued_on) == proc &&
		    !thread->in_fair_queue && load(thread->flags.governed))
			push_again(proc, thread, LANE_FIFO);
	}
	proc->pair[0] = NULL;
}

/* During a loan the turn is still the lender's, which would otherwise never come to its end. */
static void begin_new_turn(struct processor *proc)
{
	if (proc->lent_by)
		return;
	proc->turn_over = false;
	bump(proc->turn, 1);
}

static grt_thread *take_fair(struct processor *proc, bool has_plain)
{
	struct grunning_runqueue *fair = &proc->fair;
	grunning_task *task = fair->runnable || fair->throttled || fair->timed
				      ? grunning_runqueue_pop(fair, has_plain)
				      : NULL;

	if (!task)
		return NULL;

	grt_thread *thread = thread_in(task);

	thread->in_fair_queue = false;
	store(thread->queued_on, NULL);
	proc->passed_over = proc->next;
	if (proc->turn_over || !grunning_sched_was_woken(task))
		begin_new_turn(proc);
	return thread;
}

/* NULL if it turns out to belong to the policy, which then has it. */
static grt_thread *take_plain(struct processor *proc)
{
	grt_thread *thread = proc->next ? proc->next : queued_thread(proc->fifo.first);
	bool is_next = proc->next;

	queue_remove(proc, thread);
	if (is_next)
		return thread;
	if (proc->unchecked || load(thread->flags.governed)) {
		proc->unchecked -= proc->unchecked > 0;
		if (rt_queue_offer(proc, thread, GRUNNING_PUSH_NEW))
			return NULL;
		store(thread->queued_on, NULL);
	}
	begin_new_turn(proc);
	return thread;
}

static bool outranks_lender(struct processor *proc, bool has_plain)
{
	const grt_thread *lender = load(proc->lent_by->thread);

	return lender && grunning_runqueue_preempts(&proc->fair, task_of(lender), has_plain);
}

/*
 * What a woken thread hands on to runs before other woken threads, until the monitor's next look.
 * Or a batch of requests would all be begun before any was finished.
 */
static bool next_goes_first(const struct processor *proc)
{
	return proc->fair.runnable && proc->next && proc->next != proc->passed_over &&
	       !proc->outranked && !grunning_sched_has_shares();
}

/* Removes the thread that is to run. `is_plain` says whether the turn is the FIFO's. */
static grt_thread *take(struct processor *proc, bool *is_plain)
{
	bool world_stopped = load_acquire(rt_state.world_stopped);
	grt_thread *thread = world_stopped ? queued_stopper(proc) : proc->picked;

	*is_plain = false;
	if (thread)
		queue_remove(proc, thread);
	if (thread || world_stopped)
		return thread;
	return_governed(proc);
	if (next_goes_first(proc))
		return take_plain(proc);
	do {
		bool has_plain = proc->next || proc->fifo.first;

		if (proc->lent_by && !outranks_lender(proc, has_plain))
			return proc->next ? take_plain(proc) : NULL;
		if ((thread = take_fair(proc, has_plain)) || !has_plain)
			return thread;
	} while (!(thread = take_plain(proc)));
	*is_plain = true;
	return thread;
}

/*
 * Holds a suspended thread until grt_resume(). Each side stores its word and then loads the
 * other's, so either we see the last resume or it sees `suspended_on`.
 */
static bool hold_if_suspended(struct processor *proc, grt_thread *thread)
{
	if (!load_acquire(thread->suspends))
		return false;
	store_ordered(thread->suspended_on, proc);
	if (!load_ordered(thread->suspends)) {
		store(thread->suspended_on, NULL);
		return false;
	}
	grunning_task_wait(task_of(thread), GRUNNING_WAIT_SUSPENDED);
	return true;
}

grt_thread *rt_queue_pick(struct processor *proc)
{
	const struct grunning_runqueue *fair = &proc->fair;
	grt_thread *thread;
	bool is_plain;

	context(processor_is_locked(proc));

	while ((thread = take(proc, &is_plain)) && hold_if_suspended(proc, thread))
		continue;
	if (!proc->fifo.first)
		proc->unchecked = 0;
	proc->outranked = false;
	store(proc->slow_path, (fair->runnable && !(is_plain && proc->fifo.first)) ||
				       grunning_runqueue_runs_woken(fair) || proc->unchecked ||
				       proc->picked || proc->turn_over || proc->lent_by ||
				       load(rt_state.world_stopped));
	return thread;
}

/* The policy lets one of its threads into `next` only in its share's turn, and within its rates. */
grt_thread *rt_queue_pick_in_turn(struct processor *proc)
{
	grt_thread *next = proc->next;

	if (!next || !load(next->flags.governed) || !is_switchable(next) || proc->turn_over ||
	    proc->outranked || proc->picked || load(proc->worker->preempt) ||
	    load_acquire(rt_state.world_stopped))
		return NULL;
	queue_remove(proc, next);
	return next;
}

bool rt_queue_pair(struct processor *proc, grt_thread *self)
{
	if (proc->turn_over || proc->outranked || proc->lent_by || proc->picked || proc->next ||
	    load(rt_state.world_stopped))
		return false;
	return_governed(proc);

	grunning_task *task =
		proc->fifo.first ? NULL : grunning_runqueue_pair(&proc->fair, task_of(self));

	if (!task)
		return false;

	grt_thread *other = thread_in(task);

	other->in_fair_queue = false;
	if (other != self)
		queue_append(proc, other);
	proc->pair[0] = self;
	proc->pair[1] = other;
	store(proc->slow_path, false);
	return true;
}

void rt_queue_put_back(struct processor *proc, grt_thread *thread)
{
	if (proc->picked) /* The world was stopped after that pick. */
		push_again(proc, proc->picked, LANE_WOKEN);
	store(thread->queued_on, proc);
	proc->picked = thread;
	bump(proc->length, 1);
	store(proc->slow_path, true);
}

bool rt_queue_take_from(struct processor *proc, grt_thread *thread)
{
	if (!rt_processor_trylock(proc))
		return false;

	bool there = load(thread->queued_on) == proc;

	if (there)
		queue_remove(proc, thread);
	processor_unlock(proc);
	return there;
}

void rt_sync_processors(bool force_slow_path)
{
	for_each_processor(proc) {
		processor_lock(proc);
		if (force_slow_path)
			store(proc->slow_path, true);
		processor_unlock(proc);
	}
}

grt_thread *rt_queue_first(struct processor *proc)
{
	grunning_task *task = proc->fair.runnable ? grunning_runqueue_peek(&proc->fair) : NULL;

	if (proc->picked)
		return proc->picked;
	if (task)
		return thread_in(task);
	return proc->fifo.first ? queued_thread(proc->fifo.first) : proc->next;
}

unsigned rt_queue_move(struct processor *from, struct processor *to, unsigned count)
{
	grt_thread *moving[MOVE_MAX];
	bool was_fair[MOVE_MAX];
	unsigned moved = 0;

	processor_lock(from);
	while (moved < count && moved < MOVE_MAX && (moving[moved] = rt_queue_first(from))) {
		was_fair[moved] = moving[moved]->in_fair_queue;

		/* The best share keeps half here, or it would still have only one processor. */
		if (!moved && was_fair[0] && load(moving[0]->flags.governed))
			count = min64(count, (grunning_sched_peers(task_of(moving[0])) + 1) / 2);
		queue_remove(from, moving[moved++]);
	}
	processor_unlock(from);
	if (!moved)
		return 0;

	processor_lock(to);
	for (unsigned i = 0; i < moved; i++) {
		if (!was_fair[i])
			queue_push(to, moving[i], LANE_FIFO);
		else if (!rt_queue_offer(to, moving[i], GRUNNING_PUSH_MOVED))
			queue_append(to, moving[i]);
	}
	processor_unlock(to);
	return moved;
}
