/* What the tests of `grunning trace` share. They run the command, as the tests of reports do. */
#ifndef GRUNNING_TESTS_TRACE_TRACES_H
#define GRUNNING_TESTS_TRACE_TRACES_H

#include "tests/tools/grunning/fixture.h"

#define HERE TOP_SRCDIR "/tests/probes/trace"

/*
 * The three profiles tell one story: task.0 is NEW from 1 to 8 and executes from 2 to 5, and task.1
 * executes from 3.5 to 7.25. Our trace has two workers and two threads, in 50 us.
 */
#define CURRENT "'" HERE "/samples/current.prof'"
#define LEGACY "'" HERE "/samples/legacy.prof'"
#define COMPACT "'" HERE "/samples/compact.prof'"
#define OURS "'" HERE "/samples/ours.trace'"

/* What the first release's recorder wrote. */
#define VERSION_1 "'" HERE "/samples/version-1.trace'"

#define TRACE "grunning trace "
#define DURATION TRACE "duration "
#define EXEC DURATION "--from exec_start --to exec_stop "
#define A_TO_B DURATION "--from a --to b "

#define HEADER "#time,event,uid,msg\n"
#define OUR_HEADER HEADER "0,trace_version,,1\n0,trace_partition,9,app\n"

static inline void put(const char *path, const char *text)
{
	FILE *file = fopen(path, "we");

	cr_assert(file && fputs(text, file) >= 0 && !fclose(file));
}

static inline void assert_seconds(struct result result, const char *seconds)
{
	const char *out = output(result);

	cr_assert(!strncmp(out, seconds, strlen(seconds)) && !strcmp(out + strlen(seconds), "\n"),
		  "expected %s, got %s%s", seconds, out, result.err);
}

static inline void assert_quietly(struct result result, const char *seconds)
{
	assert_seconds(result, seconds);
	cr_assert_str_empty(result.err, "%s", result.err);
}

static inline void assert_warns(struct result result, const char *seconds, const char *warning)
{
	assert_seconds(result, seconds);
	assert_has(result.err, warning);
}

static inline double real(const json_t *object, const char *key)
{
	cr_assert(json_is_number(json_object_get(object, key)), "no number '%s'", key);
	return json_number_value(json_object_get(object, key));
}

/* Of a key in seconds. */
static inline int64_t nanos(const json_t *object, const char *key)
{
	return (int64_t)(real(object, key) * 1e9 + 0.5);
}

static inline size_t length(const json_t *object, const char *list)
{
	return json_array_size(json_object_get(object, list));
}

static inline json_t *item(const json_t *object, const char *list, size_t index)
{
	cr_assert_lt(index, length(object, list));
	return json_array_get(json_object_get(object, list), index);
}

#endif
