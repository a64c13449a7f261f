/* What a process did between two readings of its ledger, and the tables that show it. */
#ifndef GRUNNING_ACTIVITY_H
#define GRUNNING_ACTIVITY_H

#include "probes/inspect/target.h"
#include "tools/grunning/cli/table.h"

/* What one account or thread used in the interval. */
struct interval_usage {
	size_t index; /* in the later ledger */
	int64_t cpu_ns;
	int64_t running_ns;
	int64_t queued_ns;
	int64_t switches;
	int64_t total_cpu_ns; /* since it began */
};

/* Start with `target` alone. */
struct activity {
	struct target *target;
	struct target_ledger ledger;
	int64_t interval_ns; /* 0 until the second reading */
	bool by_total;	     /* sort by `total_cpu_ns` and not by `cpu_ns` */
	struct interval_usage *accounts;
	struct interval_usage *threads;

	/* Summed over the attached workers. */
	struct target_worker workers;
	size_t worker_count;
	int64_t scheduler_cpu_ns;
};

/* Reads the ledger again. After an error the activity is as it was. */
int activity_update(struct activity *activity, struct problem *why);
void activity_sort(struct activity *activity);

#define SUMMARY_LINES 3

/* Safe for a terminal. */
void activity_summary(const struct activity *activity, int number, struct buffer *line);

/* Up to `count` rows from row `first` on. */
void activity_accounts(const struct activity *activity, size_t first, size_t count,
		       struct table *table);
void activity_threads(const struct activity *activity, size_t first, size_t count,
		      struct table *table);

/* A thread as `top` and `dump` both print it. */
json_t *task_json(const struct target_task *task);

/* Shows the activity on the whole terminal, and keeps it current until the user quits. */
int activity_watch(struct activity *activity, int64_t interval_ns, struct problem *why);

#endif
