/*
 * Virtual time: a share's CPU time over its weight. Among siblings of one priority, the least goes
 * first. It is the same on all processors, so a share gets no more for being spread over many.
 *
 * Siblings have a floor, the latest virtual time at which one of them began a turn. A share that
 * gets new work is at most CREDIT_MS of CPU time behind it, so time that was not wanted cannot be
 * saved up. Any other may fall LAG_MAX_MS behind, as it does while a sibling has another processor
 * to itself.
 */
#ifndef GRUNNING_SHARE_H
#define GRUNNING_SHARE_H

#include "libgrunning/control/group.h"

#define LAG_MAX_MS 100
#define CREDIT_MS 20

/* Further ahead than this is far behind, and wrapped around. */
#define LEAD_MAX (UINT64_C(1) << 58)

uint64_t gr_claim_place(const struct claim *claim, uint32_t epoch, struct position *position,
			uint64_t *floor);

/* `epoch` is the claim's, as read before the caller chose `floor`. */
static ALWAYS_INLINE uint64_t virtual_time(const struct claim *claim, uint32_t epoch,
					   struct position *position, uint64_t *floor)
{
	uint64_t time = load(claim->service) + load(position->offset);

	if (likely(load(position->epoch) == epoch) &&
	    likely(time - load(*floor) + LAG_MAX_MS * load(claim->per_ms) < LEAD_MAX))
		return time;
	return gr_claim_place(claim, epoch, position, floor);
}

static inline void limit_credit(const struct claim *claim, uint32_t epoch,
				struct position *position, uint64_t *floor)
{
	uint64_t time = virtual_time(claim, epoch, position, floor);
	uint64_t least = load(*floor) - CREDIT_MS * load(claim->per_ms);

	if ((int64_t)(time - least) < 0)
		store(position->offset, least - load(claim->service));
}

/* A race may lower the floor by what one turn raised it; the next turn repairs that. */
static ALWAYS_INLINE void raise_floor(uint64_t *floor, uint64_t time)
{
	if ((int64_t)(time - load(*floor)) > 0)
		store(*floor, time);
}

/* Async-signal-safe. */
void gr_share_charge(struct group *share, ticks_t cpu);

/* For a share that runs while nobody waits: its turn begins again. */
void gr_share_run_alone(struct group *share);

/* How the own items of share `a` stand against those of `b`, where their branches part. */
struct comparison {
	int priority;	/* 1, 0 or -1. With 0: */
	int64_t lag;	/* how far b's virtual time is ahead of a's */
	int64_t per_ms; /* of the heavier, whose credit is the less */
	bool eligible;	/* a is not ahead of the floor */
};

struct comparison gr_share_compare(struct group *a, struct group *b);

/* 1 if `a` has the better claim by more than `margin_ns` of CPU time, -1 if `b` has; else 0. */
static inline int gr_share_order(struct group *a, struct group *b, int64_t margin_ns)
{
	if (a == b)
		return 0;

	struct comparison is = gr_share_compare(a, b);
	int64_t margin = is.per_ms * margin_ns / MILLISECOND;

	return is.priority ? is.priority : (is.lag > margin) - (is.lag < -margin);
}

#endif
