/*
 * What the accounts of one path have in common: the totals of those that have ended.
 *
 * A path is kept while it has a live account. After that it is idle, and the number of idle paths
 * is bounded. One that is dropped adds its totals to its parent's `other`, so sums hold. A name
 * such as a request's id is used once, so paths that were used once compete only with each other;
 * and the level of the tree that has the most idle paths gives one up, so queries do not displace
 * tenants.
 *
 * The time of a path is `ended` plus that of its live accounts. To count nothing twice, read in
 * this order: a path before its children, and all paths before the accounts whose `references` are
 * not 0.
 */
#ifndef GRUNNING_PATH_H
#define GRUNNING_PATH_H

#include "libgrunning/ledger/account.h"
#include "libgrunning/ledger/pool.h"

#define IDLE_PATHS_USED_ONCE 2048
#define IDLE_PATHS_REUSED 16384

struct path_totals {
	void *next_free;
	uint64_t executions;			  /* accounts that have ended */
	struct usage usage;			  /* with descendants */
	uint64_t cpu_histogram[GRUNNING_BUCKETS]; /* as in struct grunning_histogram */
};

/* Readers may use a path until their RCU read section ends. */
struct path {
	uint64_t id; /* never reused; the root's is 0 */
	struct path *parent;
	struct cds_list_head link; /* in the root's: all paths by id, so parents come first */
	struct path_totals *ended; /* NULL while it would be zero */
	struct path_totals *other; /* likewise: the children that were dropped */
	unsigned depth;
	unsigned name_length;
	uint64_t accounts;  /* alive */
	ticks_t last_ended; /* when its last account did */
	bool is_reused;

	/* Under gr_paths_lock. */
	uint64_t hash;
	struct path *next; /* in its bucket; then among the retired */
	struct cds_list_head children, sibling, idle;

	const char *name; /* the last part of the path; it follows the struct */
};

extern HIDDEN struct path gr_root_path;
extern HIDDEN struct pool gr_path_totals;
extern HIDDEN spinlock gr_paths_lock;
extern HIDDEN uint64_t gr_last_path_id; /* changes under that lock */

/* For a new account. NULL if memory is short. Pair with gr_path_put(). */
struct path *gr_path_get(struct path *parent, const char *name, size_t length);

/* For an account that ends, having used that much. Never calls free(). */
void gr_path_put(struct path *path, const struct usage *usage);

/* The paths that have been dropped since the last call. Free them after a grace period. */
struct path *gr_paths_take_retired(void);
void gr_paths_free(struct path *paths);

#endif
