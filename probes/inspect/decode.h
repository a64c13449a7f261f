/*
 * Copies of a target's structs, in one shape for every release. The members mean what
 * <grunning/debug.h> says. Pointers are addresses in the target. Values are not checked.
 */
#ifndef GRUNNING_PROBES_INSPECT_DECODE_H
#define GRUNNING_PROBES_INSPECT_DECODE_H

#include "base/counter.h"
#include "probes/inspect/target.h"

struct clock_copy {
	ticks_t skew;
	uint64_t ns_per_tick, ticks_per_ns;
	uint8_t counter;
	uint32_t processors; /* 0 if the release lacks it */
};

struct worker_copy {
	uint32_t seq, state;
	pid_t tid;
	uintptr_t cell, next;
	ticks_t since_wall, since_cpu, last_wall, written_off, scheduler_cpu;
	ticks_t ticks_in[WORKER_STATES];
};

struct cell_copy {
	ticks_t running, cpu;
	ticks_t off_cpu[GRUNNING_STATES]; /* 0 in version 1 */
	uintptr_t parent, account, next;
};

struct account_copy {
	uint64_t id;
	int64_t references;
	uint32_t depth, path_length;
	uintptr_t parent, cells, link;
	struct target_terms terms; /* zeros if the release lacks them */
};

struct path_copy {
	uint64_t id;
	uint32_t name_length;
	uintptr_t parent, link, ended, other, name;
};

struct totals_copy {
	int64_t executions;
	ticks_t running, cpu, off_cpu[GRUNNING_STATES];
	int64_t cpu_histogram[GRUNNING_BUCKETS];
};

struct task_copy {
	uint64_t id, switches, preemptions;
	uint32_t seq, name_seq, state;
	ticks_t born, lastsched;
	ticks_t cpu, lastcpu;		  /* in version 1 */
	ticks_t off_cpu, settled_cpu;	  /* since then */
	ticks_t charged[GRUNNING_STATES]; /* likewise */
	ticks_t ticks_in[GRUNNING_STATES];
	uintptr_t account, worker, stack_low, stack_high, saved_sp, saved_pc;
	char name[GRUNNING_TASK_NAME_MAX]; /* not terminated if it is full */
};

struct stopwatch_copy {
	uintptr_t next, name;
	struct target_stopwatch times;
};

struct slab_copy {
	uintptr_t next;
	uint32_t carved;
};

/* Whether the table has each field of these, within its struct. The other calls rely on that. */
bool offsets_are_usable(const struct grunning_offsets *offsets);

static inline bool offsets_have_paths(const struct grunning_offsets *offsets)
{
	return offsets->totals.cpu_histogram != GRUNNING_NO_FIELD;
}

/* Each fails as remote_read() does. */
int copy_clock(const struct target *target, uintptr_t address, struct clock_copy *out);
int copy_worker(const struct target *target, uintptr_t address, struct worker_copy *out);
int copy_cell(const struct target *target, uintptr_t address, struct cell_copy *out);
int copy_account(const struct target *target, uintptr_t address, struct account_copy *out);
int copy_path(const struct target *target, uintptr_t address, struct path_copy *out);
int copy_totals(const struct target *target, uintptr_t address, struct totals_copy *out);
int copy_task(const struct target *target, uintptr_t address, struct task_copy *out);
int copy_stopwatch(const struct target *target, uintptr_t address, struct stopwatch_copy *out);
int copy_slab(const struct target *target, uintptr_t address, struct slab_copy *out);

/* As copy_task(), from `offsets.task.size` bytes that have been read already. */
void decode_task(const struct target *target, const char *bytes, struct task_copy *out);

#endif
