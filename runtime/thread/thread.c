/* Spawning, ending, joining and detaching threads. */
#include "runtime/thread/thread.h"

#include "base/sized.h"
#include "runtime/core/worker.h"
#include "runtime/sync/wait.h"

/* `worker` is the caller's, or NULL. */
static ALWAYS_INLINE void destroy(struct rt_worker *worker, grt_thread *thread)
{
	store(thread->magic, (const void *)rt_processors);
	if (unlikely(!worker) || !task_destroy_quickly(worker->ledger, task_of(thread)))
		grunning_task_destroy(task_of(thread));
}

/* For a plain pthread: a processor that sleeps if there is one, or else each in turn. */
static struct processor *processor_for_pthread(void)
{
	static unsigned turn;
	unsigned processors = load(rt_state.processors);

	for_each_processor(proc)
		if (load(proc->idle_state) >= ASLEEP)
			return proc;
	return &rt_processors[processors ? add_fetch(turn, 1) % processors : 0];
}

/* Field by field, because stale pointers to the last thread that lived here may still be read. */
static ALWAYS_INLINE void init(grt_thread *thread, void (*fn)(void *), void *arg)
{
	/* If a thread used this memory before, a late waiter may still hold its lock. */
	if (unlikely(thread->magic != rt_processors))
		thread->lock.held = 0;
	store_merged(thread->queued_on, NULL);
	thread->bound = NULL;
	store_merged(thread->suspends, 0);
	store_merged(thread->is_new, true);
	thread->saved_errno = 0;
	thread->pins = 0;
	store_merged(thread->flags.must_ask, false);
	store_merged(thread->flags.governed, false);
	store_merged(thread->flags.may_be_stopped, true);
	thread->cancelled = thread->in_fair_queue = false;
	store_merged(thread->awaits_io, false);
	store_merged(thread->waits_on, NULL);
	store_merged(thread->suspended_on, NULL);
	store_merged(thread->awaited_holder, NULL);
	store_merged(thread->mutexes, 0);
	thread->noswitch = 0;
	store_merged(thread->announced, false);
	store_merged(thread->inherits, false);
	thread->values = NULL;
	thread->joiner = NULL;
	thread->waiters.first = NULL;
	thread->ended = false;
	thread->fn = fn;
	thread->arg = arg;
	fp_control_save(&thread->fp_control);
}

/* Makes a new task a thread, and queues it. `size` is of its stack, or 0 for the default. */
static ALWAYS_INLINE int launch(struct rt_worker *worker, grunning_task *task, void (*fn)(void *),
				void *arg, size_t size, grt_thread **out)
{
	grt_thread *thread = thread_in(task);

	init(thread, fn, arg);
	if (!task_attach_quickly(task, &thread->flags))
		grunning_sched_attach(task, &thread->flags);

	struct processor *proc = likely(worker) ? worker->proc : processor_for_pthread();

	processor_lock_by(worker, proc);

	/* Unless it is open, the next run may be setting the default size. */
	struct stack *stack = thread->stack =
		likely(proc->open)
			? stack_get(&proc->stacks, size ? stack_class(size) : rt_state.stack_class)
			: NULL;

	if (unlikely(!stack)) {
		int error = proc->open ? -ENOMEM : -ESRCH;

		processor_unlock(proc);
		grunning_task_destroy(task);
		return error;
	}
	thread->detached = !out;
	store(thread->handle_taken, !out);
	store_release(thread->magic, (const void *)&rt_state);
	if (out) /* Before the thread can run, since it may look there. */
		*out = thread;
	bump(proc->spawned, 1);
	queue_push(proc, thread, LANE_FIFO);
	unlock_and_notify(proc);
	return 0;
}

static NOINLINE int spawn_slowly(grt_thread **out, void (*fn)(void *), void *arg,
				 const struct grunning_task_opts *task_opts, size_t size)
{
	struct rt_worker *worker = runtime_enter();
	grunning_task *task;
	int error = likely(fn) ? grunning_task_create(&task, task_opts) : -EINVAL;

	if (likely(!error))
		error = launch(worker, task, fn, arg, size, out);
	runtime_leave();
	return error;
}

static NOINLINE int spawn_with(grt_thread **out, void (*fn)(void *), void *arg,
			       const struct grt_spawn_opts *opts)
{
	struct grt_spawn_opts options;
	int error = sized_read(&options, sizeof(options), opts);
	struct grunning_task_opts task_opts = { sizeof(task_opts), options.name, options.account };

	if (!error && options.stack_size > stack_size(STACK_CLASSES - 1))
		error = -EINVAL;
	return error ? error : spawn_slowly(out, fn, arg, &task_opts, options.stack_size);
}

EXPORT int grt_spawn(grt_thread **out, void (*fn)(void *), void *arg,
		     const struct grt_spawn_opts *opts)
{
	if (opts)
		return spawn_with(out, fn, arg, opts);

	struct rt_worker *worker = runtime_enter();
	grunning_task *task =
		likely(worker && fn) ? task_create_quickly(worker->clock, worker->ledger) : NULL;

	if (unlikely(!task))
		return spawn_slowly(out, fn, arg, NULL, 0);

	int error = launch(worker, task, fn, arg, 0, out);

	runtime_leave_on(worker);
	return error;
}

/* Whether the worker, with its processor locked, may switch to a thread and pass the queue by. */
static ALWAYS_INLINE bool may_run_at_once(const struct rt_worker *worker,
					  const struct processor *proc, const grt_thread *thread)
{
	return likely(proc->worker == worker) && likely(!proc->slow_path) &&
	       is_switchable(thread) && likely(!load_flag(thread->flags.governed));
}

/* Queues the green waiters, who cannot run before the processor is unlocked. Returns the others. */
static struct wait *queue_waiters(struct processor *proc, struct wait *claimed)
{
	struct wait *pthreads = NULL;

	for (struct wait *wait = claimed, *next; wait; wait = next) {
		next = wait->next_claimed;
		if (wait->thread) {
			queue_ready(proc, wait->thread, LANE_NEXT);
		} else {
			wait->next_claimed = pthreads;
			pthreads = wait;
		}
	}
	return pthreads;
}

/* Records the end, with the processor locked. The stack is in use until that is unlocked. */
static ALWAYS_INLINE void record_exit(struct rt_worker *worker, struct processor *proc,
				      grt_thread *self, grt_thread *next, unsigned next_was)
{
	if (!next)
		grunning_switch(NULL, GRUNNING_DEAD);
	else if (unlikely(next->is_new))
		rt_dispatch(proc, next, GRUNNING_DEAD);
	else
		record_switch(worker, self, next, GRUNNING_DEAD, next_was);
	stack_put(&proc->stacks, self->stack);
	self->stack = NULL;
	store(worker->thread, NULL);
	bump_release(proc->ended, 1);
}

/*
 * join_queued() does not lock the thread, so a wait or a second join may have begun at the same
 * time. The joiner set `handle_taken` and we now read the lock; that caller took the lock and then
 * read `handle_taken`. Each side has a fence in between, so one of us sees the other.
 */
static ALWAYS_INLINE void reject_late_waiters(grt_thread *self)
{
	if (unlikely(load_ordered(self->lock.held) || load(self->waiters.first))) {
		spin_lock(&self->lock);
		rt_unlock_and_wake_all(&self->lock, &self->waiters, -EINVAL);
	}
}

/* Both of these return the successor, or NULL for the scheduler, with the processor locked. */
static ALWAYS_INLINE grt_thread *exit_to_joiner(struct rt_worker *worker, grt_thread *self)
{
	reject_late_waiters(self);

	struct processor *proc = lock_for_switch(worker);
	grt_thread *next = self->joiner;

	if (unlikely(!may_run_at_once(worker, proc, next))) {
		queue_ready(proc, next, LANE_NEXT);
		next = rt_pick_at_end(worker, proc);
	}
	record_exit(worker, proc, self, next, GRUNNING_WAIT_JOIN);
	return next;
}

/* Once its lock is dropped, a joiner may free the thread. From there on we use only its stack. */
static NOINLINE grt_thread *exit_and_wake(struct rt_worker *worker, grt_thread *self)
{
	struct claims claims = { 0 };

	spin_lock(&self->lock);
	if (self->waiters.first)
		rt_claim_all(&self->waiters, 0, &claims);

	struct processor *proc = lock_for_switch(worker);

	claims.first = queue_waiters(proc, claims.first);

	grt_thread *next = rt_pick_at_end(worker, proc);
	bool detached = self->detached;

	record_exit(worker, proc, self, next, GRUNNING_RUNNABLE);
	self->ended = true;
	spin_unlock(&self->lock);
	if (detached)
		destroy(worker, self);
	if (unlikely(claims.first))
		rt_wake_all(&claims, NULL, LANE_READY);
	return next;
}

static ALWAYS_INLINE _Noreturn void end(grt_thread *self)
{
	struct rt_worker *worker = runtime_enter();
	UNUSED struct sanitizer_fiber fiber = self->fiber;
	grt_thread *next =
		self->joiner ? exit_to_joiner(worker, self) : exit_and_wake(worker, self);

	if (next)
		*worker->errno_location = next->saved_errno;
	fiber_leave(&fiber, next ? &next->fiber : &worker->fiber, true);
	if (next && !ARRIVES_IN_C)
		context_exit(worker, next, worker->proc->held_by);
	context_exit(&worker->discard.arrival, next ? (void *)next : &worker->scheduler,
		     &worker->discard.lock);
}

/*
 * A new thread may compute or block for ever, and keep its worker. So it does not start on the last
 * free one until there is another: the system may refuse that, and threads that wake need one.
 * Only the first in line polls.
 */
static COLD void wait_for_free_worker(void)
{
	static grt_mutex line;

	if (!rt_worker_is_last_free(this_worker()))
		return;
	grt_mutex_lock(&line);
	for (int64_t pause = 50 * MICROSECOND; rt_worker_is_last_free(this_worker());
	     pause = min64(2 * pause, 10 * MILLISECOND)) {
		struct rt_worker *worker = runtime_enter();
		struct wait wait = { 0 };

		if (load(rt_state.start_failed))
			add_fetch(rt_state.counts.cap_hits, 1);
		if (!wait_begin(worker, &wait, grt_now() + pause, false))
			wait_commit(worker, &wait, GRUNNING_WAIT_OTHER);
		runtime_leave();
	}
	grt_mutex_unlock(&line);
}

void rt_thread_main(void *thread)
{
	grt_thread *self = thread;

	arrive(self);
	if (unlikely(!load(rt_state.has_spares)))
		wait_for_free_worker();

	self->fn(self->arg);

	if (unlikely(self->values))
		rt_keys_destroy(self);
	if (unlikely(self->announced))
		misuse("a thread ended between grt_blocking_begin() and grt_blocking_end()");
	if (unlikely(load(rt_state.world_stopper) == self))
		misuse("a thread ended between grt_stop_world() and grt_start_world()");
	end(self);
}

/*
 * A joined thread that is queued here runs at once, in our turn. So a tree of spawns and joins is
 * walked depth first, on a handful of warm stacks. It cannot end while it is in our queue, so this
 * needs neither its lock nor a wait: we become its `joiner`, which it resumes when it ends. If
 * it returns true, it has left the runtime.
 */
static ALWAYS_INLINE bool join_queued(struct rt_worker *worker, grt_thread *thread)
{
	grt_thread *self = worker->thread;

	if (unlikely(load_flag(thread->queued_on) != worker->proc) || unlikely(self->pins))
		return false;

	struct processor *proc = lock_for_switch(worker);
	bool first_run;

	if (unlikely(load_flag(thread->queued_on) != proc ||
		     !may_run_at_once(worker, proc, thread) || load_flag(thread->handle_taken) ||
		     load_flag(thread->waiters.first))) {
		processor_unlock(proc);
		return false;
	}
	store_ordered(thread->handle_taken, true); /* See reject_late_waiters(). */
	thread->joiner = self;
	first_run = thread->is_new;
	queue_remove(proc, thread);
	queue_expose_next(proc);
	if (first_run)
		prepare_thread(proc, thread);
	record_switch(worker, self, thread, GRUNNING_WAIT_JOIN, GRUNNING_RUNNABLE);
	switch_stacks(worker, proc->held_by, self, thread, first_run);
	return true;
}

/* Called with the thread's lock, and returns without. */
static int wait_for_end(struct rt_worker *worker, grt_thread *thread, int64_t deadline,
			bool uncancellable)
{
	if (thread->ended) {
		spin_unlock(&thread->lock);
		return 0;
	}
	return wait_on(worker, &thread->lock, &thread->waiters,
		       (struct wait_opts){ .reason = GRUNNING_WAIT_JOIN,
					   .deadline = deadline,
					   .uncancellable = uncancellable,
					   .first = thread });
}

/* Enters the runtime and locks the thread, if the handle may still be ended. */
static bool lock_handle(grt_thread *thread)
{
	if (unlikely(!is_thread(thread)))
		return false;
	runtime_enter();
	spin_lock(&thread->lock);
	fence_after_lock(); /* See reject_late_waiters(). */
	if (likely(!load(thread->handle_taken)))
		return true;
	spin_unlock(&thread->lock);
	runtime_leave();
	return false;
}

static NOINLINE int join_slowly(grt_thread *thread)
{
	runtime_leave();
	if (thread == this_thread())
		return -EDEADLK;
	if (!lock_handle(thread))
		return -EINVAL;
	store(thread->handle_taken, true);

	int result = wait_for_end(this_worker(), thread, GRT_FOREVER, true);

	if (likely(!result))
		destroy(this_worker(), thread);
	runtime_leave();
	return result;
}

EXPORT int grt_join(grt_thread *thread)
{
	if (unlikely(!is_thread(thread)))
		return -EINVAL;

	struct rt_worker *worker = runtime_enter();

	if (unlikely(!worker) || !join_queued(worker, thread))
		return join_slowly(thread);
	worker = runtime_enter();
	assume(worker);
	destroy(worker, thread);
	runtime_leave_on(worker);
	return 0;
}

EXPORT int grt_wait(grt_thread *thread, int64_t deadline)
{
	if (thread && thread == this_thread())
		return -EDEADLK;
	if (!lock_handle(thread))
		return -EINVAL;

	int result = wait_for_end(this_worker(), thread, deadline, false);

	runtime_leave();
	return result;
}

EXPORT int grt_detach(grt_thread *thread)
{
	if (!lock_handle(thread))
		return -EINVAL;

	bool ended = thread->ended;

	thread->detached = true;
	store(thread->handle_taken, true);
	spin_unlock(&thread->lock);
	if (ended)
		destroy(this_worker(), thread);
	runtime_leave();
	return 0;
}
