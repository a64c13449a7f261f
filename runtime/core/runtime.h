/*
 * The runtime's vocabulary and its shared state. docs/runtime.md has a map of the folders.
 *
 *     thread        a green thread: a stack, and a task in libgrunning (Go's G)
 *     worker        a kernel thread that runs threads (Go's M). Between threads it runs the
 *                   scheduler, on its own stack.
 *     processor     the right to run threads, with a run queue and timers (Go's P). One worker owns
 *                   it at a time. The public option `workers` is the number of processors.
 *     spare         a worker with no processor and no thread
 *     monitor       the caller of grt_run(). It enforces quanta and policy, and never allocates.
 *     slice         the time from one call that could switch to the next
 *     turn          a quantum, shared by the thread that begins it and the threads that it wakes
 *     bound thread  one that is pinned or was preempted by force, and so must resume on the same
 *                   worker. That worker sleeps on the thread's stack until it gets a processor.
 *
 * The monitor can retake a processor from a worker that is running a thread. The thread runs on,
 * and its worker finds out at the next switch, where proc->worker != worker.
 *
 * Who owns a thread, and so its stack and its ledger:
 *
 *     running    its worker            worker->thread
 *     queued     the processor's lock  thread->queued_on, throttled or not
 *     waiting    the processor's lock  wait->proc, where it began to wait; then whoever claims it
 *     joining    the joined thread     that thread's `joiner`
 *     suspended  the processor's lock  thread->suspended_on: it was picked while suspended
 *
 * One lock guards all of a processor, against thieves, wakers, scanners and the monitor. It is
 * biased towards a busy owner, which takes it without an atomic instruction (core/lock.h). It is
 * held across the switch of stacks and released from the new stack, so nobody sees a thread
 * as queued or waiting while its stack is in use. A lock-free queue would cost the owner more: one
 * atomic instruction to pop, and another to guard against the monitor.
 *
 * Lock order: scan, then a condition, then any other object that threads wait on (several channels
 * by address), then one processor, then the spares, the stack pool or libgrunning's. Only the
 * monitor, at the end, holds two processors. A holder of any of these is never preempted; see
 * runtime_enter().
 */
#ifndef GRT_RUNTIME_H
#define GRT_RUNTIME_H

#include "base/fatal.h"
#include "base/list.h"
#include "base/spinlock.h"
#include "libgrunning/ledger/switch.h"
#include "runtime/arch/context.h"
#include "runtime/stack/stack.h"

#include <grunning/embed.h>
#include <grunning/rt.h>
#include <grunning/sched.h>
#include <pthread.h>

#define PROCESSORS_MAX 1024

/* Lives in its task's data, so a stale pointer to one is always safe to read. */
struct grt_thread {
	/* What a switch touches: one line. */
	struct link link;	     /* in the queue */
	void *sp;		     /* while it is not running */
	struct processor *queued_on; /* whose queue holds it */
	struct rt_worker *bound;     /* that sleeps until it may run it again */
	union {
		struct {
			uint32_t suspends; /* grt_suspend() calls not yet undone */
			uint32_t is_new;   /* it has no frame yet; see prepare_thread() */
		};
		uint64_t is_suspended_or_new;
	};
	uint16_t pins; /* reasons not to stay bound, `noswitch` and `announced` included */
	struct grunning_sched_flags flags;
	bool cancelled;	    /* by grt_cancel(); never cleared */
	bool in_fair_queue; /* of `queued_on` */
	bool awaits_io;	    /* so the outside world may wake it */
	int saved_errno;    /* while it is not running */
	int32_t follower;   /* a later thread in the queue, in lines from this one; a hint */

	const void *magic;		/* &rt_state while the handle is valid; see init() */
	struct wait *wait;		/* its wait, if that can be cancelled */
	struct processor *waits_on;	/* ... and the processor that guards it */
	struct processor *suspended_on; /* where it was picked while suspended */
	grt_thread *awaited_holder;	/* of the mutex that it waits for; a hint */
	uint32_t mutexes;		/* that it holds or waits for */
	uint16_t noswitch;		/* depth of no-switch sections */
	bool announced;			/* between grt_blocking_begin() and its end */
	bool inherits;			/* it may have a waiter's claim; see policy/inherit.c */
	void **values;			/* per-thread storage, allocated on first use */

	grt_thread *joiner;  /* waits for it without the lock; see join_queued() */
	struct list waiters; /* for its end */
	spinlock lock;	     /* guards those and the next three, unless `joiner` is set */
	bool ended;	     /* its ledger is closed, and nobody uses its stack */
	bool detached;	     /* it frees itself */
	bool handle_taken;   /* detached, or being joined */

	void (*fn)(void *);	      /* what it runs */
	void *arg;		      /* ... and on what */
	struct fp_control fp_control; /* inherited from its spawner */
	struct stack *stack;	      /* NULL once it has ended */
	struct sanitizer_fiber fiber; /* what sanitizers know of it */
};

_Static_assert(offsetof(grt_thread, magic) == CACHE_LINE, "a switch touches one line");
_Static_assert(sizeof(grt_thread) <= GRUNNING_TASK_DATA_SIZE, "a thread fits in its task");

/* Whether and where an idle processor sleeps. The word is also its futex. */
enum idle_state {
	AWAKE,
	SEARCHING, /* woken to look for work, and already counted in rt_state.searching */
	ASLEEP,
	POLLING, /* asleep in epoll */
};

/* All under its lock; see core/lock.h. Others read single fields without it, as hints. */
struct processor {
	spinlock lock;
	bool slow_path;		     /* the next switch must take the slow path */
	bool turn_over;		     /* the monitor says that the quantum is spent */
	bool outranked;		     /* the running thread should make way at once */
	bool open;		     /* to spawns, which may have chosen it in an earlier run */
	struct rt_worker *biased_to; /* who may lock it without `lock` */
	spinlock *held_by;	     /* `lock`, or the biased worker's `in_processor` */
	struct rt_worker *worker;    /* that owns it; NULL while no worker can be had */
	grt_thread *next;	     /* woken by the running thread, and sharing its turn */
	struct list fifo;	     /* plain threads; each starts a new turn */
	uint32_t length;	     /* of that, and `picked` */
	uint32_t turn;		     /* counts turns */

	struct wait *timers; /* the root of a heap */
	uint32_t idle_state; /* an enum idle_state */
	uint32_t unchecked;  /* of the FIFO's threads, which may have been given a policy there */
	grt_thread *picked;  /* see rt_queue_put_back() */
	grt_thread *passed_over; /* `next` at the last pick from `fair`; may be stale */
	grt_thread *pair[2];	 /* see rt_queue_pair(); may be stale */
	struct grunning_runqueue fair;
	struct rt_worker *lent_by; /* the outranked worker that lent it, and gets it back */
	bool lender_was_woken;	   /* ... and the kind of turn that it interrupted */
	uint32_t bias_count;	   /* switches towards BIAS_THRESHOLD */
	uint64_t spawned;
	uint64_t ended;
	uint64_t steals;
	uint64_t idle_count; /* counts times that it ran out of work */
	struct stack_cache stacks;
} __attribute__((aligned(2 * CACHE_LINE)));

_Static_assert(offsetof(struct processor, timers) == CACHE_LINE, "a switch touches one line");

/* What the monitor remembers of a worker from tick to tick. */
struct slice_watch {
	uint32_t slices;
	uint64_t preempt_order; /* changes at a forced preemption, which `slices` does not */
	int64_t seen_at;	/* the last tick that found it in this slice */
	int64_t cpu;		/* its CPU clock then; 0 if that was not read */
	int64_t flagged_at;	/* when it was first asked to yield; 0 if it has not been */
	int64_t overdue_cpu;	/* its CPU clock when its turn was first seen to be over; or 0 */
	int64_t armed_cpu;	/* its CPU clock when its timer was armed; 0 if it has not been */
};

/* What the stall watch remembers of a worker. */
struct stall_watch {
	uint32_t slices;
	uint64_t thread_id;
	int64_t running; /* that thread's running time when this slice was first seen */
	bool reported;
};

/* Never freed: a later kernel thread uses it again. */
struct rt_worker {
	/* These two change under the processor's lock. */
	grt_thread *thread;	/* that it runs; NULL in the scheduler and while it sleeps */
	struct processor *proc; /* that it owns, or owned last */

	bool in_runtime;       /* see runtime_enter() */
	bool preempt;	       /* the flag that checkpoints test */
	bool evicted;	       /* it is to give up its processor, even if its turn is not over */
	uint32_t slices;       /* counts calls that could switch; forced preemption is not one */
	spinlock in_processor; /* it holds a processor's lock through the bias */
	spinlock in_channel;   /* ... or a channel's */
	int *errno_location;
	struct worker *ledger;	   /* what libgrunning keeps for it */
	const struct clock *clock; /* libgrunning's */

	struct context scheduler; /* while it runs a thread */
	uint32_t granted;	  /* a futex: it has been given `proc` */
	grt_thread *stopped;	  /* `thread`, while that is stopped in the signal handler */
	grt_thread *preempted;	  /* the thread on whose stack it sleeps, after forced preemption */
	uint64_t preempt_order;
	grt_thread *sleeps_on; /* the same, or a pinned thread */
	int64_t sleeps_since;

	bool has_short_slice; /* see set_short_slice() */
	bool is_being_woken;  /* by rt_worker_wake_successor() */
	bool alive;	      /* cleared to make a spare exit */
	pid_t tid;
	pthread_t pthread;
	clockid_t cpu_clock;
	timer_t cpu_timer;
	struct stack *signal_stack;
	struct rt_worker *next; /* of all workers; fixed */
	struct rt_worker *next_spare;
	uint32_t spare_since;	      /* in sweeps of the pool */
	struct sanitizer_fiber fiber; /* the scheduler's */
	struct {
		spinlock lock;
		struct arrival arrival;
	} discard; /* what a switch writes instead, if it is to leave the worker as it is */

	struct slice_watch watch CACHE_ALIGNED;
	int64_t cpu_when_checked; /* these two are for locks */
	int64_t cpu_when_cleared;
	struct stall_watch stall;
};

_Static_assert(offsetof(struct rt_worker, thread) == offsetof(struct arrival, context) &&
		       offsetof(struct rt_worker, in_runtime) == offsetof(struct arrival, inside) &&
		       offsetof(grt_thread, sp) == offsetof(struct context, sp),
	       "a switch of stacks knows these");

struct runtime_state {
	/* Fixed while it runs. */
	struct grt_opts opts; /* with the defaults filled in */
	unsigned processors;
	unsigned stack_class;
	bool can_preempt;
	bool can_bias;
	bool open;	   /* it runs; changes under every processor's lock */
	bool stopping;	   /* workers are to exit */
	bool start_failed; /* the last attempt to start a worker failed */
	bool has_spares;
	bool preempts_lock_holders; /* a worker has lately blocked behind a preempted thread */
	struct rt_worker *workers;  /* only grows */

	bool world_stopped;
	grt_thread *world_stopper; /* who may still run; NULL if a plain pthread did it */

	uint32_t idle CACHE_ALIGNED; /* processors that are ASLEEP or POLLING */
	uint32_t searching;	     /* processors that look for threads to steal */

	struct grt_stats counts CACHE_ALIGNED; /* the counters of rare events */
};

extern HIDDEN struct runtime_state rt_state;
extern HIDDEN struct processor rt_processors[PROCESSORS_MAX];
extern HIDDEN THREAD_LOCAL struct rt_worker *rt_this_worker;

#define for_each_processor(proc)                        \
	for (struct processor * (proc) = rt_processors; \
	     (proc) < rt_processors + load(rt_state.processors); (proc)++)

#define for_each_worker(worker)                                                      \
	for (struct rt_worker * (worker) = load_acquire(rt_state.workers); (worker); \
	     (worker) = (worker)->next)

/* NULL on a plain pthread. Stale after any call that may switch. */
static ALWAYS_INLINE struct rt_worker *this_worker(void)
{
	struct rt_worker *worker;

	tls_load(rt_this_worker, worker);
	return worker;
}

/* Until runtime_leave(), our signal handler leaves the caller running. Calls are not counted. */
static ALWAYS_INLINE struct rt_worker *runtime_enter(void)
{
	struct rt_worker *worker = this_worker();

	if (likely(worker)) {
		store(worker->in_runtime, true);
		signal_fence();
	}
	return worker;
}

/* For a caller that knows which worker runs it now. */
static ALWAYS_INLINE void runtime_leave_on(struct rt_worker *worker)
{
	signal_fence();
	store(worker->in_runtime, false);
}

/* For a caller that may have switched, and so changed workers, since runtime_enter(). */
static ALWAYS_INLINE void runtime_leave(void)
{
	struct rt_worker *worker = this_worker();

	if (likely(worker))
		runtime_leave_on(worker);
}

static ALWAYS_INLINE grt_thread *this_thread(void)
{
	struct rt_worker *worker = this_worker();

	return worker ? worker->thread : NULL;
}

static ALWAYS_INLINE grunning_task *task_of(const grt_thread *thread)
{
	return container_of(thread, grunning_task, data);
}

/* For a task that is known to be ours. */
static ALWAYS_INLINE grt_thread *thread_in(grunning_task *task)
{
	return (grt_thread *)task->data;
}

static inline bool is_thread(const grt_thread *thread)
{
	return thread && load_acquire(thread->magic) == &rt_state;
}

/* The thread that lives in a task, or NULL if the task is another library's. */
static inline grt_thread *thread_of(grunning_task *task)
{
	grt_thread *thread = thread_in(task);

	return is_thread(thread) ? thread : NULL;
}

static inline void drop_inheritance(grt_thread *self)
{
	store(self->inherits, false);
	grunning_sched_disinherit(task_of(self));
}

/* The worker that runs the thread, or NULL. For scans, since it visits every worker. */
static inline struct rt_worker *worker_running(const grt_thread *thread)
{
	for_each_worker(worker)
		if (load_acquire(worker->thread) == thread)
			return worker;
	return NULL;
}

/* Spawned and not yet ended. Exact if the caller holds every processor's lock. */
uint64_t rt_threads_alive(void);

#endif
