/* What an account says about how much CPU it may have: its budget and its weight. */
#ifndef GRUNNING_POLICY_H
#define GRUNNING_POLICY_H

#include "base/spinlock.h"
#include "libgrunning/clock/clock.h"

#include <grunning/embed.h>

/* An answer of grunning_budget_check(), and for how long it is sure to hold. */
struct verdict {
	int64_t answer;
	ticks_t until;
};

struct budget {
	spinlock lock; /* guards all of it; `set` may be read without */
	bool set;
	bool throttled;
	int64_t limit_at; /* the account's CPU time at which it is cancelled */
	int64_t rate;	  /* nanoseconds a second; 0 for none */
	int64_t burst;
	int64_t tokens;	  /* nanoseconds left; below zero after an overrun */
	int64_t cpu_seen; /* the account's CPU time when `tokens` was right */
	ticks_t seen_at;
	struct verdict verdict;
};

struct policy {
	struct verdict verdict; /* of this budget and all its ancestors' together */
	uint64_t generation;	/* in which that was found */
	struct budget budget;
	unsigned weight;
	uint64_t share[GRUNNING_SHARE_SIZE / sizeof(uint64_t)];
};

/* For an account that dies. */
void gr_policy_drop(struct policy *policy);

#endif
