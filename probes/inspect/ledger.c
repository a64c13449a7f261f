/* One reading of a target's ledger: its clock, then its workers, paths, accounts and tasks. */
#include "probes/inspect/reader.h"

#include <stdlib.h>

_Static_assert(offsetof(struct target_account, id) == 0 && offsetof(struct target_task, id) == 0,
	       "both are compared by their first field");

/* Whether it is still the process, and the program, that was opened. */
static bool is_same(const struct target *target)
{
	struct grunning_debug debug;

	return !remote_read(&target->process, target->debug_address, &debug,
			    offsetof(struct grunning_debug, workers)) &&
	       debug.version == target->debug.version && debug.clock == target->debug.clock &&
	       remote_exists(&target->process);
}

static int read_all(struct ledger_reader *reader, enum target_scope scope)
{
	int error =
		copy_clock(reader->target, (uintptr_t)reader->target->debug.clock, &reader->clock);

	if (error)
		return error;
	reader->ledger->clock = reader->clock.counter ? "tsc" : "monotonic";
	reader->ledger->processors = min64(reader->clock.processors, UINT16_MAX);
	reader->ledger->taken_ns = read_clock(CLOCK_MONOTONIC);
	error = read_workers(reader);
	if (!error && scope >= TARGET_PATHS)
		error = read_ended(reader);
	if (!error)
		error = read_accounts(reader);
	if (!error && scope >= TARGET_PATHS)
		error = add_live_accounts(reader) ?: read_tasks(reader, scope == TARGET_TASKS);
	if (!error && scope == TARGET_TASKS)
		error = read_stopwatches(reader);
	return error;
}

int target_read_ledger(struct target *target, enum target_scope scope, struct target_ledger *out,
		       struct problem *why)
{
	struct ledger_reader reader = {
		.target = target,
		.ledger = out,
		.workers.value_size = sizeof(struct worker_now),
		.open_cells.value_size = sizeof(struct cell_now),
	};

	*out = (struct target_ledger){ .has_ended_accounts = offsets_have_paths(&target->offsets),
				       .names.value_size = sizeof(size_t) };

	int error = read_all(&reader, scope);

	if (out->task_count)
		qsort(out->tasks, out->task_count, sizeof(*out->tasks), compare_ids);
	intern_clear(&reader.workers);
	intern_clear(&reader.open_cells);
	if (!is_same(target))
		return fail(why, -ESRCH, "process %d has ended, or runs another program",
			    target_pid(target));
	if (error == -ENOMEM)
		return fail(why, error, "out of memory");
	if (error == -E2BIG)
		return fail(why, error, "process %d has too many threads or accounts to list",
			    target_pid(target));
	if (error)
		return fail(why, -EBADMSG,
			    "the accounting data of process %d make no sense; its memory may be "
			    "corrupt",
			    target_pid(target));
	return 0;
}

void target_ledger_free(struct target_ledger *ledger)
{
	free(ledger->workers);
	free(ledger->accounts);
	free(ledger->tasks);
	free(ledger->paths);
	intern_clear(&ledger->stopwatches);
	intern_clear(&ledger->names);
	*ledger = (struct target_ledger){ 0 };
}
