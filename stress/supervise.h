/* Running a scenario in a child process, and saying how it went. */
#ifndef GRUNNING_STRESS_SUPERVISE_H
#define GRUNNING_STRESS_SUPERVISE_H

#include "stress/harness/scenario.h"

struct stress_run {
	const struct scenario *scenario;
	unsigned workers;
	uint64_t seed;
	int64_t duration_ns;
};

enum stress_verdict {
	PASSED,
	SKIPPED, /* nothing failed, but this kernel lacks a path that the scenario is about */
	VIOLATED,
	MISSED, /* it never took such a path */
	CRASHED,
	HUNG,
};

struct stress_outcome {
	enum stress_verdict verdict;
	int status;	  /* from waitpid() */
	uint64_t missing; /* paths */
	int64_t elapsed_ns;
	uint64_t count[COUNTERS];
};

/* Leaves `shm` as the child left it. Returns -errno if there could be no child. */
int supervise(const struct stress_run *run, struct stress_outcome *outcome);

extern const char *const counter_names[COUNTERS];

void report_run(const struct stress_run *run, const struct stress_outcome *outcome);
void report_totals(const uint64_t *count, int64_t elapsed_ns);

#endif
