/* Turns entries into a chunk's lines, and remembers what need not be said again. */
#ifndef GRUNNING_TRACE_FORMATTER_H
#define GRUNNING_TRACE_FORMATTER_H

#include "probes/trace/protocol/line.h"
#include "probes/trace/writer/events.h"
#include "probes/trace/writer/ring.h"
#include "probes/trace/writer/sink.h"

struct trace_formatter {
	struct timebase base;
	struct text_chunk chunk;

	/* The source of the last line; `tid` is 0 before the first. */
	int tid;
	unsigned worker;
	char source[32]; /* its uid */

	bool is_declared[EVENTS_MAX];
	unsigned processors; /* as last written */
};

/* Whether the chunk can take any one of the calls below. */
static inline bool formatter_has_room(const struct trace_formatter *formatter)
{
	return formatter->chunk.size + (size_t)2 * WRITTEN_LINE_MAX <= CHUNK_MAX;
}

/* Starts an empty chunk, for a sink's reader. */
void formatter_restart(struct trace_formatter *formatter, uint64_t reader);

void formatter_entry(struct trace_formatter *formatter, const struct ring_entry *entry, int tid);

/* A `tid` of 0 is no source in particular. */
void formatter_dropped(struct trace_formatter *formatter, ticks_t time, int tid, unsigned worker,
		       uint64_t count);

/* Writes the number of processors if the runtime has one, and that is news. */
void formatter_processors(struct trace_formatter *formatter);

void formatter_end(struct trace_formatter *formatter, ticks_t time, const char *partition);

#endif
