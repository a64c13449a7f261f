/* Where the drain sends its text: a file, or a collector. Only the drain's thread calls a sink. */
#ifndef GRUNNING_TRACE_SINK_H
#define GRUNNING_TRACE_SINK_H

#include "base/problem.h"
#include "probes/trace/writer/timebase.h"

#define CHUNK_MAX ((size_t)128 * 1024)

/* Whole lines. The first `recap` bytes repeat the last chunk's source, in case it is needed. */
struct text_chunk {
	int64_t time; /* of about its first line */
	size_t size;
	size_t recap;
	uint64_t events;
	uint64_t reader; /* the one that it was written for */
	bool is_last;
	char bytes[CHUNK_MAX];
};

/* No call blocks for longer than it is told to. */
struct trace_sink {
	/* Takes the chunk, or returns -EAGAIN to be offered it again, or fails for good. */
	int (*offer)(struct trace_sink *sink, const struct text_chunk *chunk, struct problem *why);

	/* Sleeps, for less if a refused chunk may now be taken. */
	void (*wait)(struct trace_sink *sink, int64_t nanos);

	void (*close)(struct trace_sink *sink);

	/* 0 while there is none. A new reader has seen nothing, and has a clock of its own. */
	uint64_t reader;
	int64_t epoch; /* the real time at the trace's zero, or 0 if the sink keeps the timebase */
};

/* The strings and the timebase outlive the sink. */
int file_sink_open(struct trace_sink **out, const char *path, const char *partition,
		   struct problem *why);
int collector_sink_open(struct trace_sink **out, const char *address, const char *partition,
			struct timebase *base, struct problem *why);

/* In the child of a fork. */
void file_sink_forget(void);

#endif
