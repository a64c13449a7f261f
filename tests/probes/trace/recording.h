/* Running traced programs, and a strict reader of traces that shares no code with ours. */
#ifndef GRUNNING_TESTS_TRACE_RECORDING_H
#define GRUNNING_TESTS_TRACE_RECORDING_H

#include "tests/probes/trace/traces.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define GRUNNING (TOP_BUILDDIR "/grunning")
#define TICKER (TOP_BUILDDIR "/tests/probes/trace/ticker")
#define UNAWARE (TOP_BUILDDIR "/tests/probes/trace/unaware")

/* Its output goes to the files NAME.out and NAME.err. */
#define START(name, ...) launch(name, (const char *[]){ __VA_ARGS__, NULL })
pid_t launch(const char *name, const char *const *argv);

/* The exit status, or 128 plus the signal. */
int finish(pid_t child);
#define RUN(...) finish(START("run", __VA_ARGS__))

/* Empty if there is no such file. Valid until the next call. */
const char *slurp(const char *path);
void touch(const char *path);
void await_text(const char *path, const char *text);

struct row {
	int64_t time;
	const char *event, *uid, *message; /* unescaped */
	const char *partition, *source, *tid;
};

/* Of the last read_trace(). */
extern struct row *rows;
extern size_t row_count;

#define for_each_row(row) for (const struct row *(row) = rows; (row) < rows + row_count; (row)++)

/* Fails the test at any departure from docs/trace-format.md. */
void read_trace(const char *path);

static inline bool is(const char *text, const char *other)
{
	return !strcmp(text, other);
}

/* NULL matches anything. */
size_t count_rows(const char *event, const char *uid, const char *message);
int64_t dropped(void);
bool has_end(void);

#define expect_status(call, expected) \
	cr_assert_eq(call, expected, "wrong status: %s", slurp("run.err"))

#endif
