/* The ledger's figures for a path, as `top` and `report` both add them up and show them. */
#ifndef GRUNNING_CLI_USAGE_H
#define GRUNNING_CLI_USAGE_H

#include "probes/inspect/target.h"
#include "tools/grunning/cli/table.h"

/* Where the time of threads goes. The parts add up to all of it. */
enum time_part {
	PART_CPU,
	PART_OS, /* running, while the OS gave the core to another thread */
	PART_QUEUED,
	PART_THROTTLED,
	PART_WAITING, /* blocked in a system call too */
	TIME_PARTS
};

extern const char *const time_part_headings[TIME_PARTS];

int64_t usage_part(const struct path_usage *usage, enum time_part part);

void usage_add(struct path_usage *sum, const struct path_usage *more);

/* The same for the executions alone, with their CPU time and its histogram. */
void usage_add_executions(struct path_usage *sum, const struct path_usage *more);

/* CPU time for each execution; 0 if there is none. */
int64_t usage_mean(const struct path_usage *usage);

/* 99% of the executions took less. The histogram goes by powers of two, and so does this. */
int64_t usage_p99(const struct path_usage *usage);

/* `cpu_ns`, `running_ns`, and with `in_detail` the other parts and the executions. */
json_t *usage_json(const struct path_usage *usage, bool in_detail);

/* The number of names in a path. */
unsigned path_depth(const char *path);

/* An option_taker for a path, which may be typed with a slash at its end. */
void take_path(const char *name, const char *text, void *into);

#endif
