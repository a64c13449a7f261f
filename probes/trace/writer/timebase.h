/* From the ledger's ticks to the times in a trace. */
#ifndef GRUNNING_TRACE_TIMEBASE_H
#define GRUNNING_TRACE_TIMEBASE_H

#include "probes/trace/writer/ledger.h"

#define SLEW_PERIOD (SECOND / 2)

/*
 * Local time counts from `start` at the ledger's own rate, so that durations agree with the
 * ledger's. The trace's time is that plus an offset. A file's offset is fixed. A collector's is
 * measured again and again, and slews from each value to the next so that time never steps.
 */
struct timebase {
	ticks_t start;
	int64_t slew_from, slew_to;
	int64_t slew_began; /* in local time */
};

static inline int64_t local_time(const struct timebase *base, ticks_t ticks)
{
	uint64_t since = max64(ticks - base->start, 0);

	return (int64_t)((unsigned __int128)since * CLOCK_FIELD(uint64_t, ns_per_tick) >> 32);
}

static inline int64_t trace_time(const struct timebase *base, ticks_t ticks)
{
	int64_t local = local_time(base, ticks);
	int64_t part = min64(max64(local - base->slew_began, 0), SLEW_PERIOD);

	return local + base->slew_from + (base->slew_to - base->slew_from) * part / SLEW_PERIOD;
}

static inline void timebase_set(struct timebase *base, int64_t offset)
{
	base->slew_from = base->slew_to = offset;
}

/* Sets off from where the last slew ended, unless that one is still under way. */
static inline void timebase_slew(struct timebase *base, int64_t offset, int64_t now)
{
	int64_t from = base->slew_to;

	if (now - base->slew_began < SLEW_PERIOD)
		return;
	base->slew_from = from;
	base->slew_to = from + min64(max64(offset - from, -SLEW_PERIOD / 2), SLEW_PERIOD / 2);
	base->slew_began = now;
}

#endif
