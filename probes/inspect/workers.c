/*
 * Reading workers, and with them the slices in flight.
 *
 * A read from outside takes a microsecond, and a worker may switch fifty times in that. So, like
 * seq_read_overtaken(), we do not insist on a quiet moment: a worker that is never quiet has no
 * slice worth counting, and its closed totals are the answer.
 */
#include "probes/inspect/reader.h"

#define WORKERS_MAX 65536
#define ATTEMPTS 4

/* The cells that a worker is charging, from its account up to the root. */
struct cell_chain {
	unsigned length;
	uintptr_t address[GRUNNING_ACCOUNT_DEPTH_MAX + 1];
	struct cell_now closed[GRUNNING_ACCOUNT_DEPTH_MAX + 1];
};

/* Whether the worker wrote nothing between the copy and the reading of its cells. */
static bool read_chain(const struct target *target, uintptr_t address,
		       const struct worker_copy *copy, struct cell_chain *chain)
{
	struct cell_copy cell = { .parent = copy->cell };
	struct worker_copy again;

	for (chain->length = 0; cell.parent; chain->length++) {
		if (chain->length == ARRAY_SIZE(chain->address))
			return false;
		chain->address[chain->length] = cell.parent;
		if (copy_cell(target, cell.parent, &cell))
			return false;
		chain->closed[chain->length] = (struct cell_now){
			cell.running, cell.cpu, { cell.off_cpu[0], cell.off_cpu[1] }
		};
	}
	return !copy_worker(target, address, &again) && again.seq == copy->seq && !(copy->seq & 1);
}

static int charge_chain(struct ledger_reader *reader, const struct cell_chain *chain,
			struct cell_now slice)
{
	for (unsigned i = 0; i < chain->length; i++) {
		struct cell_now *open = value_for(&reader->open_cells, chain->address[i]);

		if (!open)
			return -ENOMEM;
		open->running = ticks_sum(chain->closed[i].running, slice.running);
		open->cpu = ticks_sum(chain->closed[i].cpu, slice.cpu);
		for (size_t state = 0; state < ARRAY_SIZE(slice.off_cpu); state++)
			open->off_cpu[state] =
				ticks_sum(chain->closed[i].off_cpu[state], slice.off_cpu[state]);
	}
	return 0;
}

static struct worker_now observe(const struct ledger_reader *reader, const struct intern *tids,
				 const struct worker_copy *copy)
{
	pid_t tid = remote_thread_id(tids, copy->tid);

	if (!tid || copy->state >= WORKER_VACANT)
		return (struct worker_now){ 0 };

	unsigned __int128 nanos = remote_thread_cpu(&reader->target->process, tid);
	ticks_t ticks = (ticks_t)(nanos * reader->clock.ticks_per_ns >> 32);

	return (struct worker_now){ .cpu = ticks_between(copy->written_off, ticks), .tid = tid };
}

static int read_worker(struct ledger_reader *reader, const struct intern *tids, uintptr_t address,
		       struct worker_copy *copy, struct buffer *list)
{
	struct worker_now *now = value_for(&reader->workers, address);
	struct cell_now slice = { 0 };
	struct cell_chain chain;
	bool quiet = false;

	if (!now)
		return -ENOMEM;
	for (int attempt = 0; attempt < ATTEMPTS && !quiet; attempt++) {
		int error = copy_worker(reader->target, address, copy);

		if (error || copy->state >= WORKER_STATES)
			return -EBADMSG;
		*now = observe(reader, tids, copy);
		slice.running = ticks_between(copy->since_wall, reader_now(reader));
		quiet = read_chain(reader->target, address, copy, &chain);
	}
	if (!quiet || !now->tid) { /* In version 1, a worker outlives its thread in a fork. */
		slice.running = 0;
		chain.length = 0;
	}
	slice.cpu = ticks_between(copy->since_cpu, now->cpu);
	if (reader->target->offsets.worker.last_cpu == GRUNNING_NO_FIELD)
		slice.cpu = max64(slice.cpu, ticks_between(copy->since_wall, copy->last_wall));
	slice.cpu = min64(slice.cpu, slice.running);
	now->horizon = ticks_sum(copy->since_wall, slice.cpu);

	unsigned state = copy->state;
	ticks_t *ticks_in = copy->ticks_in;
	bool in_scheduler = state == WORKER_SCHEDULER || state == WORKER_IDLE;

	ticks_in[state] = ticks_sum(ticks_in[state], slice.running);
	reader->ledger->scheduler_cpu_ns = ticks_sum(
		reader->ledger->scheduler_cpu_ns,
		reader_ns(reader, ticks_sum(copy->scheduler_cpu, in_scheduler ? slice.cpu : 0)));
	if (state == WORKER_VACANT)
		return 0;

	struct target_worker worker = {
		.tid = now->tid,
		.address = address,
		.state = state,
		.running_ns = reader_ns(reader, ticks_in[WORKER_RUNNING]),
		.syscall_ns = reader_ns(reader, ticks_in[WORKER_SYSCALL]),
		.scheduler_ns = reader_ns(reader, ticks_in[WORKER_SCHEDULER]),
		.idle_ns = reader_ns(reader, ticks_in[WORKER_IDLE]),
	};

	buffer_add(list, &worker, sizeof(worker));
	if (state_is_on_cpu(state) && reader->ledger->has_ended_accounts)
		slice.off_cpu[state] = slice.running - slice.cpu;
	if (state != WORKER_RUNNING) /* as the worker will when it closes the slice */
		slice.running = state == WORKER_PLAIN ? slice.cpu : 0;
	return list->failed ? -ENOMEM : charge_chain(reader, &chain, slice);
}

int read_workers(struct ledger_reader *reader)
{
	struct target_ledger *ledger = reader->ledger;
	struct intern tids = { 0 };
	struct buffer list = { 0 };
	struct worker_copy copy = { 0 };
	const struct target *target = reader->target;
	int error = remote_get(&target->process, (uintptr_t)target->debug.workers, &copy.next);

	if (!error)
		error = remote_map_threads(&target->process, &tids);
	while (!error && copy.next) {
		if (value_at(&reader->workers, copy.next))
			error = -EBADMSG;
		else if (reader->workers.count == WORKERS_MAX)
			error = -E2BIG;
		else
			error = read_worker(reader, &tids, copy.next, &copy, &list);
	}
	intern_clear(&tids);
	ledger->workers = (struct target_worker *)list.bytes;
	ledger->worker_count = list.size / sizeof(*ledger->workers);
	for (size_t low = 0, high = ledger->worker_count; low + 1 < high; low++) {
		struct target_worker newer = ledger->workers[low];

		ledger->workers[low] = ledger->workers[--high];
		ledger->workers[high] = newer;
	}
	return error;
}
