/* What the stages of target_read_ledger() share. */
#ifndef GRUNNING_PROBES_INSPECT_READER_H
#define GRUNNING_PROBES_INSPECT_READER_H

#include "base/buffer.h"
#include "base/time.h"
#include "probes/inspect/decode.h"

struct ledger_reader {
	const struct target *target;
	struct target_ledger *ledger;
	struct clock_copy clock;
	struct intern workers;	  /* address -> struct worker_now */
	struct intern open_cells; /* address -> struct cell_now */
	struct buffer paths;	  /* of struct target_path; the ledger owns the bytes */
};

struct worker_now {
	ticks_t cpu;	 /* on its own CPU clock */
	ticks_t horizon; /* the wall time up to which it has run, as <grunning/debug.h> has it */
	pid_t tid;
};

/* A cell that is being charged, with the slice in flight. */
struct cell_now {
	ticks_t running;
	ticks_t cpu;
	ticks_t off_cpu[GRUNNING_SYSCALL + 1];
};

/* The stages. The first fills the reader's tables for the others. */
int read_workers(struct ledger_reader *reader);
int read_ended(struct ledger_reader *reader);
int read_accounts(struct ledger_reader *reader);
int add_live_accounts(struct ledger_reader *reader);
int read_tasks(struct ledger_reader *reader, bool lists_them);
int read_stopwatches(struct ledger_reader *reader);

#define PATH_BYTES_MAX (GRUNNING_ACCOUNT_DEPTH_MAX * (3 * GRUNNING_ACCOUNT_NAME_MAX + 1))
#define PATHS_MEMORY_MAX ((size_t)1 << 30)

/* The index of that path, which is added if need be, with its ancestors; or -ENOMEM, -E2BIG. */
int path_index(struct ledger_reader *reader, const char *path, size_t length);

/* The account's path, which the ledger owns; NULL if what is there is no account. */
const char *read_path(struct ledger_reader *reader, uintptr_t address,
		      const struct account_copy *copy);

static inline int compare_ids(const void *a, const void *b)
{
	uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;

	return (left > right) - (left < right);
}

/* The ticks may be anything, so arithmetic on them wraps, and a negative span is no span. */
static inline ticks_t ticks_sum(ticks_t a, ticks_t b)
{
	return (ticks_t)((uint64_t)a + (uint64_t)b);
}

static inline ticks_t ticks_between(ticks_t from, ticks_t to)
{
	return max64(0, (ticks_t)((uint64_t)to - (uint64_t)from));
}

/* The target's wall clock. */
static inline ticks_t reader_now(const struct ledger_reader *reader)
{
	int64_t ahead = reader->target->process.monotonic_ahead;
	ticks_t now = reader->clock.counter ? counter_read() : read_clock(CLOCK_MONOTONIC) + ahead;

	return ticks_sum(now, reader->clock.skew);
}

/* Small enough that callers may add a few. */
static inline int64_t reader_ns(const struct ledger_reader *reader, ticks_t ticks)
{
	unsigned __int128 nanos = (unsigned __int128)max64(ticks, 0) * reader->clock.ns_per_tick;

	return nanos >> 32 > INT64_MAX / 32 ? INT64_MAX / 32 : (int64_t)(nanos >> 32);
}

static inline void add_ns(int64_t *sum, int64_t more)
{
	*sum = min64(*sum + min64(max64(more, 0), INT64_MAX / 32), INT64_MAX / 32);
}

/* The value for an address in one of the reader's tables, or NULL. */
static inline void *value_at(const struct intern *table, uintptr_t address)
{
	int index = table->entries ? intern_find(table, &address, sizeof(address)) : -1;

	return index < 0 ? NULL : intern_value(table, index);
}

/* The same, but made if need be. NULL if memory is short. */
static inline void *value_for(struct intern *table, uintptr_t address)
{
	int index = intern_add(table, &address, sizeof(address));

	return index < 0 ? NULL : intern_value(table, index);
}

#endif
