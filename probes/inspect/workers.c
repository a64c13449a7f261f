/*
 * Reading workers, and with them the slices in flight.
 *
 * A read from outside takes a microsecond, and a worker may switch fifty times in that. So, like
 * seq_read_overtaken(), we do not insist on a quiet moment: a worker that is never quiet has no
 * slice worth counting, and its closed totals are the answer.
 */
#include "probes/inspect/process.h"

#include "base/buffer.h"

#define WORKERS_MAX 65536
#define ATTEMPTS 4

/* The cells that a worker is charging, from its account up to the root. */
struct chain {
	unsigned length;
	const struct cell *address[GRUNNING_ACCOUNT_DEPTH_MAX + 1];
	struct cell_now closed[GRUNNING_ACCOUNT_DEPTH_MAX + 1];
};

/* Whether the worker stood still from the copy until its cells had been read. */
static bool read_chain(const struct target *target, const struct worker *address,
		       const struct worker *copy, struct chain *chain)
{
	struct cell cell = { .parent = copy->cell };
	seq_t seq;

	for (chain->length = 0; cell.parent; chain->length++) {
		if (chain->length == ARRAY_SIZE(chain->address))
			return false;
		chain->address[chain->length] = cell.parent;
		if (target_get(target, cell.parent, &cell))
			return false;
		chain->closed[chain->length] = (struct cell_now){ cell.running, cell.cpu };
	}
	return !target_get(target, &address->seq, &seq) && seq == copy->seq && !(seq & 1);
}

static int charge_chain(struct reader *reader, const struct chain *chain, struct cell_now slice)
{
	for (unsigned i = 0; i < chain->length; i++) {
		struct cell_now *open = value_for(&reader->open_cells, chain->address[i]);

		if (!open)
			return -ENOMEM;
		open->running = ticks_sum(chain->closed[i].running, slice.running);
		open->cpu = ticks_sum(chain->closed[i].cpu, slice.cpu);
	}
	return 0;
}

static struct worker_now observe(const struct reader *reader, const struct intern *tids,
				 const struct worker *copy)
{
	int index = intern_find(tids, &copy->tid, sizeof(copy->tid));

	if (index < 0 || copy->record.state >= WORKER_VACANT)
		return (struct worker_now){ 0 };

	pid_t tid = *(const pid_t *)intern_value(tids, index);
	unsigned __int128 nanos = target_thread_cpu(reader->target, tid);
	ticks_t ticks = (ticks_t)(nanos * reader->clock.ticks_per_ns >> 32);

	return (struct worker_now){ ticks_between(copy->cpu.written_off, ticks), tid };
}

static int read_worker(struct reader *reader, const struct intern *tids,
		       const struct worker *address, struct worker *copy, struct buffer *list)
{
	struct worker_now *now = value_for(&reader->workers, address);
	struct cell_now slice = { 0 };
	struct chain chain;
	bool quiet = false;

	if (!now)
		return -ENOMEM;
	for (int attempt = 0; attempt < ATTEMPTS && !quiet; attempt++) {
		int error = target_get(reader->target, address, copy);

		if (error || copy->record.state >= WORKER_STATES)
			return -EBADMSG;
		*now = observe(reader, tids, copy);
		slice.running = ticks_between(copy->since.wall, reader_now(reader));
		quiet = read_chain(reader->target, address, copy, &chain);
	}
	if (!quiet || !now->tid) { /* After fork(), a worker can outlive its thread. */
		slice.running = 0;
		chain.length = 0;
	}
	slice.cpu = min64(ticks_between(copy->since.cpu, now->cpu), slice.running);

	unsigned state = copy->record.state;
	ticks_t *ticks_in = copy->ticks_in;
	bool in_scheduler = state == WORKER_SCHEDULER || state == WORKER_IDLE;

	ticks_in[state] = ticks_sum(ticks_in[state], slice.running);
	reader->books->scheduler_cpu_ns = ticks_sum(
		reader->books->scheduler_cpu_ns,
		reader_ns(reader, ticks_sum(copy->scheduler_cpu, in_scheduler ? slice.cpu : 0)));
	if (state == WORKER_VACANT)
		return 0;

	struct target_worker worker = {
		.tid = now->tid,
		.address = (uintptr_t)address,
		.state = state,
		.running_ns = reader_ns(reader, ticks_in[WORKER_RUNNING]),
		.syscall_ns = reader_ns(reader, ticks_in[WORKER_SYSCALL]),
		.scheduler_ns = reader_ns(reader, ticks_in[WORKER_SCHEDULER]),
		.idle_ns = reader_ns(reader, ticks_in[WORKER_IDLE]),
	};

	buffer_add(list, &worker, sizeof(worker));
	if (state != WORKER_RUNNING) /* as in worker_close_slice() */
		slice.running = state == WORKER_PLAIN ? slice.cpu : 0;
	return list->failed ? -ENOMEM : charge_chain(reader, &chain, slice);
}

int read_workers(struct reader *reader)
{
	struct target_ledger *books = reader->books;
	struct intern tids = { 0 };
	struct buffer list = { 0 };
	struct worker copy = { 0 };
	int error = target_read(reader->target, reader->target->debug.workers, &copy.next, 8);

	if (!error)
		error = target_map_threads(reader->target, &tids);
	while (!error && copy.next) {
		if (value_at(&reader->workers, copy.next))
			error = -EBADMSG;
		else if (reader->workers.count == WORKERS_MAX)
			error = -E2BIG;
		else
			error = read_worker(reader, &tids, copy.next, &copy, &list);
	}
	intern_clear(&tids);
	books->workers = (struct target_worker *)list.bytes;
	books->worker_count = list.size / sizeof(*books->workers);
	for (size_t low = 0, high = books->worker_count; low + 1 < high; low++) {
		struct target_worker newer = books->workers[low];

		books->workers[low] = books->workers[--high];
		books->workers[high] = newer;
	}
	return error;
}
