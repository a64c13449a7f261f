/*
 * A trace file, which processes that run at the same time share. The first to come empties it and
 * writes the header, the others take their zero from that header, and the last to leave writes END.
 *
 * Two locks of the open file description arrange that, and die with their process: all members hold
 * one shared, and whoever writes holds the other. A pipe or a device is not shared.
 */
#ifndef GRUNNING_TRACE_FILE_H
#define GRUNNING_TRACE_FILE_H

#include "base/problem.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

struct trace_file {
	int fd;
	struct stat identity;
	int64_t epoch;	 /* the real time at the trace's zero */
	off_t our_end;	 /* where our last lines ended */
	size_t progress; /* of an append to a pipe that has returned -EAGAIN */
	bool is_behind;	 /* the last append failed, or is yet to be finished */
};

int trace_file_open(struct trace_file *file, const char *path, struct problem *why);

/*
 * Adds whole lines. `context` goes before them if they do not follow our own last lines. After
 * -EAGAIN, call again with the same arguments.
 */
int trace_file_append(struct trace_file *file, const char *context, size_t context_size,
		      const char *lines, size_t size);

/* END, if it is ours to write, is stamped no earlier than `time`. */
void trace_file_close(struct trace_file *file, int64_t time);

/* For a child of fork(): lets go of the descriptor, and writes nothing. */
void trace_file_forget(struct trace_file *file);

#endif
