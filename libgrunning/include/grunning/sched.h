/*
 * The scheduling policy, as libgrunning-rt uses it. This header is not installed.
 *
 * Each processor has a run queue here, which it guards with its own lock. A task with no share or
 * rate above it is "plain". The scheduler keeps those in a FIFO of its own, and need not call here
 * while the run queue is empty. docs/control.md has the guarantees.
 */
#ifndef GRUNNING_SCHED_H
#define GRUNNING_SCHED_H

#include <grunning/grunning.h>
#include <stdbool.h>

/* In the scheduler's own record of a task, where a switch can test them for next to nothing. */
struct grunning_sched_flags {
	bool must_ask;	     /* its next yield goes through the run queue */
	bool governed;	     /* so does its next wake-up: it may not be plain */
	bool may_be_stopped; /* its next cancellable wait asks grunning_sched_is_stopped() */
};

/* Owner, before the task first runs. libgrunning keeps the flags from then on. */
void grunning_sched_attach(grunning_task *task, struct grunning_sched_flags *flags);

/*
 * For ledger/switch.h, which the runtime inlines. The caller's worker, or NULL if `release` is not
 * this library's; and the rest of a switch that turned out not to be the usual one.
 */
struct worker *grunning_sched_worker(const char *release);
void grunning_sched_finish_switch(grunning_task *next, enum grunning_state why,
				  struct worker *worker);

/* All zeros is empty. The first two fields may be read without the lock, as hints. */
struct grunning_runqueue {
	uint32_t runnable;
	uint32_t throttled;
	int64_t quantum_ns; /* set by the scheduler */

	struct grunning_runqueue *outer; /* if this one holds that one's throttled items */
	struct node *root;
	struct node *index;
	struct node *next_to_collect;
	struct heap_node *timers; /* of the nodes that hold throttled items */
	int64_t next_release;	  /* when the first of those is due */
	uint64_t changes;	  /* gr_changes, as last seen */
	struct node *timed;	  /* whose `woken_lead` is changing */
	int64_t timed_since;
	bool timed_is_woken;
	bool plain_is_next; /* the scheduler's FIFO and the root's list alternate */
	bool stands_alone;  /* it shares virtual times with no other queue */
};

enum grunning_push {
	GRUNNING_PUSH_NEW,	 /* spawned */
	GRUNNING_PUSH_READY,	 /* woken; the scheduler keeps it if it is plain */
	GRUNNING_PUSH_HANDOFF,	 /* the same, and also if its share has the turn */
	GRUNNING_PUSH_WOKEN,	 /* woken, to go before plain tasks that compute */
	GRUNNING_PUSH_MOVED,	 /* as it was before grunning_runqueue_remove() */
	GRUNNING_PUSH_YIELDED,	 /* the caller's own task */
	GRUNNING_PUSH_PREEMPTED, /* likewise, before the end of its turn */
	GRUNNING_PUSH_ENTERED,	 /* likewise, to wait for the turn of an account that it entered */
};

enum grunning_pushed {
	GRUNNING_NOT_PUSHED, /* the scheduler is to queue it */
	GRUNNING_PUSHED,
	GRUNNING_PUSHED_FIRST, /* it should preempt `current` */
};

/* `current` is the task that runs on this processor, or NULL. */
enum grunning_pushed grunning_runqueue_push(struct grunning_runqueue *queue, grunning_task *task,
					    enum grunning_push how, const grunning_task *current);

void grunning_runqueue_remove(struct grunning_runqueue *queue, grunning_task *task);

/* The task to run now. NULL if there is none, or `has_plain` and it is the plain tasks' turn. */
grunning_task *grunning_runqueue_pop(struct grunning_runqueue *queue, bool has_plain);

/* `task` goes on with the turn that the last pops interrupted. `woken` is as it was before them. */
void grunning_runqueue_resume(struct grunning_runqueue *queue, const grunning_task *task,
			      bool woken, bool has_plain);

static inline bool grunning_runqueue_runs_woken(const struct grunning_runqueue *queue)
{
	return queue->timed && queue->timed_is_woken;
}

/* What a pop would return with no plain tasks. It stays queued. */
grunning_task *grunning_runqueue_peek(struct grunning_runqueue *queue);

/* Whether `current` should make way at once. Also unthrottles what is due. `current` may be NULL.
 */
bool grunning_runqueue_preempts(struct grunning_runqueue *queue, const grunning_task *current,
				bool has_plain);

/* Without the lock: whether throttled tasks may be due. */
bool grunning_runqueue_is_due(const struct grunning_runqueue *queue);

/*
 * For the caller's own task, which yields. If it owes no other account, and no waiting
 * task differs much in its claim, returns one of those, or itself if none waits. The scheduler may
 * then switch between the two as if they were plain, until `must_ask` is set. Otherwise NULL.
 */
grunning_task *grunning_runqueue_pair(struct grunning_runqueue *queue, grunning_task *task);

/* Owner. Whether the task's last push left it throttled, and whether its last pop found it woken.
 */
bool grunning_sched_is_throttled(const grunning_task *task);
bool grunning_sched_was_woken(const grunning_task *task);

/* Owner. For how long a task has waited; and for one in a run queue, how many of its share do. */
int64_t grunning_sched_waited(const grunning_task *task);
unsigned grunning_sched_peers(const grunning_task *task);

enum {
	GRUNNING_TICK_GOVERNED = 1 << 0,
	GRUNNING_TICK_OVER_RATE = 1 << 1,
};

/*
 * From any thread, about each millisecond, for a task that runs or has just run. Charges its open
 * slice, and notices a spent limit. The counts say how many tasks wait for its processor.
 */
unsigned grunning_sched_tick(const grunning_task *task, unsigned queued, unsigned plain);

/* From any thread. How long the task's rates would make it wait; 0 within them. */
int64_t grunning_sched_delay(const grunning_task *task);

/* From any thread. Above 0 if `a` has a clearly better claim than `b`, and below 0 if `b` has. */
int grunning_sched_compare(const grunning_task *a, const grunning_task *b);

/*
 * From any thread. `holder` may from now on run in the turns of `waiter`, which is NULL for a
 * caller with no task. True if that changes anything; a queued holder must then be pushed again.
 */
bool grunning_sched_inherit(grunning_task *holder, const grunning_task *waiter);
void grunning_sched_disinherit(grunning_task *holder);

/* Whether any account has a weight. If none has, all claims are equal. */
bool grunning_sched_has_shares(void);

/* Owner, before a cancellable wait. If false, a later stop visits the task. */
bool grunning_sched_is_stopped(grunning_task *task);

/* `notify` is called, with locks held, when grunning_sched_wake_stopped() has work. May be NULL. */
void grunning_sched_watch(void (*notify)(void));

/*
 * Notices deadlines, and passes the tasks of newly stopped accounts to `wake`, in batches and with
 * no lock held. They may have ended since. Returns how soon to call again. One caller at a time.
 */
int64_t grunning_sched_wake_stopped(void (*wake)(grunning_task *const *tasks, unsigned count));

/* Whether a deadline or a limit is yet to stop an account with no help from any thread. */
bool grunning_sched_stop_is_coming(void);

/* For the metrics. */
void grunning_sched_publish(uint64_t runnable, uint64_t throttled);

#endif
