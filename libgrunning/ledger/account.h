/* Accounts, and the cells in which each kernel thread adds to them without a locked instruction. */
#ifndef GRUNNING_ACCOUNT_H
#define GRUNNING_ACCOUNT_H

#include "libgrunning/clock/clock.h"

#include <grunning/debug.h>
#include <urcu/list.h>

struct worker;

/* What one worker has charged to one account and its descendants. That worker alone writes it. */
struct cell {
	ticks_t running;
	ticks_t cpu;
	struct cell *parent; /* the same worker's cell in the parent account */
	struct worker *worker;
	grunning_account *account;
	struct cell *next; /* of the account's cells */
} CACHE_ALIGNED;

/* Readers that hold no reference may use an account until their RCU read section ends. */
struct grunning_account {
	uint64_t id; /* never reused; the root's is 0 */
	grunning_account *parent;
	struct cell *cells; /* only grows */
	unsigned depth;
	unsigned path_length;
	struct cds_list_head link; /* in gr_accounts */
	grunning_account *next_retired;

	int64_t references;   /* the creator, child accounts, and tasks that were born here */
	bool released;	      /* by the creator */
	ticks_t running_mark; /* see high_water() */
	ticks_t cpu_mark;

	/* For control/: room that is at first zero, and what to call when the account dies. */
	uint64_t control[24];
	void (*on_death)(grunning_account *account);

	char path[];
};

/* Inside the library the root is this object, not NULL. Its references are not counted. */
extern HIDDEN grunning_account *const gr_root;

/* All live accounts but the root. Read under RCU. */
extern HIDDEN struct cds_list_head gr_accounts;
extern HIDDEN uint64_t gr_account_count;

/* Never calls free(), so a scheduler may drop the last reference. */
void gr_account_put(grunning_account *account);

static inline void account_get(grunning_account *account)
{
	if (account != gr_root)
		add_fetch(account->references, 1);
}

/* The worker's cell, made on first use. If memory is short, that of the nearest ancestor. */
struct cell *gr_cell_find(grunning_account *account, struct worker *worker);
void gr_cell_link(struct cell *cell, grunning_account *account, struct worker *worker);
void gr_cells_free(grunning_account *account);
int64_t gr_account_closed_cpu(const grunning_account *account);

static ALWAYS_INLINE void cell_charge(struct cell *cell, ticks_t running, ticks_t cpu)
{
	do {
		bump(cell->running, running);
		bump(cell->cpu, cpu);
	} while ((cell = cell->parent));
}

#endif
