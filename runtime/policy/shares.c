/*
 * Weighted fair shares. A share's virtual time is its CPU time over its weight, and each turn goes
 * to the waiting share whose virtual time is least. So the number of its threads does not matter,
 * and no processor idles while any thread waits. Threads wait in rt_shared, in a list per share.
 */
#include "runtime/policy/policy.h"

#include "runtime/core/queue.h"
#include "runtime/core/wake.h"

/* A share that has not wanted the CPU may save up this many quanta, and no more. */
#define CREDIT_QUANTA 4

/* Lives in its account. Threads are inside that while they wait here, and so keep it alive. */
struct share {
	struct list threads;
	struct link link; /* in `waiting`, while it has threads */
	int64_t virtual_time;
	unsigned weight;
} __attribute__((may_alias));

_Static_assert(sizeof(struct share) <= GRUNNING_SHARE_SIZE, "a share fits in its account");

/* Under rt_shared's lock. */
static struct list waiting;
static int64_t clock_floor; /* the greatest virtual time at which a turn has begun */

static struct share *share_of(const grt_thread *thread)
{
	unsigned weight;
	struct share *share = grunning_task_share(thread->task, &weight);
	int64_t credit = CREDIT_QUANTA * rt_state.opts.quantum_ns / weight;

	share->weight = weight;
	share->virtual_time = max64(share->virtual_time, clock_floor - credit);
	return share;
}

/* Rounded up, so that every slice counts. Time from before the first weight is not charged. */
void rt_share_charge(grt_thread *self)
{
	int64_t cpu = grunning_cpu_time();
	int64_t used = max64(cpu - self->charged, 0);

	if (used > rt_state.opts.quantum_ns)
		used = min64(used, grunning_elapsed(load(rt_state.weighted_since), grt_now()));
	self->charged = cpu;
	processor_lock(&rt_shared);

	struct share *share = share_of(self);

	share->virtual_time += (used + share->weight - 1) / share->weight;
	processor_unlock(&rt_shared);
}

static struct share *least_served(void)
{
	struct share *best = NULL;

	for (struct link *link = waiting.first; link; link = link->next) {
		struct share *share = container_of(link, struct share, link);

		if (!best || share->virtual_time < best->virtual_time)
			best = share;
	}
	return best;
}

bool rt_share_is_ahead(const grt_thread *thread)
{
	if (!load(rt_shared.length))
		return false;
	processor_lock(&rt_shared);

	const struct share *share = share_of(thread), *best = least_served();
	bool ahead = best && share->virtual_time - best->virtual_time >
				     rt_state.opts.quantum_ns / share->weight;

	processor_unlock(&rt_shared);
	return ahead;
}

static void add(grt_thread *thread)
{
	struct share *share = thread->share = share_of(thread);

	if (!share->threads.first)
		list_append(&waiting, &share->link);
	list_append(&share->threads, &thread->link);
	store(thread->queued_on, &rt_shared);
	bump(rt_shared.length, 1);
}

void rt_share_remove(grt_thread *thread)
{
	struct share *share = thread->share;

	list_remove(&share->threads, &thread->link);
	if (!share->threads.first)
		list_remove(&waiting, &share->link);
	store(thread->queued_on, NULL);
	bump(rt_shared.length, -1);
}

static void take_first(struct share *share, struct processor *proc)
{
	grt_thread *thread = container_of(share->threads.first, grt_thread, link);

	rt_share_remove(thread);
	queue_push(proc, thread, LANE_FIFO);
}

/* The last weight has gone. Nobody is charged any more, so the order here would never change. */
static void drain(struct processor *proc)
{
	while (waiting.first)
		take_first(container_of(waiting.first, struct share, link), proc);
}

static void pick_share(struct processor *proc)
{
	grt_thread *thread;

	/* One that yielded just before the first weight was seen is still on its stack. */
	while ((thread = queued_thread(proc->fifo.first)) && !load(thread->worker)) {
		queue_remove(proc, thread);
		add(thread);
	}

	struct share *best = least_served();

	if (best) {
		clock_floor = max64(clock_floor, best->virtual_time);
		take_first(best, proc);
	}
}

void rt_share_next_turn(struct processor *proc)
{
	processor_lock(&rt_shared);
	if (load(rt_state.weighted))
		pick_share(proc);
	else
		drain(proc);
	processor_unlock(&rt_shared);
	if (load(rt_shared.length) || proc->length > 1)
		wake_idle_processor();
}
