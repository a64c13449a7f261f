/* A view added up: as rows, as folded stacks, or as a flame graph in one HTML file. */
#ifndef GRUNNING_REPORT_AGGREGATE_H
#define GRUNNING_REPORT_AGGREGATE_H

#include "tools/grunning/report/view.h"

enum grouping {
	BY_ACCOUNT,
	BY_THREAD,
	BY_FUNCTION,
	BY_REASON,
	GROUPINGS
};

extern const char *const grouping_names[GROUPINGS + 1]; /* ends with NULL */

struct report_row {
	const char *name; /* for an account, the last part of its path */
	int64_t id;	  /* a thread's id, or an account's node */
	int64_t self;
	int64_t total; /* with callees, or with descendants; recursion counts once */
	int64_t samples;
};

/*
 * The heaviest first; but accounts in the order of their tree, with the root first. The caller
 * frees the rows.
 */
struct report_row *aggregate(struct view *view, enum grouping grouping, size_t *count);

/* The `rank`th largest of the values, from 0. Reorders them. */
int64_t nth_largest(int64_t *values, size_t count, size_t rank);

/* One line for each stack, as "outer;inner value". Any grouping but BY_FUNCTION is put in front. */
void fold(struct view *view, enum grouping grouping, FILE *stream);

/* `grouping` is how the page first shows the stacks. */
int flame_write(struct view *view, enum grouping grouping, const char *title, const char *path,
		struct problem *why);

#endif
