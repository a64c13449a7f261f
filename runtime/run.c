/* Starting the runtime, and taking it down again. */
#include "base/sized.h"
#include "runtime/background.h"
#include "runtime/core/handoff.h"
#include "runtime/core/hooks.h"
#include "runtime/core/lock.h"
#include "runtime/core/wake.h"
#include "runtime/core/worker.h"
#include "runtime/io/poller.h"
#include "runtime/options.h"
#include "runtime/preempt/preempt.h"
#include "runtime/scan/scan.h"
#include "runtime/thread/thread.h"

static const struct runtime_hooks hooks = {
	.thread_main = rt_thread_main,
	.worker_attach = rt_signals_attach,
	.worker_detach = rt_signals_detach,
	.io_poll = rt_poller_poll,
	.io_claim = rt_poller_claim,
	.io_wait = rt_poller_wait,
	.io_release = rt_poller_release,
	.io_interrupt = rt_poller_interrupt,
	.io_interrupt_monitor = rt_poller_interrupt_monitor,
};

static bool running;

static void reset(const struct grt_opts *opts)
{
	if (!rt_hooks.thread_main)
		rt_hooks = hooks;
	rt_state.opts = *opts;
	rt_state.can_preempt = rt_kernel_can_preempt();
	rt_state.can_bias = rt_bias_init();
	rt_state.counts = (struct grt_stats){ .guards = rt_stacks_init() };
	store(rt_state.stopping, false);
	store(rt_state.processors, opts->workers);
	for_each_processor(proc) {
		processor_lock(proc);
		store(proc->worker, NULL);
		store(proc->lent_by, NULL);
		proc->fair.quantum_ns = opts->quantum_ns;
		proc->spawned = proc->ended = proc->steals = 0;
		proc->stacks = (struct stack_cache){ 0 };
		processor_unlock(proc);
	}
}

static int start_workers(void)
{
	for_each_processor(proc) {
		int error = rt_worker_start();

		if (error)
			return error;
		processor_lock(proc);
		struct rt_worker *worker = rt_hand_off(proc);

		processor_unlock(proc);
		rt_worker_wake(worker);
	}
	return 0;
}

/* Opens or closes the runtime to spawns. It closes only if no thread is alive. */
static bool set_open(bool open)
{
	for_each_processor(proc)
		processor_lock(proc);

	bool done = open || !rt_threads_alive();

	if (done) {
		rt_state.stack_class = stack_class(rt_state.opts.stack_size);
		store_release(rt_state.open, open);
		for_each_processor(proc)
			proc->open = open;
	}
	for_each_processor(proc)
		processor_unlock(proc);
	return done;
}

static int run_threads(void (*main_fn)(void *), void *arg)
{
	set_open(true);

	int error = grt_spawn(
		NULL, main_fn, arg,
		&(struct grt_spawn_opts){ sizeof(struct grt_spawn_opts), .name = "main" });

	/* Attached, the monitor's CPU time counts as the scheduler's. */
	bool attached = !grunning_worker_attach();

	if (attached)
		grunning_worker_idle(true);
	set_wakeup(0, WAKEUP_FIRST);
	do
		rt_monitor();
	while (!set_open(false));
	set_wakeup(0, WAKEUP_DEFAULT);
	if (attached)
		grunning_worker_detach();
	return error;
}

static int run_with_helpers(void (*main_fn)(void *), void *arg)
{
	int error = rt_housekeeping_start();

	if (error)
		return error;
	error = rt_stall_watch_start();
	if (!error) {
		error = run_threads(main_fn, arg);
		rt_stall_watch_stop();
	}
	rt_housekeeping_stop();
	return error;
}

static int run_with_workers(void (*main_fn)(void *), void *arg)
{
	int error = rt_signals_install();

	if (error)
		return error;
	rt_poller_open();
	error = start_workers();
	if (!error)
		error = run_with_helpers(main_fn, arg);
	rt_workers_stop();
	rt_signals_restore();
	rt_poller_destroy();
	rt_stacks_destroy();
	return error;
}

EXPORT int grt_run(void (*main_fn)(void *), void *arg, const struct grt_opts *opts)
{
	struct grt_opts options;
	int error = main_fn ? rt_options_resolve(&options, opts) : -EINVAL;

	if (error)
		return error;
	if (exchange(running, true))
		return -EBUSY;
	reset(&options);
	grunning_set_processors(options.workers);
	error = run_with_workers(main_fn, arg);
	grunning_set_processors(0);
	grunning_sched_publish(0, 0);
	store_release(running, false);
	return error;
}

EXPORT int grt_stats_read(struct grt_stats *out)
{
	if (!load_acquire(rt_state.open))
		return -ESRCH;

	const struct grt_stats *counts = &rt_state.counts;
	struct grt_stats stats = {
		.workers = rt_state.processors,
		.kernel_threads = load(counts->kernel_threads),
		.guards = counts->guards,
		.can_park = rt_state.can_preempt,
		.threads = rt_threads_alive(),
		.retakes = load(counts->retakes),
		.handoffs = load(counts->handoffs),
		.loans = load(counts->loans),
		.parks = load(counts->parks),
		.stops = load(counts->stops),
		.cap_hits = load(counts->cap_hits),
	};

	for_each_processor(proc)
		stats.steals += load(proc->steals);
	return sized_write(out, &stats, sizeof(stats));
}
