/* Reading trace files into a trace. */
#ifndef GRUNNING_TRACE_READER_H
#define GRUNNING_TRACE_READER_H

#include "probes/trace/reader/trace.h"

/* Reads to the end and closes `fd`. `path` is for messages, and must outlive the trace. */
int trace_read(struct trace *trace, int fd, const char *path, struct problem *why);

/* Once, after the last file. */
int trace_merge(struct trace *trace, struct problem *why);

#endif
