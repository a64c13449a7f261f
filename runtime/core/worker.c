/* A worker's life: it is a spare, or it has a processor and runs the scheduler. */
#include "runtime/core/worker.h"

#include "base/futex.h"
#include "libgrunning/seam.h"
#include "runtime/core/handoff.h"
#include "runtime/core/hooks.h"
#include "runtime/core/switch.h"
#include "runtime/core/wake.h"

/* At a time, since their starter has other work. */
#define RETIRE_MAX 128

/* Runs threads until one switches back here. The processor is then locked, as it was. */
static void run(struct rt_worker *worker, grt_thread *thread)
{
	clear_requests(worker);
	rt_dispatch(worker->proc, thread, GRUNNING_RUNNABLE);
	*worker->errno_location = thread->saved_errno;
	fiber_leave(&worker->fiber, &thread->fiber, false);
	resume(worker, worker->proc->held_by, &worker->scheduler, thread, false);
	fiber_arrive(&worker->fiber);
	store(worker->thread, NULL);
}

/* The scheduler. Returns when the worker has lost or given up its processor. */
static void schedule(struct rt_worker *worker)
{
	processor_lock(worker->proc);
	for (;;) {
		struct processor *proc = worker->proc; /* A thread may come back with another. */

		if (proc->worker != worker) { /* Our thread may have left work or a timer there. */
			unlock_and_notify(proc);
			return;
		}
		if (proc->timers)
			rt_timers_fire(proc, grt_now());

		grt_thread *thread = rt_queue_pick(proc);

		if (thread && !thread->bound) {
			run(worker, thread);
		} else if (thread) {
			bool was_preempted = load(thread->bound->preempted);
			struct rt_worker *new_owner = rt_grant_bound(proc, thread);

			processor_unlock(proc);
			if (was_preempted)
				rt_worker_wake_successor(new_owner);
			else
				rt_worker_wake(new_owner);
			return;
		} else if (proc->lent_by) {
			rt_loan_return(proc);
			processor_unlock(proc);
			return;
		} else {
			processor_unlock(proc);
			if (load(rt_state.stopping))
				return;
			rt_idle(proc);
			processor_lock(proc);
		}
	}
}

static void serve(struct rt_worker *worker)
{
	do {
		grunning_worker_idle(true);
		rt_worker_sleep(worker);
		grunning_worker_idle(false);
		if (load(rt_state.stopping) || !load(worker->alive))
			return;
		if (!load(worker->proc->lent_by))
			set_short_slice(worker, false);
		schedule(worker);
	} while (rt_spare_put(worker));
}

/* On the starter's stack, and so not to be touched once `done` is set. */
struct worker_start {
	struct rt_worker *worker;
	int error;
	uint32_t done;
};

/* Set while a worker serves. Were its kernel thread to end then, grt_run() would never return. */
static pthread_key_t exit_key;

static void on_early_exit(UNUSED void *worker)
{
	misuse("a green thread called pthread_exit(), or its kernel thread was cancelled");
}

static void *worker_main(void *arg)
{
	struct worker_start *start = arg;
	struct rt_worker *worker = start->worker;

	pthread_setname_np(pthread_self(), "grt-worker");
	pthread_getcpuclockid(pthread_self(), &worker->cpu_clock);
	worker->tid = gettid();
	worker->errno_location = &errno;
	worker->in_runtime = true;
	store(worker->has_short_slice, false);
	worker->pthread = pthread_self();
	fiber_of_pthread(&worker->fiber);

	int error = grunning_worker_attach();

	worker->clock = grunning_debug.clock;
	worker->ledger = grunning_sched_worker(PACKAGE_VERSION);
	if (!error)
		error = worker->ledger ? rt_hooks.worker_attach(worker) : -ELIBBAD;
	if (!error) {
		rt_this_worker = worker;
		store(worker->alive, true);
		rt_spare_put(worker);
	}
	start->error = error;
	store_release(start->done, 1);
	futex_wake(&start->done);
	if (error)
		return NULL;

	pthread_setspecific(exit_key, worker);
	serve(worker);
	pthread_setspecific(exit_key, NULL);
	rt_this_worker = NULL;
	rt_hooks.worker_detach(worker);
	return NULL;
}

static struct rt_worker *find_or_allocate(void)
{
	for_each_worker(worker)
		if (!worker->alive)
			return worker;

	struct rt_worker *worker = aligned_alloc(CACHE_LINE, sizeof(*worker));

	if (worker) {
		*worker = (struct rt_worker){ .next = rt_state.workers };
		store_release(rt_state.workers, worker);
	}
	return worker;
}

static int start_worker(void)
{
	static bool has_key;
	struct worker_start start = { .worker = find_or_allocate() };
	pthread_t pthread;

	if (!has_key && pthread_key_create(&exit_key, on_early_exit))
		return -EAGAIN;
	has_key = true;
	if (!start.worker)
		return -ENOMEM;

	int error = injected(FAULT_NO_KERNEL_THREADS)
			    ? EAGAIN
			    : pthread_create(&pthread, NULL, worker_main, &start);

	if (error)
		return -error;
	while (!load_acquire(start.done))
		futex_wait(&start.done, 0, GRT_FOREVER);
	if (start.error) {
		pthread_join(pthread, NULL);
		return start.error;
	}
	bump(rt_state.counts.kernel_threads, 1);
	return 0;
}

int rt_worker_start(void)
{
	int error = start_worker();

	store(rt_state.start_failed, error != 0);
	return error;
}

/* The count falls first, or the deadlock check could take a program's pthread for one of ours. */
void rt_workers_retire(void)
{
	struct rt_worker *first = rt_spares_sweep(RETIRE_MAX);

	for (struct rt_worker *worker = first; worker; worker = worker->next_spare) {
		bump(rt_state.counts.kernel_threads, -1);
		store(worker->alive, false);
		rt_worker_wake(worker);
	}
	for (struct rt_worker *worker = first; worker; worker = worker->next_spare)
		pthread_join(worker->pthread, NULL);
}

/* A pinned thread does not count as holding on: it may be waiting for the caller's. */
bool rt_worker_is_last_free(const struct rt_worker *self)
{
	bool any_held = false;

	if (!rt_spares_are_low())
		return false;
	for_each_worker(worker) {
		if (worker == self || !load(worker->alive))
			continue;
		if (load_acquire(worker->thread))
			any_held |= load(load(worker->proc)->worker) != worker;
		else if (load(worker->sleeps_on))
			any_held |= load(worker->preempted) != NULL;
		else
			return false;
	}
	return any_held;
}

void rt_workers_stop(void)
{
	rt_spares_stop();
	for_each_processor(proc) {
		processor_lock(proc);
		unlock_and_notify(proc);
	}
	for_each_worker(worker) {
		if (worker->alive)
			pthread_join(worker->pthread, NULL);
		store(worker->alive, false);
	}
	store(rt_state.start_failed, false);
}
