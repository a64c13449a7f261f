/* Building a subject in the scratch folder, and judging its profile by shares of the samples. */
#ifndef GRUNNING_TESTS_STACKS_FIXTURE_H
#define GRUNNING_TESTS_STACKS_FIXTURE_H

#include "tests/probes/profiler/sample/fixture.h"

#define SOURCE(name) " " TOP_SRCDIR "/tests/probes/stacks/subjects/" name " "

/* Skips the test unless the command succeeds. */
#define needs(command)                                         \
	do {                                                   \
		if (shell(command))                            \
			cr_skip_test("`%s` fails", (command)); \
	} while (0)

/* The rest is the subject's start and end, which a crowded machine draws out. */
#define assert_most(...)                                                   \
	do {                                                               \
		int64_t all = count(EVERYTHING);                           \
                                                                           \
		assert_between(count(__VA_ARGS__), all * 6 / 10 + 1, all); \
	} while (0)

#endif
