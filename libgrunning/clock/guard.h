/* The guards' counters, and the guard that observers share. */
#ifndef GRUNNING_GUARD_H
#define GRUNNING_GUARD_H

#include "libgrunning/clock/clock.h"

/* As in struct grunning_stats. */
struct guards {
	uint64_t clock_steps;
	uint64_t cpu_corrections;
	uint64_t observer_clamps;
	uint64_t misbilled;
} CACHE_ALIGNED;

extern HIDDEN struct guards gr_guards;

/* The greater of `value` and `before`, which was in the mark. The mark then holds no less. */
static inline int64_t raise_mark(int64_t *mark, int64_t before, int64_t value)
{
	for (int64_t seen = before; value > seen && !compare_exchange(*mark, &seen, value);)
		continue;
	return max64(value, before);
}

/*
 * An observer can take its timestamp after the owner took the one that closes the slice, and still
 * see the slice open: the owner's store waits in a buffer, and the counter read is unordered. The
 * next observer would then see less. So observers pass each result through a shared mark.
 *
 * The caller loads `before` from the mark ahead of its reading. To be overtaken by another observer
 * during the reading is no event, and changes no result; to fall short of `before` is.
 */
static inline ticks_t high_water(const ticks_t *shared, ticks_t before, ticks_t value)
{
	if (value < before)
		add_fetch(gr_guards.observer_clamps, 1);
	/* The mark is a cache, so it is written through const handles. */
	return raise_mark((ticks_t *)shared, before, value);
}

#endif
