/* The run queue's less common paths: turns, loans, scans, and moving threads between processors. */
#include "runtime/sched/queue.h"

#include "runtime/govern/govern.h"

/* At most this many move at once, which bounds the time for which a thief holds its victim. */
#define MOVE_MAX 64

static grt_thread *queued_stopper(struct proc *proc)
{
	grt_thread *stopper = load(rt_state.world_stopper);

	return stopper && load(stopper->queued_on) == proc ? stopper : NULL;
}

bool rt_queue_has_work(struct proc *proc)
{
	if (load_acquire(rt_state.world_stopped))
		return queued_stopper(proc);
	return load(proc->length) || load(proc->next) || load(rt_shared.length);
}

bool rt_queue_awaits_turn(struct proc *proc)
{
	return load(proc->fifo.first) || load(rt_shared.length);
}

static grt_thread *choose(struct proc *proc)
{
	if (load_acquire(rt_state.world_stopped))
		return queued_stopper(proc);
	if (proc->urgent.first)
		return queued_thread(proc->urgent.first);
	if (proc->next && !proc->turn_over)
		return proc->next;
	if (proc->lender)
		return NULL;
	if (proc->next) {
		grt_thread *next = proc->next;

		queue_remove(proc, next);
		queue_push(proc, next, LANE_FIFO);
	}
	proc->turn_over = false;
	bump(proc->turn, 1);
	if (load(rt_state.weighted) || load(rt_shared.length))
		rt_share_next_turn(proc);
	return queued_thread(proc->fifo.first);
}

/*
 * Holds a suspended thread until grt_resume(). Each side stores its word and then loads the
 * other's, so either we see the last resume or it sees `held_on`.
 */
static bool set_aside(struct proc *proc, grt_thread *thread)
{
	if (!load_acquire(thread->suspends))
		return false;
	store_ordered(thread->held_on, proc);
	if (!load_ordered(thread->suspends)) {
		store(thread->held_on, NULL);
		return false;
	}
	grunning_task_wait(thread->task, GRUNNING_WAIT_SUSPENDED);
	return true;
}

/* Whether its budget and its share let the thread run. If not, it is put where it has to wait. */
static bool admit(struct proc *proc, grt_thread *thread, bool starts_turn)
{
	if (thread->admitted || thread == load(rt_state.world_stopper)) {
		thread->admitted = false;
		return true;
	}
	if (rt_is_over_rate(thread))
		rt_throttle(proc, thread);
	else if (!starts_turn && rt_share_is_ahead(thread))
		queue_push(proc, thread, LANE_FIFO);
	else
		return true;
	return false;
}

grt_thread *rt_queue_pick(struct proc *proc)
{
	grt_thread *thread;

	context(proc_is_locked(proc));

	while ((thread = choose(proc))) {
		bool starts_turn = thread != proc->next && !thread->urgent;

		queue_remove(proc, thread);
		if (!set_aside(proc, thread) && admit(proc, thread, starts_turn))
			break;
	}
	if (thread && load(rt_state.weighted))
		rt_share_open_slice(thread);
	store(proc->attention, proc->urgent.first || proc->turn_over || proc->lender ||
				       load(rt_state.world_stopped) || is_governed());
	return thread;
}

void rt_queue_put_back(struct proc *proc, grt_thread *thread)
{
	thread->admitted = true;
	queue_push(proc, thread, LANE_FRONT);
}

bool rt_queue_take_from(struct proc *queue, grt_thread *thread)
{
	if (!rt_proc_lock_briefly(queue))
		return false;

	bool there = load(thread->queued_on) == queue;

	if (there && queue == &rt_shared)
		rt_share_remove(thread);
	else if (there)
		queue_remove(queue, thread);
	proc_unlock(queue);
	return there;
}

void rt_pass_through_procs(bool draw_attention)
{
	for_each_proc(proc) {
		proc_lock(proc);
		if (draw_attention)
			store(proc->attention, true);
		proc_unlock(proc);
	}
}

void rt_queue_demote(struct proc *proc)
{
	grt_thread *thread;

	while ((thread = queued_thread(proc->urgent.first))) {
		queue_remove(proc, thread);
		queue_push(proc, thread, LANE_FIFO);
	}
}

unsigned rt_queue_move(struct proc *from, struct proc *to, unsigned count)
{
	grt_thread *moving[MOVE_MAX];
	unsigned moved = 0, urgent = 0;

	proc_lock(from);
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
	proc_unlock(from);
	if (!moved)
		return 0;

	proc_lock(to);
	for (unsigned i = 0; i < moved; i++)
		queue_push(to, moving[i], i < urgent ? LANE_URGENT : LANE_FIFO);
	proc_unlock(to);
	return moved;
}
