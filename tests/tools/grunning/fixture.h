/* Running the command, and making the profiles and processes that it looks at. */
#ifndef GRUNNING_TESTS_REPORT_FIXTURE_H
#define GRUNNING_TESTS_REPORT_FIXTURE_H

#include "base/compiler.h"
#include "probes/profiler/format/pprof.h"

#include <criterion/criterion.h>
#include <jansson.h>
#include <sys/types.h>

/* Go builds its pprof on first use. One figure for all, since Criterion leaks if they differ. */
#define TIMEOUT 300

/* The same in subject.c and browser.js. */
#define HOSTILE "</script><b>\"\\\033[31m;\n\xff"
#define HOSTILE_ON_A_TERMINAL "</script><b>\"\\\\x1b[31m;\\x0a\\xff"
#define HOSTILE_IN_JSON "</script><b>\"\\\033[31m;\n\\xff"

#define SUBJECT TOP_BUILDDIR "/tests/tools/grunning/subject"

/* Each test runs in a folder of its own, with `grunning` on its PATH. */
void set_up(void);
void tear_down(void);

#define SUITE(name) TestSuite(name, .init = set_up, .fini = tear_down, .timeout = TIMEOUT)

/* What a shell command did. The strings last until the test ends. */
struct result {
	int status;
	const char *out;
	const char *err;
};

__attribute__((format(printf, 1, 2))) struct result run(const char *format, ...);

/* Of a command that must succeed. */
const char *output(struct result result);
json_t *parsed(struct result result);

void assert_fails(struct result result, int status, const char *message);

#define assert_has(text, part)                                                      \
	do {                                                                        \
		const char *whole_ = (text);                                        \
		cr_assert(strstr(whole_, part), "no '%s' in:\n%s", (part), whole_); \
	} while (0)

int64_t number(const json_t *object, const char *key);
const char *string(const json_t *object, const char *key);

/* The member of object[list] whose `key` is `value`, which must exist. */
json_t *find(const json_t *object, const char *list, const char *key, const char *value);

/* Skips the test unless the program is on the PATH. */
void need(const char *program);

/* A CPU profile with no samples yet. */
struct profile *empty_profile(void);

/* `stack` is as "main;scan", and each sample stands for 10 ms. */
void add_samples(struct profile *profile, const char *account, const char *thread, int64_t id,
		 const char *stack, int64_t count);

/* Writes the profile and destroys it. */
void save(struct profile *profile, const char *path);

#define AT_14_05 (1699970700 * SECOND) /* on 2023-11-14, in UTC, which is the tests' zone */
#define WINDOW (10 * SECOND)

/* The same, as continuous profiling would into a folder. */
void save_window(struct profile *profile, const char *folder, int64_t start, int process);

/*
 * 1 s, 3 samples lost:
 *
 *     a/q1     scan   main;exec;step         400 ms   exact 440 ms
 *     a/q2     join   main;exec;exec;sort    200 ms   exact at least 150 ms
 *     b        scan   [truncated];step       300 ms   exact 300 ms
 *     HOSTILE  ...    main;HOSTILE            60 ms
 *     -        sched  idle                    40 ms
 */
struct profile *shop_profile(void);

/* Starts a command that prints a line when it is ready. It ends with the test. */
pid_t start(const char *command);
void stop(void);

#endif
