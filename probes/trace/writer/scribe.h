/* Turns entries into a chunk's lines, and remembers what need not be said again. */
#ifndef GRUNNING_TRACE_SCRIBE_H
#define GRUNNING_TRACE_SCRIBE_H

#include "probes/trace/writer/events.h"
#include "probes/trace/writer/line.h"
#include "probes/trace/writer/ring.h"
#include "probes/trace/writer/sink.h"

struct scribe {
	struct timebase base;
	struct chunk chunk;

	/* The source of the last line; `tid` is 0 before the first. */
	int tid;
	unsigned worker;
	char source[32]; /* its uid */

	bool is_declared[EVENTS_MAX];
};

/* Whether the chunk can take any one of the calls below. */
static inline bool scribe_has_room(const struct scribe *scribe)
{
	return scribe->chunk.size + (size_t)2 * WRITTEN_LINE_MAX <= CHUNK_MAX;
}

/* Starts an empty chunk, for a sink's reader. */
void scribe_restart(struct scribe *scribe, uint64_t reader);

void scribe_entry(struct scribe *scribe, const struct entry *entry, int tid);

/* A `tid` of 0 is no source in particular. */
void scribe_dropped(struct scribe *scribe, ticks_t time, int tid, unsigned worker, uint64_t count);

void scribe_end(struct scribe *scribe, ticks_t time, const char *partition);

#endif
