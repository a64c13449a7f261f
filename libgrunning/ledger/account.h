/* Accounts, and the cells in which each kernel thread adds to them without a locked instruction. */
#ifndef GRUNNING_ACCOUNT_H
#define GRUNNING_ACCOUNT_H

#include "base/list.h"
#include "base/spinlock.h"
#include "libgrunning/clock/clock.h"

#include <grunning/debug.h>
#include <urcu/list.h>

#define CELL_FANOUT 4

/* Where the time of an account's threads went. `cpu` and `off_cpu` add up to all of it. */
struct usage {
	ticks_t running;
	ticks_t cpu;
	ticks_t off_cpu[GRUNNING_STATES]; /* by state */
};

/* What one worker has charged to one account and its descendants. That worker alone writes it. */
struct cell {
	/* Other workers read this line on the way to their own cells. */
	struct cell *below[CELL_FANOUT]; /* a search tree, by the digits of the worker's index */
	struct worker *worker;
	grunning_account *account; /* NULL while the cell is free */
	struct cell *parent;	   /* the same worker's cell in the parent account */
	struct cell *next;	   /* of the account's cells */

	int64_t guests; /* tasks born elsewhere that entered here, less those that left here */
	struct usage usage;

	/* For the policy: CPU time without descendants, and how much of it has been passed on. */
	ticks_t own_cpu;
	ticks_t report_at;
	ticks_t reported; /* Other threads may raise this; see gr_cell_report_up_to(). */
} CACHE_ALIGNED;

/* The policy hears of a cell's CPU time at least this often. */
#define REPORT_INTERVAL (50 * MICROSECOND)

/* What an account was given. Written by control/, and 0 where it was given nothing. */
struct terms {
	uint32_t weight;
	int32_t priority;
	int64_t rate_ns;
	int64_t limit_ns;
	uint32_t stopped; /* an enum grunning_stop: its own reason, or an ancestor's */
};

/* How the ledger reaches control/. NULL until some account has a policy. */
struct control_hooks {
	/* Async-signal-safe. `task`, if not NULL, is the caller's, and used the time. */
	void (*charge)(grunning_account *account, ticks_t cpu, grunning_task *task);
	void (*account_dies)(grunning_account *account);
	void (*account_is_freed)(grunning_account *account);
	void (*task_is_freed)(grunning_task *task);
};

extern HIDDEN const struct control_hooks *gr_control;

/* Written by control/, for metrics/. */
struct control_stats {
	uint64_t runnable_threads;
	uint64_t throttled_threads;
	uint64_t queued_work;
	uint64_t stops[GRUNNING_STOP_LIMIT + 1]; /* by reason */
};

extern HIDDEN struct control_stats gr_control_stats;

/* Readers that hold no reference may use an account until their RCU read section ends. */
struct grunning_account {
	uint64_t id; /* never reused; the root's is 0 */
	grunning_account *parent;
	struct cell *cells; /* only grows */
	struct cell *cell_tree;
	struct path *shared; /* what it shares with the other accounts of its path */
	unsigned depth;
	unsigned path_length;
	struct cds_list_head link; /* in gr_accounts */
	grunning_account *next_retired;

	int64_t references; /* the creator, child accounts, and tasks that were born here */
	bool released;	    /* by the creator */
	struct usage marks; /* see high_water() */

	/* These change under gr_accounts_lock. */
	struct list children;
	struct link sibling;
	struct group *group; /* its state in control/, or else its nearest ancestor's; or NULL */
	bool owns_group;
	uint32_t controllers; /* elastic ones, here or above: see is_background() */
	struct terms terms;

	spinlock waiters_lock;
	struct list waiters; /* tasks inside it that are to be woken if it is stopped */
	grunning_account *next_stopped;
	bool wake_pending;

	char path[];
};

/* Inside the library the root is this object, not NULL. Its references are not counted. */
extern HIDDEN grunning_account *const gr_root;

/* All live accounts but the root, oldest first. Read under RCU, and changed under the lock. */
extern HIDDEN struct cds_list_head gr_accounts;
extern HIDDEN uint64_t gr_account_count;
extern HIDDEN spinlock gr_accounts_lock;

#define RELEASED_FROM_INSIDE "an account was released by a thread that is still inside it"

/* Never calls free() or waits for a fork, so a scheduler may drop the last reference. */
void gr_account_put(grunning_account *account);

/* Called with none of the library's locks. */
void gr_accounts_before_fork(void);
void gr_accounts_after_fork(bool in_child);

/* Its waits are left out of the latencies, which a controller holds down at its expense. */
static ALWAYS_INLINE bool is_background(const grunning_account *account)
{
	return unlikely(load_flag(account->controllers));
}

/* What a task may remember as its cell. With none, a switch to it takes the path that asks more. */
static ALWAYS_INLINE struct cell *cell_to_keep(struct cell *cell, const grunning_account *account)
{
	return likely(cell && cell->account == account) && !is_background(account) ? cell : NULL;
}

static inline void account_get(grunning_account *account)
{
	if (account->parent)
		add_fetch(account->references, 1);
}

/* The same for a caller that holds no reference. False if the account is dying. */
static inline bool account_try_get(grunning_account *account)
{
	int64_t references = load(account->references);

	while (references > 0 &&
	       !compare_exchange(account->references, &references, references + 1))
		continue;
	return references > 0 || account == gr_root;
}

static inline void usage_add(struct usage *total, const struct usage *part)
{
	bump(total->running, load(part->running));
	bump(total->cpu, load(part->cpu));
	for (int state = 0; state < GRUNNING_STATES; state++)
		bump(total->off_cpu[state], load_acquire(part->off_cpu[state]));
}

/* The worker's cell, made on first use. If memory is short, that of the nearest ancestor. */
struct cell *gr_cell_find(grunning_account *account, struct worker *worker);
void gr_cell_link(struct cell *cell, grunning_account *account, struct worker *worker);
void gr_cells_free(grunning_account *account);

/* Tells the policy of the cell's own CPU time up to `cpu`, unless it knows. From any thread. */
void gr_cell_report_up_to(struct cell *cell, ticks_t cpu, grunning_task *task);

/* The same for all of it, by the cell's worker, once `report_at` is reached. */
void gr_cell_report(struct cell *cell);

/* What has been charged to the account: all of its time, once nobody is inside. */
struct usage gr_cells_sum(const grunning_account *account);

/* Whether `cpu` more of its own time would have to be reported. */
static ALWAYS_INLINE bool cell_is_due(const struct cell *cell, ticks_t cpu)
{
	return unlikely(cell->own_cpu + cpu >= cell->report_at);
}

static ALWAYS_INLINE void cell_add_usage(struct cell *cell, ticks_t running, ticks_t cpu)
{
	do {
		bump(cell->usage.running, running);
		bump(cell->usage.cpu, cpu);
	} while ((cell = cell->parent));
}

static ALWAYS_INLINE void cell_charge(struct cell *cell, ticks_t running, ticks_t cpu)
{
	bump(cell->own_cpu, cpu);
	if (cell_is_due(cell, 0))
		gr_cell_report(cell);
	cell_add_usage(cell, running, cpu);
}

/* A task's waits are charged outside the worker's writes, so a handler may be charging too. */
static inline void cell_charge_off_cpu(struct cell *cell, unsigned state, ticks_t ticks)
{
	__atomic_thread_fence(__ATOMIC_RELEASE); /* Pairs with usage_add(). */
	for (; cell && ticks; cell = cell->parent)
		local_add(cell->usage.off_cpu[state], ticks);
}

#endif
