/*
 * A processor's run queue. All of it needs the processor's lock.
 *
 * It has two parts. Plain threads, which have no share or rate above them, wait in a FIFO. All
 * others wait in libgrunning's `fair` queue, and so does any thread that a timer or the poller has
 * woken. That queue decides between its threads and the FIFO (<grunning/sched.h>). While it is
 * empty, and within a turn that it has given to the FIFO, a switch does not call it.
 *
 * Threads run in turns. The one in the `next` slot and those that were woken run within the present
 * turn, so no chain of wake-ups keeps the others waiting past a quantum.
 */
#ifndef GRT_QUEUE_H
#define GRT_QUEUE_H

#include "runtime/core/lock.h"

/* Queued threads that overflow the first cache, and that begin to overflow the last. */
#define PREFETCH_FROM 64
#define HINTS_FROM 16384

#define HINT_DISTANCE 6 /* places in the queue */

/* Where a plain thread goes. The policy places the others, knowing why they came. */
enum lane {
	LANE_FIFO = GRUNNING_PUSH_NEW,
	LANE_READY = GRUNNING_PUSH_READY,  /* the FIFO, after a wait */
	LANE_NEXT = GRUNNING_PUSH_HANDOFF, /* the `next` slot */
	LANE_WOKEN = GRUNNING_PUSH_WOKEN,  /* ahead of threads that compute, and preempting them */
};

static ALWAYS_INLINE grt_thread *queued_thread(struct link *link)
{
	return link ? container_of(link, grt_thread, link) : NULL;
}

/* The threads that could run, but for `next`. A hint, if the caller lacks the lock. */
static ALWAYS_INLINE unsigned queue_length(const struct processor *proc)
{
	return load(proc->length) + load(proc->fair.runnable);
}

/* False if the policy leaves the thread to the caller, to put in the FIFO or in `next`. */
bool rt_queue_offer(struct processor *proc, grt_thread *thread, enum grunning_push how);

static ALWAYS_INLINE void queue_append(struct processor *proc, grt_thread *thread)
{
	store(thread->queued_on, proc);
	bump(proc->length, 1);
	list_append(&proc->fifo, &thread->link);
}

static ALWAYS_INLINE void queue_set_next(struct processor *proc, grt_thread *thread)
{
	grt_thread *displaced = proc->next;

	store(thread->queued_on, proc);
	store(proc->next, thread);
	if (displaced && (likely(!load(displaced->flags.governed)) ||
			  !rt_queue_offer(proc, displaced, GRUNNING_PUSH_READY)))
		queue_append(proc, displaced);
}

static ALWAYS_INLINE void queue_push(struct processor *proc, grt_thread *thread, enum lane lane)
{
	context(processor_is_locked(proc) && !thread->queued_on);

	if ((lane == LANE_WOKEN || unlikely(load_flag(thread->flags.governed))) &&
	    rt_queue_offer(proc, thread, (enum grunning_push)lane))
		return;
	if (lane == LANE_NEXT)
		queue_set_next(proc, thread);
	else
		queue_append(proc, thread);
}

/* For a thread whose wait has ended. */
static ALWAYS_INLINE void queue_ready(struct processor *proc, grt_thread *thread, enum lane lane)
{
	grunning_task_ready(task_of(thread));
	queue_push(proc, thread, lane);
}

/* For the caller's own thread. Unless it has `YIELDED`, a plain one keeps the rest of its turn. */
void rt_queue_push_self(struct processor *proc, grt_thread *self, enum grunning_push how);

static ALWAYS_INLINE void queue_remove(struct processor *proc, grt_thread *thread)
{
	context(processor_is_locked(proc) && thread->queued_on == proc);

	store(thread->queued_on, NULL);
	if (proc->next == thread) {
		store(proc->next, NULL);
	} else if (unlikely(thread->in_fair_queue)) {
		thread->in_fair_queue = false;
		grunning_runqueue_remove(&proc->fair, task_of(thread));
	} else {
		bump(proc->length, -1);
		if (unlikely(proc->picked == thread))
			proc->picked = NULL;
		else
			list_remove(&proc->fifo, &thread->link);
	}
}

/* For a thread that is queued on a locked processor. */
static inline bool is_throttled(const grt_thread *thread)
{
	return thread->in_fair_queue && grunning_sched_is_throttled(task_of(thread));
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
static ALWAYS_INLINE bool is_switchable(const grt_thread *thread)
{
	return likely(!(load_flag(thread->suspends) | (uintptr_t)thread->bound));
}

static ALWAYS_INLINE void prefetch_thread(const grt_thread *thread)
{
	uintptr_t frame = (uintptr_t)thread->sp - RED_ZONE_USED; /* A new thread has none. */

	__builtin_prefetch(task_of(thread), 1);
	__builtin_prefetch((void *)frame);
	__builtin_prefetch((void *)(frame + CACHE_LINE));
}

/*
 * Among thousands of threads, each is cold by its turn, so the next one's ledger and stack are
 * fetched now. Its own line says where those are, and must come sooner still. Along the links that
 * would be one miss after another, so a thread that yields leaves its address with the one that is
 * a few places in front of it.
 */
static ALWAYS_INLINE void begin_turn(struct processor *proc, const grt_thread *picked,
				     grt_thread *yielded)
{
	bump(proc->turn, 1);
	if (likely(proc->length < PREFETCH_FROM))
		return;

	const struct link *first = proc->fifo.first;

	if (!yielded || likely(load(proc->length) < HINTS_FROM)) {
		__builtin_prefetch(first->next, 1);
		prefetch_thread(container_of(first, grt_thread, link));
		return;
	}

	struct link *link = &yielded->link;

	for (int i = 0; i < HINT_DISTANCE; i++)
		link = link->prev;

	grt_thread *in_front = container_of(link, grt_thread, link);

	in_front->follower = (int32_t)(((intptr_t)yielded - (intptr_t)in_front) / CACHE_LINE);
	__builtin_prefetch((void *)((intptr_t)picked + (intptr_t)picked->follower * CACHE_LINE), 1);
	prefetch_thread(container_of(first->next->next, grt_thread, link));
}

/* The fast path of rt_queue_pick(). NULL means that the caller must use that. */
static ALWAYS_INLINE grt_thread *queue_pick_plain(struct processor *proc)
{
	grt_thread *thread = proc->next;

	if (unlikely(proc->slow_path))
		return NULL;
	if (thread) {
		if (unlikely(!is_switchable(thread)))
			return NULL;
		store(proc->next, NULL);
	} else {
		thread = queued_thread(proc->fifo.first);
		if (unlikely(!thread || !is_switchable(thread)))
			return NULL;
		list_pop(&proc->fifo);
		bump(proc->length, -1);
		begin_turn(proc, thread, NULL);
	}
	store(thread->queued_on, NULL);
	return thread;
}

/* The thread with which a plain one that yields can simply change places, or NULL. */
static ALWAYS_INLINE grt_thread *queue_first_plain(const struct processor *proc)
{
	struct link *first = proc->fifo.first;

	if (unlikely(proc->slow_path | (uintptr_t)proc->next) || unlikely(!first))
		return NULL;

	grt_thread *thread = container_of(first, grt_thread, link);

	assume(thread);
	return unlikely(load_flag(thread->is_suspended_or_new) | (uintptr_t)thread->bound) ? NULL
											   : thread;
}

/* A push to the FIFO and queue_pick_plain() in one. */
static ALWAYS_INLINE void queue_swap(struct processor *proc, grt_thread *thread, grt_thread *first)
{
	context(processor_is_locked(proc) && !thread->queued_on);

	list_rotate(&proc->fifo, &first->link, &thread->link);
	store(thread->queued_on, proc);
	store(first->queued_on, NULL);
	begin_turn(proc, first, thread);
}

/* Takes the thread that is to run now, which may be bound. Skips suspended ones. */
grt_thread *rt_queue_pick(struct processor *proc);

/*
 * For a thread under a policy that waits or ends. The one of its share that it has woken, unless
 * something would have stopped the caller had it computed instead. Otherwise NULL.
 */
grt_thread *rt_queue_pick_in_turn(struct processor *proc);

/*
 * For a thread under a policy that yields. True if it may do so as a plain
 * thread, to one of an equal claim that is now in the FIFO. Asking would cost more than the slices.
 */
bool rt_queue_pair(struct processor *proc, grt_thread *self);

/* Whether rt_queue_pick() has anything to do. A hint, if the caller lacks the lock. */
bool rt_queue_has_work(struct processor *proc);

/* Whether threads wait for the present turn to end. Needs no lock. */
bool rt_queue_awaits_turn(struct processor *proc);

/* Undoes a pick, for the processor's next worker to repeat. */
void rt_queue_put_back(struct processor *proc, grt_thread *thread);

/* Takes the processor's lock, and removes the thread if it is still there. The caller then owns it.
 */
bool rt_queue_take_from(struct processor *proc, grt_thread *thread);

/* A barrier: takes and drops each processor's lock, so later picks see the caller's writes. */
void rt_sync_processors(bool force_slow_path);

/* Moves up to `count` threads that would run first. Takes both locks, one after the other. */
unsigned rt_queue_move(struct processor *from, struct processor *to, unsigned count);

/* The thread that rt_queue_move() would take first, or NULL. */
grt_thread *rt_queue_first(struct processor *proc);

/* The task that the processor is running, or NULL. Without the lock it may be stale. */
static inline grunning_task *running_task(const struct processor *proc)
{
	const struct rt_worker *worker = load_acquire(proc->worker);
	const grt_thread *thread = worker ? load_acquire(worker->thread) : NULL;

	return thread ? task_of(thread) : NULL;
}

#endif
