/*
 * The heaviest keys of a stream of amounts, in fixed memory: the weighted summary of Misra and
 * Gries, purged in batches, with both bounds kept for each key.
 *
 * A key that has no entry has had at most `floor`, so a new entry starts at [0, floor]. When all
 * 2k entries are in use, `floor` rises to the k-th highest upper bound, and the entries that do not
 * exceed it go. Add up how far each upper bound lies above `floor`: an amount raises that sum by no
 * more than itself, and a purge lowers it by at least k times the rise. So floor <= total / k.
 */
#ifndef GRUNNING_LOAD_SUMMARY_H
#define GRUNNING_LOAD_SUMMARY_H

#include "base/compiler.h"

#include <stdbool.h>

struct bounds {
	int64_t low;
	int64_t high;
};

struct entry {
	uint64_t key;
	struct bounds sum;
};

struct summary {
	int64_t total;
	int64_t floor;
	struct entry *entries; /* the first `count`, in no order */
	uint32_t *index;       /* by hash, probed linearly: 0, or an entry's position plus one */
	uint32_t count;
	uint32_t room; /* 2k */
	uint32_t index_mask;
	uint64_t seed; /* Keys may come from clients, who must not be able to make them collide. */
};

/* Pair with gr_summary_free(), also after a failure. Nothing else here allocates. */
bool gr_summary_init(struct summary *summary, size_t k, uint64_t seed);
void gr_summary_free(struct summary *summary);
void gr_summary_clear(struct summary *summary);

struct bounds gr_summary_read(const struct summary *summary, uint64_t key);

/* The key's bounds, to be changed in place. Valid until the next call. */
struct bounds *gr_summary_open(struct summary *summary, uint64_t key);

/* Drops the index, and puts the `count` entries with the highest lower bounds first, in order. */
void gr_summary_rank(struct summary *summary, size_t count);

static inline int64_t add_saturating(int64_t a, int64_t b)
{
	int64_t sum;

	if (likely(!__builtin_add_overflow(a, b, &sum)))
		return sum;
	return b < 0 ? INT64_MIN : INT64_MAX;
}

static inline void bounds_add(struct bounds *sum, struct bounds part)
{
	sum->low = add_saturating(sum->low, part.low);
	sum->high = add_saturating(sum->high, part.high);
}

#endif
