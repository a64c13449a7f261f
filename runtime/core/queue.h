/*
 * A processor's run queue. All of it needs the processor's lock.
 *
 * Threads run in turns. One from the FIFO starts a turn. Those in the `next` slot and the urgent
 * lane run within the present one, so no chain of wake-ups keeps the FIFO waiting past a quantum.
 */
#ifndef GRT_QUEUE_H
#define GRT_QUEUE_H

#include "runtime/core/lock.h"

enum lane {
	LANE_FIFO,
	LANE_NEXT,
	LANE_URGENT,
	LANE_FRONT, /* of the urgent lane */
};

static ALWAYS_INLINE grt_thread *queued_thread(struct link *link)
{
	return link ? container_of(link, grt_thread, link) : NULL;
}

static ALWAYS_INLINE void queue_push(struct processor *proc, grt_thread *thread, enum lane lane)
{
	context(processor_is_locked(proc) && !thread->queued_on);

	store(thread->queued_on, proc);
	if (lane == LANE_NEXT) {
		grt_thread *displaced = proc->next;

		store(proc->next, thread);
		if (!displaced)
			return;
		thread = displaced;
	}
	bump(proc->length, 1);
	if (lane == LANE_FIFO || lane == LANE_NEXT) {
		list_append(&proc->fifo, &thread->link);
		return;
	}
	thread->urgent = true;
	store(proc->slow_path, true);
	if (lane == LANE_FRONT)
		list_prepend(&proc->urgent, &thread->link);
	else
		list_append(&proc->urgent, &thread->link);
}

/* For a thread whose wait has ended. */
static ALWAYS_INLINE void queue_ready(struct processor *proc, grt_thread *thread, enum lane lane)
{
	grunning_task_ready(thread->task);
	queue_push(proc, thread, lane);
}

static ALWAYS_INLINE void queue_remove(struct processor *proc, grt_thread *thread)
{
	context(processor_is_locked(proc) && thread->queued_on == proc);

	store(thread->queued_on, NULL);
	if (proc->next == thread) {
		store(proc->next, NULL);
		return;
	}
	bump(proc->length, -1);
	list_remove(thread->urgent ? &proc->urgent : &proc->fifo, &thread->link);
	thread->urgent = false;
}

/*
 * For a call that ends a slice and picks nobody. The monitor and thieves take a slice's end to mean
 * that `next` has run, so a loop of such calls would starve it. In the FIFO it is seen to wait.
 */
static ALWAYS_INLINE void queue_expose_next(struct processor *proc)
{
	grt_thread *next = proc->next;

	if (unlikely(next) && !proc->fifo.first) {
		queue_remove(proc, next);
		queue_push(proc, next, LANE_FIFO);
	}
}

/* Whether a worker can simply switch to the thread. The acquire pairs with grt_resume(). */
static ALWAYS_INLINE bool is_plain(const grt_thread *thread)
{
	return likely(!load_acquire(thread->suspends)) && likely(!thread->bound);
}

/* Among thousands of threads, each is cold by its turn. So fetch the one after `picked` now. */
static ALWAYS_INLINE void begin_turn(struct processor *proc, const grt_thread *picked)
{
	bump(proc->turn, 1);
	if (picked->link.next)
		__builtin_prefetch(picked->link.next);
}

/* The fast path of rt_queue_pick(). NULL means that the caller must use that. */
static ALWAYS_INLINE grt_thread *queue_pick_plain(struct processor *proc)
{
	grt_thread *thread = proc->next;

	if (unlikely(proc->slow_path))
		return NULL;
	if (thread) {
		if (unlikely(!is_plain(thread)))
			return NULL;
		store(proc->next, NULL);
	} else {
		thread = queued_thread(proc->fifo.first);
		if (unlikely(!thread || !is_plain(thread)))
			return NULL;
		list_pop(&proc->fifo);
		bump(proc->length, -1);
		begin_turn(proc, thread);
	}
	store(thread->queued_on, NULL);
	return thread;
}

/* A push to the FIFO and queue_pick_plain() in one. NULL means that it did neither. */
static ALWAYS_INLINE grt_thread *queue_swap_plain(struct processor *proc, grt_thread *thread)
{
	struct link *first = proc->fifo.first;

	context(processor_is_locked(proc) && !thread->queued_on);

	if (unlikely(proc->slow_path) || unlikely(proc->next) || unlikely(!first) ||
	    !is_plain(queued_thread(first)))
		return NULL;
	store(thread->queued_on, proc);
	list_rotate(&proc->fifo, &thread->link);
	begin_turn(proc, queued_thread(first));
	store(queued_thread(first)->queued_on, NULL);
	return queued_thread(first);
}

/* Takes the thread that is to run now, which may be bound. Skips suspended and throttled ones. */
grt_thread *rt_queue_pick(struct processor *proc);

/* Whether rt_queue_pick() has anything to do. A hint, if the caller lacks the lock. */
bool rt_queue_has_work(struct processor *proc);

/* Whether threads wait for the present turn to end. Needs no lock. */
bool rt_queue_awaits_turn(struct processor *proc);

/* Undoes a pick, for the processor's next worker to repeat. */
void rt_queue_put_back(struct processor *proc, grt_thread *thread);

/* Takes the queue's lock, and removes the thread if it is still there. The caller then owns it. */
bool rt_queue_take_from(struct processor *queue, grt_thread *thread);

/* A barrier: takes and drops each processor's lock, so later picks see the caller's writes. */
void rt_sync_processors(bool force_slow_path);

/* Sends the urgent lane to the back of the FIFO. */
void rt_queue_demote(struct processor *proc);

/* Moves up to `count` threads that have waited longest. Takes both locks, one after the other. */
unsigned rt_queue_move(struct processor *from, struct processor *to, unsigned count);

#endif
