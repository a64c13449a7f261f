/*
 * What a processor does when its queue is empty.
 *
 * 1. It polls for I/O.
 * 2. It searches the others for some microseconds. While one searches, nobody pays for a wake-up.
 * 3. Under its lock, it sees that its queue is still empty and says that it sleeps. So whoever adds
 *    work there afterwards knows to wake it, and no thread is ever stranded.
 * 4. It looks at the others once more, through their locks. Whoever adds work after that sees that
 *    somebody is idle. Should all of this miss a chance to run two threads at once, the monitor
 *    notices within a tick.
 */
#include "runtime/core/worker.h"

#include "base/futex.h"
#include "runtime/core/hooks.h"
#include "runtime/core/queue.h"
#include "runtime/core/timer.h"
#include "runtime/core/wake.h"

#define SEARCH_ROUNDS 12

/* Each look pulls a line from its owner's cache. And a `next` thread is seldom left this long. */
#define SEARCH_PAUSE (3 * MICROSECOND)

/* A victim's `next` thread, and the slice in which we saw it. */
struct steal_candidate {
	struct processor *victim;
	uint32_t slices;
};

static uint32_t slices_of(struct processor *proc)
{
	struct rt_worker *worker = load_acquire(proc->worker);

	return worker ? load(worker->slices) : 0;
}

/* A `next` thread is about to run where its data is warm. Take it only if its waker runs on. */
static unsigned worth_stealing(struct processor *victim, struct steal_candidate *last,
			       struct steal_candidate *seen)
{
	unsigned length = queue_length(victim);

	if (length || !load(victim->next))
		return (length + 1) / 2;
	if (last->victim == victim)
		return last->slices == slices_of(victim);
	if (!seen->victim)
		*seen = (struct steal_candidate){ victim, slices_of(victim) };
	return 0;
}

static bool search(struct processor *proc)
{
	unsigned processors = rt_state.processors;
	struct steal_candidate last = { 0 };

	for (int round = 0; round < SEARCH_ROUNDS && !load(rt_state.world_stopped); round++) {
		struct steal_candidate seen = { 0 };

		for (unsigned i = 1; i < processors; i++) {
			struct processor *victim =
				&rt_processors[(proc - rt_processors + i) % processors];
			unsigned count = worth_stealing(victim, &last, &seen);

			if (count && (count = rt_queue_move(victim, proc, count))) {
				bump(proc->steals, count);
				return true;
			}
		}
		last = seen;
		if (load(rt_state.idle) + load(rt_state.searching) >= processors)
			break; /* Nobody runs a thread that could make work. */
		for (int64_t start = grt_now();
		     grunning_difference(grt_now(), start) < SEARCH_PAUSE;)
			if (rt_queue_has_work(proc))
				return true;
			else
				cpu_relax();
	}
	return false;
}

static bool others_have_spare_work(const struct processor *self)
{
	bool found = false;

	for_each_processor(proc) {
		if (found || proc == self || load(proc->idle_state) >= ASLEEP)
			continue;
		processor_lock(proc);
		found = queue_length(proc) && !load(rt_state.world_stopped);
		processor_unlock(proc);
	}
	return found;
}

/* Steps 3 and 4, and the sleep. Returns whether the processor is to search, and is counted so. */
static bool go_idle(struct processor *proc)
{
	processor_lock(proc);

	int64_t deadline = rt_timers_earliest(proc);

	if (rt_queue_has_work(proc) || load(rt_state.stopping)) {
		processor_unlock(proc);
		return false;
	}

	bool polls = rt_hooks.io_claim();
	bool all_idle = add_fetch(rt_state.idle, 1) == rt_state.processors;

	store(proc->idle_state, polls ? POLLING : ASLEEP);
	bump(proc->idle_count, 1);
	processor_unlock(proc);

	int64_t timeout = deadline == GRT_FOREVER ? GRT_FOREVER : deadline - grt_now();
	bool work_elsewhere = others_have_spare_work(proc);

	if (all_idle && !rt_threads_alive())
		rt_monitor_wake();
	if (!work_elsewhere && timeout > 0) {
		grunning_worker_idle(true);
		if (polls)
			rt_hooks.io_wait(timeout);
		else
			futex_wait(&proc->idle_state, ASLEEP, timeout);
		grunning_worker_idle(false);
	}

	uint32_t woken_as = exchange(proc->idle_state, AWAKE);

	if (woken_as >= ASLEEP)
		rt_count_awake();
	if (work_elsewhere && woken_as != SEARCHING)
		add_fetch(rt_state.searching, 1);
	if (polls)
		rt_hooks.io_release(proc);
	return work_elsewhere || woken_as == SEARCHING;
}

void rt_idle(struct processor *proc)
{
	if (rt_hooks.io_poll(proc))
		return;

	/* At most half as many search as are busy, which bounds the CPU time wasted. */
	uint32_t searching = load(rt_state.searching);
	bool searches = 2 * searching + load(rt_state.idle) + 1 < rt_state.processors;

	if (searches)
		add_fetch(rt_state.searching, 1);
	do {
		if (!searches)
			continue;

		bool found = rt_queue_has_work(proc) || search(proc);

		add_fetch(rt_state.searching, -1);
		if (found) {
			wake_idle_processor(); /* Others left their work to us, and there may be
						  more. */
			return;
		}
	} while ((searches = go_idle(proc)));
}
