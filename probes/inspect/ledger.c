/* One reading of a target's books: its clock, then its workers, accounts and tasks. */
#include "probes/inspect/process.h"

#include "base/time.h"

#include <stdlib.h>

ticks_t reader_now(const struct reader *reader)
{
	ticks_t source = reader->clock.counter
				 ? counter_read()
				 : read_clock(CLOCK_MONOTONIC) + reader->target->monotonic_ahead;

	return ticks_sum(source, reader->clock.skew);
}

int64_t reader_ns(const struct reader *reader, ticks_t ticks)
{
	unsigned __int128 nanos = (unsigned __int128)max64(ticks, 0) * reader->clock.ns_per_tick;

	/* Small enough that callers may add a few. */
	return nanos >> 32 > INT64_MAX / 32 ? INT64_MAX / 32 : (int64_t)(nanos >> 32);
}

static int read_all(struct reader *reader, enum target_scope scope)
{
	int error = target_get(reader->target, reader->target->debug.clock, &reader->clock);

	if (error)
		return error;
	reader->clock.counter = *(const char *)&reader->clock.counter != 0;
	reader->books->clock = reader->clock.counter ? "tsc" : "monotonic";
	reader->books->taken_ns = read_clock(CLOCK_MONOTONIC);
	error = read_workers(reader);
	if (!error)
		error = read_accounts(reader);
	if (!error && scope == TARGET_TASKS)
		error = read_tasks(reader);
	return error;
}

int target_read_ledger(struct target *target, enum target_scope scope, struct target_ledger *out,
		       struct problem *why)
{
	struct reader reader = {
		.target = target,
		.books = out,
		.workers.value_size = sizeof(struct worker_now),
		.open_cells.value_size = sizeof(struct cell_now),
	};

	*out = (struct target_ledger){ 0 };

	int error = read_all(&reader, scope);

	intern_clear(&reader.workers);
	intern_clear(&reader.open_cells);
	if (!target_is_same(target))
		return fail(why, -ESRCH, "process %d has ended, or runs another program",
			    target->pid);
	if (error == -ENOMEM)
		return fail(why, error, "out of memory");
	if (error == -E2BIG)
		return fail(why, error, "process %d has too many threads or accounts to list",
			    target->pid);
	if (error)
		return fail(why, -EBADMSG,
			    "the books of process %d make no sense; its memory may be corrupt",
			    target->pid);
	return 0;
}

void target_ledger_free(struct target_ledger *books)
{
	free(books->workers);
	free(books->accounts);
	free(books->tasks);
	intern_clear(&books->paths);
	*books = (struct target_ledger){ 0 };
}

_Static_assert(offsetof(struct target_account, id) == 0 && offsetof(struct target_task, id) == 0,
	       "both are compared by their first field");

int compare_ids(const void *a, const void *b)
{
	uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;

	return (left > right) - (left < right);
}

const struct target_account *target_find_account(const struct target_ledger *books, uint64_t id)
{
	if (!books->account_count)
		return NULL;
	return bsearch(&id, books->accounts, books->account_count, sizeof(*books->accounts),
		       compare_ids);
}

const struct target_task *target_find_task(const struct target_ledger *books, uint64_t id)
{
	if (!books->task_count)
		return NULL;
	return bsearch(&id, books->tasks, books->task_count, sizeof(*books->tasks), compare_ids);
}
