/* The pieces of a trace's text; see docs/trace-format.md. Each put_ returns where it ended. */
#ifndef GRUNNING_TRACE_LINE_H
#define GRUNNING_TRACE_LINE_H

#include <stddef.h>
#include <stdint.h>

/* No line is this long. */
#define WRITTEN_LINE_MAX 4096

#define PARTITION_MAX 63 /* bytes */

char *put_number(char *at, uint64_t number);

/* As seconds, with nine decimals. */
char *put_time(char *at, int64_t nanos);

/* Anyone's text, which may grow to three times its size. */
char *put_escaped(char *at, const char *text, size_t size);

/* A whole line. */
char *put_record(char *at, int64_t time, const char *event, const char *uid, const char *message);

/* trace_dropped, for a `uid` that may be empty. */
char *put_dropped(char *at, int64_t time, const char *uid, uint64_t count);

/* The first three lines, within WRITTEN_LINE_MAX. `epoch` is the real time at the trace's zero. */
char *put_header(char *at, int64_t epoch);

/* The `epoch` of a header that put_header() wrote, or -1. */
int64_t header_epoch(const char *text);

#endif
