/* A worker's life: it is a spare, or it has a processor and runs the scheduler. */
#include "runtime/sched/worker.h"

#include "runtime/futex.h"
#include "runtime/keeper.h"
#include "runtime/preempt/signal.h"
#include "runtime/sched/handoff.h"
#include "runtime/sched/idle.h"
#include "runtime/sched/switch.h"

#define SPARES_WANTED 2

__attribute__((used)) THREAD_LOCAL struct worker *rt_this_worker; /* tls_load() names it. */

static spinlock spares_lock;
static struct worker *spares;
static unsigned spare_count;
static bool refused; /* the last attempt to start a worker failed */

static bool at_cap(void)
{
	return load(rt_state.counts.kernel_threads) >= rt_state.opts.max_kernel_threads;
}

bool rt_spares_are_low(void)
{
	return load(spare_count) < SPARES_WANTED && !at_cap();
}

bool rt_spares_are_out(void)
{
	return at_cap() || load(refused);
}

struct worker *rt_spare_take(void)
{
	spin_lock(&spares_lock);

	struct worker *worker = spares;

	if (worker) {
		spares = worker->next_spare;
		bump(spare_count, -1);
	}
	spin_unlock(&spares_lock);
	if (rt_spares_are_low())
		rt_keeper_wake();
	else if (!worker && at_cap())
		add_fetch(rt_state.counts.cap_hits, 1);
	return worker;
}

/* False if the runtime stops. */
static bool enlist_as_spare(struct worker *worker)
{
	spin_lock(&spares_lock);

	bool wanted = !load(rt_state.stopping);

	if (wanted) {
		store(worker->granted, 0);
		worker->next_spare = spares;
		spares = worker;
		bump(spare_count, 1);
	}
	spin_unlock(&spares_lock);
	return wanted;
}

/* Runs threads until one switches back here. The processor is then locked, as it was. */
static void run(struct worker *worker, grt_thread *thread)
{
	clear_requests(worker);
	dispatch(worker, worker->proc, thread, GRUNNING_RUNNABLE);
	fiber_leave(&worker->fiber, &thread->fiber, false);
	rt_context_switch(&worker->scheduler_sp, thread->sp, worker);
	fiber_arrive(&worker->fiber);
	store(worker->thread, NULL);
}

/* The scheduler. Returns when the worker has lost or given up its processor. */
static void schedule(struct worker *worker)
{
	proc_lock(worker->proc);
	for (;;) {
		struct proc *proc = worker->proc; /* A thread may come back with another. */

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
			struct worker *taker = rt_grant_bound(proc, thread);

			proc_unlock(proc);
			rt_worker_wake(taker);
			return;
		} else if (proc->lender) {
			rt_loan_return(proc);
			proc_unlock(proc);
			return;
		} else {
			proc_unlock(proc);
			if (load(rt_state.stopping))
				return;
			rt_idle(proc);
			proc_lock(proc);
		}
	}
}

static void serve(struct worker *worker)
{
	do {
		grunning_worker_idle(true);
		while (!load_acquire(worker->granted))
			futex_wait(&worker->granted, 0, GRT_FOREVER);
		grunning_worker_idle(false);
		if (load(rt_state.stopping))
			return;
		schedule(worker);
	} while (enlist_as_spare(worker));
}

/* On the starter's stack, and so not to be touched once `done` is set. */
struct start {
	struct worker *worker;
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
	struct start *start = arg;
	struct worker *worker = start->worker;

	pthread_setname_np(pthread_self(), "grt-worker");
	pthread_getcpuclockid(pthread_self(), &worker->cpu_clock);
	worker->tid = gettid();
	worker->errno_location = &errno;
	worker->in_runtime = true;
	worker->pthread = pthread_self();
	fiber_of_pthread(&worker->fiber);

	int error = grunning_worker_attach();

	if (!error)
		error = rt_signals_attach(worker);
	if (!error) {
		rt_this_worker = worker;
		enlist_as_spare(worker);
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
	rt_signals_detach(worker);
	return NULL;
}

static struct worker *find_or_allocate(void)
{
	for_each_worker(worker)
		if (!worker->alive)
			return worker;

	struct worker *worker = aligned_alloc(CACHE_LINE, sizeof(*worker));

	if (worker) {
		*worker = (struct worker){ .next = rt_state.workers };
		store_release(rt_state.workers, worker);
	}
	return worker;
}

static int start_worker(void)
{
	static bool has_key;
	struct start start = { .worker = find_or_allocate() };
	pthread_t pthread;

	if (!has_key && pthread_key_create(&exit_key, on_early_exit))
		return -EAGAIN;
	has_key = true;
	if (!start.worker)
		return -ENOMEM;

	int error = pthread_create(&pthread, NULL, worker_main, &start);

	if (error)
		return -error;
	while (!load_acquire(start.done))
		futex_wait(&start.done, 0, GRT_FOREVER);
	if (start.error) {
		pthread_join(pthread, NULL);
		return start.error;
	}
	start.worker->alive = true;
	bump(rt_state.counts.kernel_threads, 1);
	return 0;
}

int rt_worker_start(void)
{
	int error = start_worker();

	store(refused, error != 0);
	return error;
}

void rt_workers_stop(void)
{
	spin_lock(&spares_lock);
	store(rt_state.stopping, true);
	for (; spares; spares = spares->next_spare)
		rt_worker_wake(spares);
	store(spare_count, 0);
	spin_unlock(&spares_lock);

	for_each_proc(proc) {
		proc_lock(proc);
		unlock_and_notify(proc);
	}
	for_each_worker(worker) {
		if (worker->alive)
			pthread_join(worker->pthread, NULL);
		worker->alive = false;
	}
}
