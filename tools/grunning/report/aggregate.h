/* A view added up: as rows, as folded stacks, or as a flame graph in one HTML file. */
#ifndef GRUNNING_REPORT_AGGREGATE_H
#define GRUNNING_REPORT_AGGREGATE_H

#include "tools/grunning/report/view.h"

/* Up to BY_REASON, stacks can be grouped that way too. */
enum grouping {
	BY_ACCOUNT,
	BY_THREAD,
	BY_FUNCTION,
	BY_REASON,
	BY_NAME,  /* accounts of one name, over all tenants */
	BY_STATE, /* accounts, by where their threads' time went */
	BY_TIME,
	BY_CALLER, /* of the view's function */
	GROUPINGS
};

extern const char *const grouping_names[GROUPINGS]; /* for --by; ends with NULL */

struct report_row {
	const char *name;	   /* "" for an account */
	int64_t id;		   /* a thread's id, or an account's node */
	struct amount of[SIDES];   /* Recursion counts once in a total. */
	struct exact_usage *exact; /* SIDES of them, or NULL */
	int64_t weight;		   /* what the rows are ranked by */
};

struct report_rows {
	struct report_row *rows;
	size_t count;
	size_t left_out;
};

/*
 * The heaviest first, or those that changed most; but accounts in the order of their tree. A
 * `limit` of 0 is none. Pair with rows_free().
 */
struct report_rows aggregate(const struct view *view, enum grouping grouping, size_t limit);
void rows_free(struct report_rows *rows);

static inline const struct path_usage *row_usage(const struct report_row *row, enum side side)
{
	static const struct path_usage nothing;

	return row->exact ? &row->exact[side].usage : &nothing;
}

/*
 * Whether an account's executions are those of its descendants, as a tenant's are its queries'.
 * Otherwise they are its own, and include those of any parts that it has.
 */
bool counts_descendants(const struct view *view, uint32_t account);

/* Whether the account is in a row of BY_NAME. */
bool is_kind(const struct view *view, uint32_t account);

/* The `rank`th largest of the values, from 0. Reorders them. */
int64_t nth_largest(int64_t *values, size_t count, size_t rank);

/*
 * One line for each stack, as "outer;inner value", or with --diff as "outer;inner base new". Any
 * grouping but BY_FUNCTION is put in front.
 */
void fold(struct view *view, enum grouping grouping, FILE *stream);

/* `grouping` is how the page first shows the stacks. */
int flame_write(struct view *view, enum grouping grouping, const char *title, const char *path,
		struct problem *why);

#endif
