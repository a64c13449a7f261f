/*
 * Moving threads between busy processors. Stealing helps only one whose queue is empty.
 *
 * Each processor runs the best of its own threads. So shares hold across all of them as long as
 * none runs a worse claim than another keeps waiting.
 */
#include "runtime/policy/policy.h"

#include "runtime/core/queue.h"
#include "runtime/core/wake.h"

/* A thread moves behind an equal claim only after this long, since most are soon reached. */
#define PATIENCE (20 * MILLISECOND)

/* Above 0 if the thread that `a` runs has the better claim. */
static int compare_running(const struct processor *a, const struct processor *b)
{
	const grunning_task *ours = running_task(a), *theirs = running_task(b);

	return ours && theirs ? grunning_sched_compare(ours, theirs) : 0;
}

/*
 * A thread moves to where it has a better claim than the running one, unless it has that here too.
 * One that waits behind a better claim also moves to wait behind an equal one.
 */
static bool should_move(const grt_thread *thread, const grunning_task *here,
			const grunning_task *there)
{
	int order = grunning_sched_compare(task_of(thread), there);

	if (order)
		return order > 0 && grunning_sched_compare(task_of(thread), here) <= 0;
	return grunning_sched_compare(here, there) > 0 &&
	       grunning_sched_waited(task_of(thread)) >= PATIENCE;
}

static void balance_claims(struct processor *from, struct processor *to)
{
	if (!(load(from->fair.runnable) || (load(from->length) && compare_running(from, to) > 0)) ||
	    !rt_processor_trylock(from))
		return;

	const grt_thread *first = rt_queue_first(from);
	const grunning_task *here = running_task(from), *there = running_task(to);
	bool moves = first && here && there && should_move(first, here, there);

	processor_unlock(from);
	if (moves && rt_queue_move(from, to, 1))
		rt_processor_wake(to, AWAKE);
}

/*
 * A thread that is about to preempt would lose that by a move. And a share that left altogether
 * would leave the processor to the crowd that made its queue long.
 */
static bool can_spare_first(struct processor *proc)
{
	if (!rt_processor_trylock(proc))
		return false;

	const grt_thread *first = proc->picked || proc->outranked ? NULL : rt_queue_first(proc);
	bool can = first && (!first->in_fair_queue || !grunning_sched_has_shares() ||
			     grunning_sched_peers(task_of(first)) > 1);

	processor_unlock(proc);
	return can;
}

/*
 * Without this, seven busy threads could share one processor for ever while an eighth had the
 * other. A difference of one also moves a thread, so that the extra load rotates.
 */
static void balance_lengths(void)
{
	struct processor *longest = rt_processors, *shortest = rt_processors;
	unsigned most = 0, least = UINT32_MAX;

	for_each_processor(proc) {
		unsigned length = queue_length(proc);

		if (length > most) {
			most = length;
			longest = proc;
		}
		if (length < least) {
			least = length;
			shortest = proc;
		}
	}
	if (most > least && !compare_running(shortest, longest) && can_spare_first(longest) &&
	    rt_queue_move(longest, shortest, (most - least + 1) / 2))
		rt_processor_wake(shortest, AWAKE);
}

void rt_balance(int64_t now)
{
	static int64_t balanced_at;
	static unsigned distance;
	unsigned processors = rt_state.processors;

	if (processors == 1 || load(rt_state.idle) || load(rt_state.world_stopped))
		return;

	/* Each is compared with one other at a tick, and with each of them in time. */
	distance = distance % (processors - 1) + 1;
	for (unsigned i = 0; i < processors && grunning_sched_has_shares(); i++)
		balance_claims(&rt_processors[i], &rt_processors[(i + distance) % processors]);
	if (grunning_difference(now, balanced_at) >= 2 * rt_state.opts.quantum_ns) {
		balance_lengths();
		balanced_at = now;
	}
}
