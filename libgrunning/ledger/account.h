/* Accounts, and the cells in which each kernel thread adds to them without a locked instruction. */
#ifndef GRUNNING_ACCOUNT_H
#define GRUNNING_ACCOUNT_H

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
} CACHE_ALIGNED;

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

	/* For control/: room that is at first zero, and what to call when the account dies. */
	uint64_t control[24];
	void (*on_death)(grunning_account *account);

	char path[];
};

/* Inside the library the root is this object, not NULL. Its references are not counted. */
extern HIDDEN grunning_account *const gr_root;

/* All live accounts but the root, oldest first. Read under RCU, and changed under the lock. */
extern HIDDEN struct cds_list_head gr_accounts;
extern HIDDEN uint64_t gr_account_count;
extern HIDDEN spinlock gr_accounts_lock;

/* Never calls free(), so a scheduler may drop the last reference. */
void gr_account_put(grunning_account *account);

static inline void account_get(grunning_account *account)
{
	if (account != gr_root)
		add_fetch(account->references, 1);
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

/* What has been charged to the account: all of its time, once nobody is inside. */
struct usage gr_cells_sum(const grunning_account *account);

static ALWAYS_INLINE void cell_charge(struct cell *cell, ticks_t running, ticks_t cpu)
{
	do {
		bump(cell->usage.running, running);
		bump(cell->usage.cpu, cpu);
	} while ((cell = cell->parent));
}

/* A task's waits are charged outside the worker's writes, so a handler may be charging too. */
static inline void cell_charge_off_cpu(struct cell *cell, unsigned state, ticks_t ticks)
{
	__atomic_thread_fence(__ATOMIC_RELEASE); /* Pairs with usage_add(). */
	for (; cell && ticks; cell = cell->parent)
		local_add(cell->usage.off_cpu[state], ticks);
}

#endif
