/*
 * The policy's vocabulary, and its state for an account.
 *
 *     group      what is kept for an account that has a policy, and for each ancestor of one
 *     share      a group with a weight. Shares form a tree of their own: see `share_parent`.
 *     governor   an account's nearest group that has a weight or a rate; else the root's
 *     item       a task or a piece of work that waits in a run queue, under a governor
 *     node       what one run queue keeps for one group
 *
 * The ledger reports all CPU time, and share.c turns it into virtual time. budget.c says who is
 * throttled. tree.c orders a run queue by both. sched.c offers that to the runtime, and queue.c to
 * any pool. terms.c has the calls that set a policy, and stop.c wakes those that it stops.
 *
 * Groups are made and changed under gr_accounts_lock. Everybody else reads single fields.
 * Lock order: a run queue's, a task's, gr_accounts_lock, then a budget's or an account's waiters.
 */
#ifndef GRUNNING_GROUP_H
#define GRUNNING_GROUP_H

#include "base/time.h"
#include "libgrunning/control/heap.h"
#include "libgrunning/ledger/task.h"

#include <pthread.h>

/* One competitor for its parent's time: a share, or all of a share's own items together. */
struct claim {
	uint64_t service; /* the sum of its CPU time over its weight, which wraps around */
	uint64_t per_ms;  /* the service for a millisecond */
	uint32_t epoch;	  /* moves when its weight, priority or parent does */
	int32_t priority;
	unsigned floor; /* the index of that priority among its siblings' */
};

/* A claim's virtual time is its service plus `offset`. */
struct position {
	uint64_t offset;
	uint32_t epoch; /* of the claim, when it was placed */
};

/* A share's virtual times. All processors use the group's; a fair queue has its own. */
struct standing {
	struct position self, own;
	uint64_t floors[GRUNNING_PRIORITIES_MAX]; /* the latest at which a child's turn began */
};

/* An answer about rates, and for how long it is sure to hold. */
struct decision {
	int64_t wait_ns;
	ticks_t until;
};

struct budget {
	spinlock lock; /* guards all of it, and the group's `account` and `decision` */
	bool throttled;
	bool spent;
	int64_t limit_at; /* the account's CPU time at which it is stopped */
	int64_t deadline;
	int64_t rate; /* nanoseconds a second; 0 for none */
	int64_t burst;
	int64_t tokens;	  /* nanoseconds left; below zero after an overrun */
	int64_t cpu_seen; /* the account's CPU time when `tokens` was right */
	ticks_t seen_at;
	struct decision decision;
};

enum weighting {
	UNWEIGHTED,
	FLAT,
	NESTED,
};

struct group {
	/* Derived from the settings of this group and its ancestors. */
	struct group *governor;
	struct group *share;	    /* the nearest, which may be itself */
	struct group *share_parent; /* of a share; NULL for the root */
	bool governed;		    /* its tasks are not plain */
	bool rated;		    /* it or an ancestor has a rate, */
	bool bounded;		    /* ... or a rate, a limit or a deadline */
	struct decision decision;   /* of all those budgets together */

	struct group *parent; /* referenced */
	uint64_t id;	      /* the account's */
	unsigned depth;

	struct claim self CACHE_ALIGNED, own;
	struct standing standing;

	int64_t references CACHE_ALIGNED; /* the account, children, nodes and tasks */
	uint64_t nodes;
	grunning_account *account; /* NULL once it has died */
	struct budget budget;
	uint64_t version; /* moves when `decision` is withdrawn */

	/* As set. */
	enum weighting weighting;
	unsigned weight;
	bool is_bounded;	 /* by a budget or deadline of its own */
	unsigned nested_below;	 /* descendants that are NESTED, and so make it a share */
	enum grunning_stop stop; /* its own reason */
	bool cancelled;
	struct heap_node timer; /* in gr_group_timers */
	struct {
		int priority;
		unsigned users;
	} priorities[GRUNNING_PRIORITIES_MAX]; /* of its children; the first is 0 */

	uint64_t room[GRUNNING_SHARE_SIZE / sizeof(uint64_t)]; /* for grunning_task_share() */
	void *next_free;
};

extern HIDDEN struct group gr_root_group;

struct group_counts {
	uint64_t changes; /* settings that run queues must take up */
	uint64_t weights;
	uint64_t budgets;
	uint64_t governors; /* weights and rates */
};

extern HIDDEN struct group_counts gr_groups;

/* The rest is under gr_accounts_lock. */

/* Groups whose deadline or limit is to be looked at, by CLOCK_MONOTONIC. */
extern HIDDEN struct heap_node *gr_group_timers;

/* Stopped accounts whose tasks are yet to be woken, each referenced; and whom to tell of them. */
extern HIDDEN grunning_account *gr_stopped_accounts;
extern HIDDEN void (*gr_stop_watcher)(void);

/* The account's own group, made if need be. NULL if memory is short. */
struct group *gr_group_of(grunning_account *account);

/* After a change to the group's settings: derives all that follows, for it and its descendants. */
void gr_group_refresh(struct group *group);

/* Sets the group's own reason, which may be none. */
void gr_group_set_stop(struct group *group, enum grunning_stop reason);

/* Sets or clears the group's timer. The watcher looks at least twice a second by itself. */
void gr_group_set_timer(struct group *group);

/* Needs no lock. */
void gr_group_put(struct group *group);

static inline void group_get(struct group *group)
{
	if (group != &gr_root_group)
		add_fetch(group->references, 1);
}

static ALWAYS_INLINE struct group *nearest_group(const grunning_account *account)
{
	struct group *group = load_acquire(account->group);

	return group ? group : &gr_root_group;
}

static ALWAYS_INLINE struct group *governor_of(const grunning_account *account)
{
	return load_acquire(nearest_group(account)->governor);
}

static ALWAYS_INLINE struct group *share_of(const struct group *group)
{
	return load_acquire(group->share);
}

/* The account after `at` in a walk of `top` and its descendants, parents first. */
static inline grunning_account *account_walk(const grunning_account *top, grunning_account *at,
					     bool descend)
{
	struct link *next = descend ? at->children.first : NULL;

	for (; !next && at != top; at = at->parent)
		next = at->sibling.next;
	return next ? container_of(next, grunning_account, sibling) : NULL;
}

/* The clock of deadlines. */
static inline int64_t monotonic_now(void)
{
	return uses_fake_clock() ? clock_now() : read_clock(CLOCK_MONOTONIC);
}

#endif
