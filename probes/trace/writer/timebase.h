/* From the ledger's ticks to the times in a trace. */
#ifndef GRUNNING_TRACE_TIMEBASE_H
#define GRUNNING_TRACE_TIMEBASE_H

#include "probes/trace/writer/emit.h"

#define GLIDE (SECOND / 2)

/*
 * Local time counts from `start` at the ledger's own rate, so that durations agree with the
 * ledger's. The trace's time is that plus an offset. A file's offset is fixed. A collector's is
 * measured again and again, and glides from each value to the next so that time never steps.
 */
struct timebase {
	ticks_t start;
	int64_t glide_from, glide_to;
	int64_t glide_began; /* in local time */
};

static inline int64_t local_time(const struct timebase *base, ticks_t ticks)
{
	uint64_t since = max64(ticks - base->start, 0);

	return (int64_t)((unsigned __int128)since * books->clock->ns_per_tick >> 32);
}

static inline int64_t trace_time(const struct timebase *base, ticks_t ticks)
{
	int64_t local = local_time(base, ticks);
	int64_t part = min64(max64(local - base->glide_began, 0), GLIDE);

	return local + base->glide_from + (base->glide_to - base->glide_from) * part / GLIDE;
}

static inline void timebase_set(struct timebase *base, int64_t offset)
{
	base->glide_from = base->glide_to = offset;
}

/* Sets off from where the last glide ended, unless that one is still under way. */
static inline void timebase_glide(struct timebase *base, int64_t offset, int64_t now)
{
	int64_t from = base->glide_to;

	if (now - base->glide_began < GLIDE)
		return;
	base->glide_from = from;
	base->glide_to = from + min64(max64(offset - from, -GLIDE / 2), GLIDE / 2);
	base->glide_began = now;
}

#endif
