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
#include "runtime/sched/idle.h"

#include "runtime/futex.h"
#include "runtime/io/poller.h"
#include "runtime/preempt/monitor.h"
#include "runtime/sched/queue.h"
#include "runtime/sched/timer.h"
#include "runtime/thread.h"

#define SEARCH_ROUNDS 12

/* Each look pulls a line from its owner's cache. And a `next` thread is seldom left this long. */
#define SEARCH_PAUSE (3 * MICROSECOND)

static void count_awake(void)
{
	add_fetch(rt_state.idle, -1);
	rt_monitor_resume();
}

bool rt_proc_wake(struct proc *proc, enum rest as)
{
	uint32_t rest = load(proc->rest);

	do {
		if (rest < ASLEEP)
			return false;
	} while (!compare_exchange(proc->rest, &rest, as));
	if (rest == POLLING)
		rt_poller_interrupt();
	else
		futex_wake(&proc->rest);
	count_awake();
	return true;
}

void rt_wake_searcher(void)
{
	if (!compare_exchange(rt_state.searching, &(uint32_t){ 0 }, 1))
		return;
	/* The poller comes last: it has a job. */
	for (uint32_t rest = ASLEEP; rest <= POLLING; rest++)
		for_each_proc(proc)
			if (load(proc->rest) == rest && rt_proc_wake(proc, SEARCHING))
				return;
	add_fetch(rt_state.searching, -1);
}

/* A victim's `next` thread, and the slice in which we saw it. */
struct sighting {
	struct proc *victim;
	uint32_t slices;
};

static uint32_t slices_of(struct proc *proc)
{
	struct worker *worker = load_acquire(proc->worker);

	return worker ? load(worker->slices) : 0;
}

/* A `next` thread is about to run where its data is warm. Take it only if its waker runs on. */
static unsigned worth_stealing(struct proc *victim, struct sighting *last, struct sighting *seen)
{
	unsigned length = load(victim->length);

	if (length || !load(victim->next))
		return (length + 1) / 2;
	if (last->victim == victim)
		return last->slices == slices_of(victim);
	if (!seen->victim)
		*seen = (struct sighting){ victim, slices_of(victim) };
	return 0;
}

static bool search(struct proc *proc)
{
	unsigned procs = rt_state.procs;
	struct sighting last = { 0 };

	for (int round = 0; round < SEARCH_ROUNDS && !load(rt_state.world_stopped); round++) {
		struct sighting seen = { 0 };

		for (unsigned i = 1; i < procs; i++) {
			struct proc *victim = &rt_procs[(proc - rt_procs + i) % procs];
			unsigned count = worth_stealing(victim, &last, &seen);

			if (count && (count = rt_queue_move(victim, proc, count))) {
				bump(proc->steals, count);
				return true;
			}
		}
		last = seen;
		if (load(rt_state.idle) + load(rt_state.searching) >= procs)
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

static bool others_have_spare_work(const struct proc *self)
{
	bool found = false;

	for_each_proc(proc) {
		if (found || proc == self || load(proc->rest) >= ASLEEP)
			continue;
		proc_lock(proc);
		found = proc->length && !load(rt_state.world_stopped);
		proc_unlock(proc);
	}
	return found;
}

/* Steps 3 and 4, and the sleep. Returns whether the processor is to search, and is counted so. */
static bool rest(struct proc *proc)
{
	proc_lock(proc);

	int64_t deadline = rt_timers_earliest(proc);

	if (rt_queue_has_work(proc) || load(rt_state.stopping)) {
		proc_unlock(proc);
		return false;
	}

	bool polls = rt_poller_claim();
	bool all_idle = add_fetch(rt_state.idle, 1) == rt_state.procs;

	store(proc->rest, polls ? POLLING : ASLEEP);
	bump(proc->rests, 1);
	proc_unlock(proc);

	int64_t timeout = deadline == GRT_FOREVER ? GRT_FOREVER : deadline - grt_now();
	bool work_elsewhere = others_have_spare_work(proc);
	struct poll_batch batch;

	batch.count = 0;
	if (all_idle && !rt_threads_alive())
		rt_monitor_wake();
	if (!work_elsewhere && timeout > 0) {
		grunning_worker_idle(true);
		if (polls)
			rt_poller_wait(&batch, timeout);
		else
			futex_wait(&proc->rest, ASLEEP, timeout);
		grunning_worker_idle(false);
	}
	if (polls)
		rt_poller_release();

	uint32_t woken_as = exchange(proc->rest, AWAKE);

	if (woken_as >= ASLEEP)
		count_awake();
	if (work_elsewhere && woken_as != SEARCHING)
		add_fetch(rt_state.searching, 1);
	rt_poller_deliver(&batch, proc);
	return work_elsewhere || woken_as == SEARCHING;
}

void rt_idle(struct proc *proc)
{
	if (rt_poller_poll(proc))
		return;

	/* Searchers are kept to half of the busy processors, or they would burn more than they
	 * find. */
	uint32_t searching = load(rt_state.searching);
	bool searches = 2 * searching + load(rt_state.idle) + 1 < rt_state.procs;

	if (searches)
		add_fetch(rt_state.searching, 1);
	do {
		if (!searches)
			continue;

		bool found = rt_queue_has_work(proc) || search(proc);

		add_fetch(rt_state.searching, -1);
		if (found) {
			call_for_help(); /* Others left their work to us, and there may be more. */
			return;
		}
	} while ((searches = rest(proc)));
}
