/* The monitor's tick: what it looks at, and how long it sleeps. It never allocates. */
#include "runtime/background.h"

#include "base/futex.h"
#include "runtime/core/queue.h"
#include "runtime/core/wake.h"
#include "runtime/io/poller.h"
#include "runtime/policy/policy.h"
#include "runtime/preempt/preempt.h"
#include "runtime/scan/scan.h"

#define TICK MILLISECOND
#define IDLE_SLEEP_MIN (50 * MILLISECOND)
#define IDLE_SLEEP_MAX SECOND

static void publish_lengths(void)
{
	uint64_t runnable = 0, throttled = 0;

	for_each_processor(proc) {
		runnable += queue_length(proc) + (load(proc->next) != NULL);
		throttled += load(proc->fair.throttled);
	}
	grunning_sched_publish(runnable, throttled);
}

/* While no processor looks for I/O, the monitor sleeps where that wakes it. */
static void sleep_until_tick(int64_t nanos, enum io_watch watch)
{
	uint32_t phase = watch == IO_NEGLECTED ? MONITOR_POLLING : MONITOR_TICKING;

	if (!compare_exchange(rt_monitor_phase, &(uint32_t){ MONITOR_IDLE }, phase))
		return;
	if (phase == MONITOR_POLLING)
		rt_poller_watch(nanos);
	else
		futex_wait(&rt_monitor_phase, phase,
			   watch == IO_FLOODED ? min64(nanos, IO_FLOOD_PAUSE) : nanos);
}

/* Sleeps for long if every processor does. Each side stores and then loads, so none is missed. */
static bool sleep_if_idle(int64_t nanos)
{
	store_ordered(rt_monitor_phase, MONITOR_IDLE);
	if (load_ordered(rt_state.idle) != rt_state.processors || rt_any_throttled())
		return false;
	grunning_sched_publish(0, 0);
	if (rt_threads_alive())
		futex_wait(&rt_monitor_phase, MONITOR_IDLE, nanos);
	return true;
}

void rt_monitor(void)
{
	int64_t tick = min64(TICK, rt_state.opts.quantum_ns / 2);
	int64_t pause = tick, idle_sleep = 0;

	while (rt_threads_alive()) {
		int64_t now = grt_now();
		int64_t wanted = min64(min64(tick, 2 * pause), rt_watch_preemptions(now));
		enum io_watch watch = rt_poller_poll_if_neglected(now);

		for_each_processor(proc)
			wanted = min64(wanted, rt_retake(proc, now));
		pause = wanted;
		rt_run_lock_holders(now);
		rt_balance(now);
		publish_lengths();

		if (!sleep_if_idle(idle_sleep ? idle_sleep : IDLE_SLEEP_MIN)) {
			idle_sleep = 0;
			sleep_until_tick(pause, watch);
		} else if (load(rt_monitor_phase) ==
			   MONITOR_IDLE) { /* Nothing at all has happened. */
			rt_check_for_deadlock();
			idle_sleep =
				min64(2 * max64(idle_sleep, IDLE_SLEEP_MIN / 2), IDLE_SLEEP_MAX);
		}
		store(rt_monitor_phase, MONITOR_AWAKE);
	}
}
