/*
 * The runtime's vocabulary.
 *
 * A THREAD is a green thread: a stack, and a task in libgrunning.
 * A WORKER is a kernel thread that runs threads. Between them it runs the SCHEDULER, on its own
 * stack. A PROCESSOR is the right to run threads, with a run queue and timers. There are as many as
 * the user asked for "workers"; each belongs to one worker at a time. A worker with none is a
 * SPARE. The MONITOR is the caller of grt_run(). It watches the processors, and never allocates.
 * The KEEPER does the chores that may block or take long, such as starting spares.
 *
 * Who owns a thread, and so its stack and its ledger:
 *
 *     running    its worker              thread->worker is set
 *     queued     the processor's lock    thread->queued_on
 *     waiting    the processor's lock    wait->proc, where it went to sleep; then whoever claims it
 *     an heir    the thread that it joins
 *     held       the processor's lock    thread->held_on: its turn came while it was suspended
 *     throttled  the monitor             thread->throttled_on: ... or while it was over its rate
 *
 * A worker whose processor was taken while it ran a thread is a STRAY. A thread that must resume
 * on the same worker, being pinned or parked, is BOUND: its worker sleeps on the thread's stack,
 * and running the thread means giving that worker the processor.
 *
 * One lock does all of a processor's work. It settles at once every race with thieves, wakers,
 * scanners and the monitor, and a busy owner takes it with no locked instruction (sched/lock.h). It
 * is held across the switch of stacks and released by the thread that resumes, so nobody can see a
 * thread that is queued or waiting while its stack is still in use. A lock-free queue would cost
 * the owner more: one locked instruction to pop, and another to guard against the monitor.
 *
 * Lock order: scan, then a condition, then any other object that threads wait on (several channels
 * by address), then one processor, then the spares or the stack pool. Only the monitor, at the end,
 * holds two processors. No holder of any of these is ever parked; see runtime_enter().
 */
#ifndef GRT_RUNTIME_H
#define GRT_RUNTIME_H

#include "base/fatal.h"
#include "base/spinlock.h"
#include "runtime/arch/context.h"
#include "runtime/list.h"
#include "runtime/stack/stack.h"

#include <grunning/embed.h>
#include <grunning/rt.h>
#include <pthread.h>

#define PROCS_MAX 1024

/* Lives in its task's data, so a stale pointer to one is always safe to read. */
struct grt_thread {
	/* What a switch touches: one line. */
	void *sp;		/* while it is not running; NULL before its first run */
	grunning_task *task;	/* its ledger */
	struct worker *worker;	/* that runs it now */
	struct worker *bound;	/* that sleeps until it may run it again */
	struct proc *queued_on; /* whose queue holds it */
	struct link link;	/* in that queue */
	uint32_t suspends;	/* the scan word: grt_suspend() calls not yet undone */
	uint16_t pins;		/* reasons not to change workers, the next two included */
	bool urgent;		/* it is in the processor's urgent lane */
	bool cancelled;		/* for good */

	uint16_t noswitch;     /* depth of no-switch sections */
	bool announced;	       /* between grt_blocking_begin() and its end */
	bool awaits_io;	       /* so the outside world may wake it */
	struct wait *wait;     /* its wait, if that can be cancelled */
	struct proc *waits_on; /* ... and the processor that guards it */
	struct proc *held_on;  /* where it was set aside, being suspended */

	struct proc *throttled_on; /* where it was set aside, being over its rate */
	struct share *share;	   /* whose list holds it, in the shared queue */
	int64_t charged;	   /* its CPU time, as far as shares have been charged */
	uint32_t mutexes;	   /* that it holds */
	bool awaited;  /* others wait for it to move a mutex on, so it is not throttled */
	bool admitted; /* its next pick passes budgets and shares */

	spinlock lock;	     /* guards the next four, unless it has an heir */
	bool ended;	     /* its ledger is closed, and nobody uses its stack */
	bool detached;	     /* it frees itself */
	bool spoken_for;     /* detached, or being joined */
	struct list waiters; /* for its end */
	grt_thread *heir;    /* a joiner that took it from the queue; see join_queued() */

	void (*fn)(void *);  /* what it runs */
	void *arg;	     /* ... and on what */
	uint64_t fp_control; /* inherited from its spawner */
	struct stack *stack; /* NULL once it has ended */
	void **values;	     /* per-thread storage, allocated on first use */
	const void *brand;   /* &rt_state while the handle is valid */
	struct fiber fiber;  /* what sanitizers know of it */
};

_Static_assert(offsetof(grt_thread, noswitch) == CACHE_LINE, "a switch touches one line");
_Static_assert(sizeof(grt_thread) <= GRUNNING_TASK_DATA_SIZE, "a thread fits in its task");

/* What a processor's worker does about having no work. The word is also its futex. */
enum rest {
	AWAKE,
	SEARCHING, /* woken to look for work, and already counted in rt_state.searching */
	ASLEEP,
	POLLING, /* asleep in epoll */
};

/* All under its lock; see sched/lock.h. Others read single fields without it, as hints. */
struct proc {
	spinlock lock;
	bool attention;		 /* the next switch must take the slow path */
	bool turn_over;		 /* the monitor says that the quantum is spent */
	bool open;		 /* to spawns, which may have chosen it in an earlier run */
	struct worker *favoured; /* who may lock it without `lock` */
	spinlock *held_by;	 /* `lock`, or the favoured worker's `inside` */
	struct worker *worker;	 /* that owns it; NULL while no worker can be had */
	grt_thread *next;	 /* woken by the running thread, and sharing its turn */
	struct list fifo;	 /* all other runnable threads; each starts a new turn */
	uint32_t length;	 /* of both lists */
	uint32_t turn;		 /* counts turns */

	struct wait *timers;   /* the root of a heap */
	uint32_t rest;	       /* an enum rest */
	struct list urgent;    /* woken by timers: they run first, within the present turn */
	struct worker *lender; /* a stray that gets the processor back after them */
	uint32_t earned;       /* towards the favour */
	uint64_t spawned;
	uint64_t ended;
	uint64_t steals;
	uint64_t rests; /* counts times that it ran out of work */
	struct stack_cache stacks;
} __attribute__((aligned(2 * CACHE_LINE)));

_Static_assert(offsetof(struct proc, timers) == CACHE_LINE, "a switch touches one line");

/* What the monitor remembers of a worker from tick to tick. */
struct watch {
	uint32_t slices;
	uint64_t parked_order; /* changes when it has been parked, which leaves `slices` alone */
	int64_t seen_at;       /* the last tick that found it in this slice */
	int64_t cpu;	       /* its CPU clock then; 0 if that was not read */
	int64_t flagged_at;    /* when it was first asked to yield; 0 if it has not been */
	int64_t flagged_cpu;   /* its CPU clock then */
	int64_t armed_cpu;     /* its CPU clock when its timer was armed; 0 if it has not been */
};

/* What the stall watch remembers of a worker. */
struct stall {
	uint32_t slices;
	uint64_t thread_id;
	int64_t running; /* that thread's running time when this slice was first seen */
	bool reported;
};

/* Never freed: a later grt_run() uses it again. */
struct worker {
	/* These two change under the processor's lock. */
	struct proc *proc;  /* that it owns, or owned last */
	grt_thread *thread; /* that it runs; NULL in the scheduler and while it sleeps */

	int *errno_location;
	uint32_t slices;     /* counts calls that could switch; forced preemption is not one */
	spinlock inside;     /* it holds a processor's lock by favour */
	spinlock in_channel; /* ... or a channel's */
	bool in_runtime;     /* see runtime_enter() */
	bool preempt;	     /* the flag that checkpoints test */
	bool evicted;	     /* it is to give up its processor, even if its turn is not over */

	void *scheduler_sp;  /* while it runs a thread */
	uint32_t granted;    /* a futex: it has been given `proc` */
	grt_thread *stopped; /* `thread`, while that stands still in the signal handler */
	grt_thread *parked;  /* the thread on whose stack it sleeps, after forced preemption */
	uint64_t parked_order;
	grt_thread *sleeps_on; /* the same, or a pinned thread */
	int64_t sleeps_since;

	bool alive;
	pid_t tid;
	pthread_t pthread;
	clockid_t cpu_clock;
	timer_t cpu_timer;
	struct stack *signal_stack;
	struct worker *next; /* of all workers; fixed */
	struct worker *next_spare;
	struct fiber fiber; /* the scheduler's */

	struct watch watch CACHE_ALIGNED;
	int64_t cpu_when_checked; /* for locks */
	struct stall stall;
};

struct runtime {
	/* Fixed while it runs. */
	struct grt_opts opts; /* with the defaults filled in */
	unsigned procs;
	unsigned stack_class;
	bool can_park;
	bool can_favour;
	bool open;		/* it runs; changes under every processor's lock */
	bool stopping;		/* workers are to exit */
	struct worker *workers; /* only grows */

	int64_t weighted_since; /* when `weighted` last became true */

	bool budgeted; /* some account has a budget, as of the last tick */
	bool weighted; /* ... or a weight */
	bool world_stopped;
	grt_thread *world_stopper; /* who may still run; NULL if a plain pthread did it */

	uint32_t idle CACHE_ALIGNED; /* processors that are ASLEEP or POLLING */
	uint32_t searching;	     /* processors that look for threads to steal */

	struct grt_stats counts CACHE_ALIGNED; /* the counters of rare events */
};

extern HIDDEN struct runtime rt_state;
extern HIDDEN struct proc rt_procs[PROCS_MAX];
extern HIDDEN THREAD_LOCAL struct worker *rt_this_worker;

#define for_each_proc(proc) \
	for (struct proc * (proc) = rt_procs; (proc) < rt_procs + load(rt_state.procs); (proc)++)

#define for_each_worker(worker)                                                   \
	for (struct worker * (worker) = load_acquire(rt_state.workers); (worker); \
	     (worker) = (worker)->next)

/* NULL on a plain pthread. Stale after any call that may switch. */
static ALWAYS_INLINE struct worker *this_worker(void)
{
	struct worker *worker;

	tls_load(rt_this_worker, worker);
	return worker;
}

/* Until runtime_leave(), our signal handler neither parks nor stops the caller. Does not nest. */
static ALWAYS_INLINE struct worker *runtime_enter(void)
{
	struct worker *worker = this_worker();

	if (likely(worker)) {
		store(worker->in_runtime, true);
		signal_fence();
	}
	return worker;
}

/* A switch happens inside the runtime, so this looks up the worker again. */
static ALWAYS_INLINE void runtime_leave(void)
{
	struct worker *worker = this_worker();

	if (likely(worker)) {
		signal_fence();
		store(worker->in_runtime, false);
	}
}

static ALWAYS_INLINE grt_thread *this_thread(void)
{
	struct worker *worker = this_worker();

	return worker ? worker->thread : NULL;
}

static inline bool is_thread(const grt_thread *thread)
{
	return thread && load_acquire(thread->brand) == &rt_state;
}

/* The thread that lives in a task, or NULL if the task is another library's. */
static inline grt_thread *thread_of(grunning_task *task)
{
	grt_thread *thread = grunning_task_data(task);

	return is_thread(thread) ? thread : NULL;
}

#endif
