/* What the files of target/ share. */
#ifndef GRUNNING_PROBES_PROCESS_H
#define GRUNNING_PROBES_PROCESS_H

#include "libgrunning/ledger/debug.h"
#include "probes/inspect/target.h"

struct target {
	pid_t pid;
	int64_t started;	 /* tells the process from a later one with its id */
	int64_t monotonic_ahead; /* of our CLOCK_MONOTONIC, in a time namespace */
	const void *debug_address;
	struct grunning_debug debug;
	struct grunning_offsets offsets;
	char command[1024];
};

#define target_get(target, address, out) target_read(target, address, out, sizeof(*(out)))

/* Sets `debug_address` and `debug`. -ENOENT, -EPROTO. */
int target_locate(struct target *target, struct problem *why);

/* Whether it is still the process, and the program, that was opened. */
bool target_is_same(const struct target *target);

/* From the ids by which the target knows its threads (a pid_t) to ours (a pid_t). */
int target_map_threads(const struct target *target, struct intern *tids);

/* A thread's CPU clock, as of the kernel's last tick or switch; 0 if it cannot be read. */
int64_t target_thread_cpu(const struct target *target, pid_t tid);

/* One reading of the books. */
struct reader {
	struct target *target;
	struct target_ledger *books;
	struct clock clock;
	struct intern workers;	  /* address -> struct worker_now */
	struct intern open_cells; /* address -> struct cell_now */
};

struct worker_now {
	ticks_t cpu; /* on its own CPU clock */
	pid_t tid;
};

/* A cell that is being charged, with the slice in flight. */
struct cell_now {
	ticks_t running;
	ticks_t cpu;
};

int read_workers(struct reader *reader);
int read_accounts(struct reader *reader);
int read_tasks(struct reader *reader);

/* The account's path, kept in the books; NULL if what is there is no account. */
const char *read_path(struct reader *reader, const grunning_account *address,
		      const grunning_account *copy);

/* Orders tasks, or accounts. */
int compare_ids(const void *a, const void *b);

/* The target's wall clock. */
ticks_t reader_now(const struct reader *reader);
int64_t reader_ns(const struct reader *reader, ticks_t ticks);

/* The ticks may be anything, so arithmetic on them wraps, and a negative span is no span. */
static inline ticks_t ticks_sum(ticks_t a, ticks_t b)
{
	return (ticks_t)((uint64_t)a + (uint64_t)b);
}

static inline ticks_t ticks_between(ticks_t from, ticks_t to)
{
	return max64(0, (ticks_t)((uint64_t)to - (uint64_t)from));
}

/* The value for an address in one of the reader's tables, or NULL. */
static inline void *value_at(const struct intern *table, const void *address)
{
	int index = table->entries ? intern_find(table, &address, sizeof(address)) : -1;

	return index < 0 ? NULL : intern_value(table, index);
}

/* The same, but made if need be. NULL if memory is short. */
static inline void *value_for(struct intern *table, const void *address)
{
	int index = intern_add(table, &address, sizeof(address));

	return index < 0 ? NULL : intern_value(table, index);
}

#endif
