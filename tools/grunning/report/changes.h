/* Why the new side of a view differs from its base. */
#ifndef GRUNNING_REPORT_CHANGES_H
#define GRUNNING_REPORT_CHANGES_H

#include "tools/grunning/report/aggregate.h"

/* A change in the CPU time of executions, in two parts that add up to it. */
struct effects {
	double by_count; /* from how many there were, at the base's cost */
	double by_cost;	 /* from what each cost */
};

enum cause {
	CAUSE_COST,
	CAUSE_COUNT,
	CAUSE_OS,
	CAUSE_THROTTLED,
	CAUSE_TOTAL, /* the samples differ, and the ledger cannot say why */
};

struct change {
	enum cause cause;
	const char *scope; /* "all", "account", "name" or "function" */
	char *subject;
	double effect; /* in the view's unit, over the length of the new side */
	double rank;
	char *text; /* one sentence */
};

#define CHANGES_MAX 5

struct changes {
	struct effects *of_account; /* by node */
	struct effects *of_name;
	struct change list[CHANGES_MAX + 1]; /* the likeliest cause first */
	size_t count;
};

/* What it allocates lasts until the command exits. */
void changes_find(struct changes *changes, const struct view *view);

/* Of a row of BY_ACCOUNT or BY_NAME. */
struct effects changes_of_row(const struct changes *changes, const struct view *view,
			      enum grouping grouping, const struct report_row *row);

#endif
