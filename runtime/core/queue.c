/* The run queue's less common paths: turns, loans, scans, and moving threads between processors. */
#include "runtime/core/queue.h"

#include "runtime/core/hooks.h"

/* At most this many move at once, which bounds the time for which a thief holds its victim. */
#define MOVE_MAX 64

/* Whether picks must go through the policy hooks. */
static bool policy_is_active(void)
{
	return load(rt_state.budgeted) || load(rt_state.weighted) || load(rt_shared.length);
}

static grt_thread *queued_stopper(struct processor *proc)
{
	grt_thread *stopper = load(rt_state.world_stopper);

	return stopper && load(stopper->queued_on) == proc ? stopper : NULL;
}

bool rt_queue_has_work(struct processor *proc)
{
	if (load_acquire(rt_state.world_stopped))
		return queued_stopper(proc);
	return load(proc->length) || load(proc->next) || load(rt_shared.length);
}

bool rt_queue_awaits_turn(struct processor *proc)
{
	return load(proc->fifo.first) || load(rt_shared.length);
}

static grt_thread *choose(struct processor *proc)
{
	if (load_acquire(rt_state.world_stopped))
		return queued_stopper(proc);
	if (proc->urgent.first)
		return queued_thread(proc->urgent.first);
	if (proc->next && !proc->turn_over)
		return proc->next;
	if (proc->lent_by)
		return NULL;
	if (proc->next) {
		grt_thread *next = proc->next;

		queue_remove(proc, next);
		queue_push(proc, next, LANE_FIFO);
	}
	proc->turn_over = false;
	bump(proc->turn, 1);
	if (load(rt_state.weighted) || load(rt_shared.length))
		rt_hooks.next_turn(proc);
	return queued_thread(proc->fifo.first);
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
	grunning_task_wait(thread->task, GRUNNING_WAIT_SUSPENDED);
	return true;
}

grt_thread *rt_queue_pick(struct processor *proc)
{
	grt_thread *thread;

	context(processor_is_locked(proc));

	while ((thread = choose(proc))) {
		bool starts_turn = thread != proc->next && !thread->urgent;

		queue_remove(proc, thread);
		if (!hold_if_suspended(proc, thread) &&
		    (!policy_is_active() || rt_hooks.admit(proc, thread, starts_turn))) {
			thread->exempt = false;
			break;
		}
	}
	store(proc->slow_path, proc->urgent.first || proc->turn_over || proc->lent_by ||
				       load(rt_state.world_stopped) || policy_is_active());
	return thread;
}

void rt_queue_put_back(struct processor *proc, grt_thread *thread)
{
	thread->exempt = true;
	queue_push(proc, thread, LANE_FRONT);
}

bool rt_queue_take_from(struct processor *queue, grt_thread *thread)
{
	if (!rt_processor_trylock(queue))
		return false;

	bool there = load(thread->queued_on) == queue;

	if (there && queue == &rt_shared)
		rt_hooks.dequeue_shared(thread);
	else if (there)
		queue_remove(queue, thread);
	processor_unlock(queue);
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

void rt_queue_demote(struct processor *proc)
{
	grt_thread *thread;

	while ((thread = queued_thread(proc->urgent.first))) {
		queue_remove(proc, thread);
		queue_push(proc, thread, LANE_FIFO);
	}
}

unsigned rt_queue_move(struct processor *from, struct processor *to, unsigned count)
{
	grt_thread *moving[MOVE_MAX];
	unsigned moved = 0, urgent = 0;

	processor_lock(from);
	while (moved < count && moved < MOVE_MAX) {
		grt_thread *thread = queued_thread(from->urgent.first);

		if (thread)
			urgent++;
		else
			thread = from->fifo.first ? queued_thread(from->fifo.first) : from->next;
		if (!thread)
			break;
		queue_remove(from, thread);
		moving[moved++] = thread;
	}
	processor_unlock(from);
	if (!moved)
		return 0;

	processor_lock(to);
	for (unsigned i = 0; i < moved; i++)
		queue_push(to, moving[i], i < urgent ? LANE_URGENT : LANE_FIFO);
	processor_unlock(to);
	return moved;
}
