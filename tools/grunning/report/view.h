/*
 * Any number of profiles as a report sees them: added up, with one value type, one account's
 * samples, and frames as names. Each profile can be freed once it has been added.
 *
 * A view has two sides, to compare a base with what is new. A negative value, as in the difference
 * of two profiles that pprof makes, goes to the other side.
 */
#ifndef GRUNNING_REPORT_VIEW_H
#define GRUNNING_REPORT_VIEW_H

#include "tools/grunning/cli/usage.h"
#include "tools/grunning/report/timeline.h"
#include "tools/grunning/report/tree.h"

/* Past this many accounts, or threads, new ones are added up as TARGET_OTHER. */
#define VIEW_ROWS_MAX (256 << 10)

struct view_options {
	const char *type;     /* NULL for the first profile's default */
	const char *account;  /* only it and its descendants; "" for all */
	const char *function; /* only stacks that have it; or NULL */
	int64_t depth;	      /* deeper accounts' samples go to their ancestor; 0 for no limit */
	bool keeps_threads;   /* fills `threads` */
	bool keeps_samples;   /* fills `samples` */
};

/* What the ledger says of an account. */
struct exact_usage {
	struct path_usage usage;
	bool is_known;
	bool partial; /* the times are lower bounds */
};

struct view_side {
	size_t files;
	size_t unreadable; /* files in a folder, which were left out */
	bool has_ledger;
	int64_t total;
	int64_t taken;	   /* how many samples were merged into that */
	int64_t truncated; /* of `taken` */
	int64_t lost;	   /* of whole profiles */
	int64_t start_ns;
	int64_t duration_ns; /* in which windows that overlap count once, and gaps do not */
	struct timeline timeline;
};

/* The key of a sample; its value is a struct amount for each side. */
struct view_sample {
	uint32_t call;	  /* a node */
	uint32_t account; /* a node */
	uint32_t thread;  /* a name */
	uint32_t reason;  /* a name */
};

/* The key of a thread or a reason; likewise. */
struct view_label {
	int64_t name;
	int64_t id; /* a thread's */
};

struct view {
	struct view_options options;
	const char *kind, *command, *sampler, *event, *type, *unit; /* of the first profile */
	const char *counted; /* the type of what a side's `taken` counts; "" for stacks */
	bool has_base;
	bool has_details; /* the ledger has executions, or time off the CPU */
	double scale;	  /* the base times this is as long as the new side */
	struct view_side sides[SIDES];

	struct intern names; /* 0 is "" */
	struct tree accounts;
	struct tree calls; /* not summed: a node has the stacks that end there */
	struct intern samples, threads, reasons;
	struct intern paths; /* the node of each account's path that has been seen */
};

void view_init(struct view *view, struct view_options options);

/* -EINVAL if it has no value of the view's type. `process` is 0 if it is not known. */
int view_add(struct view *view, enum side side, const struct profile *profile, int64_t process,
	     struct problem *why);

/* Once, after the last profile. Dies if an option has selected nothing. */
void view_finish(struct view *view);

/* A path that is valid until the next call. */
const char *view_path(const struct view *view, uint32_t account);

/* Whether a frame's name is the one that the user gave, who may leave out C++'s parameters. */
bool is_function(const char *name, const char *given);

static inline const char *view_name(const struct view *view, uint32_t name)
{
	return intern_key(&view->names, name);
}

/* Whether the ledger has the exact figures for what the samples of all sides estimate. */
static inline bool view_is_exact(const struct view *view)
{
	return view->sides[NEW].has_ledger && (!view->has_base || view->sides[BASE].has_ledger) &&
	       !strcmp(view->type, "cpu") && !strcmp(view->unit, "nanoseconds");
}

/* A figure of the base, as if that were as long as the new side. */
static inline int64_t view_scaled(const struct view *view, int64_t value)
{
	double scaled = (double)value * view->scale + 0.5;

	return view->scale == 1 ? value : scaled < 0x1p63 ? (int64_t)scaled : INT64_MAX;
}

#endif
