/* What a process did between two readings of its ledger, and the tables and JSON that show it. */
#ifndef GRUNNING_ACTIVITY_H
#define GRUNNING_ACTIVITY_H

#include "tools/grunning/cli/emit.h"
#include "tools/grunning/cli/usage.h"

/* Each row starts with this. */
struct row_rank {
	int64_t cpu_ns; /* in the interval */
	int64_t total_cpu_ns;
	size_t index; /* in the later ledger */
};

struct path_row {
	struct row_rank rank;
	struct path_usage gain;
	int64_t live, ended; /* accounts, with those that are too deep to be shown */
};

struct thread_row {
	struct row_rank rank;
	int64_t running_ns, queued_ns, switches;
};

/* Its CPU time is without its children. */
struct stopwatch_row {
	struct row_rank rank;
	struct target_stopwatch gain;
};

/* Start with the first three, and zeros. */
struct activity {
	struct target *target;
	const char *account; /* only it and those below it; "" for all */
	int64_t depth;	     /* only accounts down to this; 0 for all */

	struct target_ledger ledger;
	int64_t interval_ns; /* 0 until the second reading */
	bool by_total;	     /* sort by `total_cpu_ns` and not by `cpu_ns` */
	struct path_row *paths;
	struct thread_row *threads;
	struct stopwatch_row *stopwatches;
	size_t path_count, thread_count, stopwatch_count;

	/* Summed over the attached workers. */
	struct target_worker workers;
	size_t worker_count;
	int64_t scheduler_cpu_ns;

	/* Where the runtime does not say how many it has, each worker counts as one. */
	struct target_worker processors;
	size_t processor_count;
};

/* Reads the ledger again. After an error the activity is as it was. */
int activity_update(struct activity *activity, struct problem *why);
void activity_sort(struct activity *activity);

#define SUMMARY_LINES 3

/* Safe for a terminal. */
void activity_summary(const struct activity *activity, int number, struct buffer *line);

/* Up to `count` rows from row `first` on. */
typedef void table_filler(const struct activity *activity, size_t first, size_t count,
			  struct table *table);

table_filler activity_accounts, activity_threads, activity_stopwatches;

void activity_print_json(const struct activity *activity, size_t limit);

/* The keys of a thread that `top` and `dump` both print. */
void emit_task(struct emitter *out, const struct target_task *task);

/* Shows the activity on the whole terminal, and keeps it current until the user quits. */
int activity_watch(struct activity *activity, int64_t interval_ns, struct problem *why);

#endif
