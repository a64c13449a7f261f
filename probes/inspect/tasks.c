/* Reading tasks, a slab at a time. */
#include "probes/inspect/process.h"

#include "base/buffer.h"

#define SLABS_MAX 16384 /* room for 26 million tasks */
#define TASKS_PER_SLAB ((SLAB_SIZE - sizeof(struct slab)) / sizeof(grunning_task))
#define ATTEMPTS 8

struct census {
	struct reader *reader;
	struct buffer list;    /* of struct target_task */
	struct intern paths;   /* by the account's address */
	grunning_task *copies; /* of one slab */
};

/* The ledger is its own checksum: a copy that caught a write halfway does not add up. */
static bool is_whole(const grunning_task *task)
{
	ticks_t end = task->born;

	for (int state = 0; state < GRUNNING_STATES; state++)
		end = ticks_sum(end, task->ledger.ticks_in[state]);
	return !((task->ledger.seq | task->name_seq) & 1) && end == task->ledger.lastsched;
}

static const char *path_of(struct census *census, const grunning_account *address)
{
	const char **path = value_for(&census->paths, address);
	grunning_account copy;

	if (path && !*path && !target_get(census->reader->target, address, &copy))
		*path = read_path(census->reader, address, &copy);
	return path && *path ? *path : "?";
}

/* `now` was read before the copy was made, so the task stayed in its state at least until then. */
static void describe(struct census *census, const grunning_task *address, grunning_task *task,
		     ticks_t now)
{
	const struct reader *reader = census->reader;
	const struct worker_now *worker = value_at(&reader->workers, task->worker);
	struct ledger *ledger = &task->ledger;
	bool ticking = ledger->state != GRUNNING_DEAD && is_whole(task);
	ticks_t open = ticking ? ticks_between(ledger->lastsched, now) : 0;
	ticks_t prefix = 0;
	struct target_task out = {
		.id = task->id,
		.address = (uintptr_t)address,
		.account = path_of(census, task->account),
		.state = ledger->state,
		.since_ns = reader_ns(reader, open),
		.switches = ledger->switches,
		.preemptions = task->preemptions,
	};

	memcpy(out.name, task->name, GRUNNING_TASK_NAME_MAX);
	if (worker && state_is_on_cpu(ledger->state)) {
		out.tid = worker->tid;
		ledger->cpu = ticks_sum(ledger->cpu,
					min64(ticks_between(ledger->lastcpu, worker->cpu), open));
	}
	out.cpu_ns = reader_ns(reader, ledger->cpu);
	ledger->ticks_in[ledger->state] = ticks_sum(ledger->ticks_in[ledger->state], open);
	for (int state = 0; state < GRUNNING_STATES; state++) {
		prefix = ticks_sum(prefix, ledger->ticks_in[state]);
		out.state_ns[state] = reader_ns(reader, prefix) - out.lifetime_ns;
		out.lifetime_ns += out.state_ns[state];
	}
	buffer_add(&census->list, &out, sizeof(out));
}

static int read_slab(struct census *census, const struct slab *address, size_t carved)
{
	const struct target *target = census->reader->target;
	const grunning_task *tasks = (const grunning_task *)(address + 1);
	ticks_t now = reader_now(census->reader);
	int error = target_read(target, tasks, census->copies, carved * sizeof(*tasks));

	for (size_t i = 0; i < carved && !error; i++) {
		grunning_task *task = &census->copies[i];

		for (int attempt = 0; attempt < ATTEMPTS && task->id && !is_whole(task); attempt++)
			target_get(target, &tasks[i], task);
		if (task->id && task->ledger.state > LAST_STATE)
			error = -EBADMSG;
		else if (task->id)
			describe(census, &tasks[i], task, now);
	}
	return census->list.failed ? -ENOMEM : error;
}

static int read_slabs(struct census *census)
{
	const struct target *target = census->reader->target;
	struct intern seen = { 0 };
	struct slab slab = { 0 };
	int error = target_read(target, &target->debug.tasks->slabs, &slab.next, 8);

	while (!error && slab.next) {
		const struct slab *address = slab.next;

		if ((uintptr_t)address % SLAB_SIZE || value_at(&seen, address) ||
		    target_get(target, address, &slab) || slab.carved > TASKS_PER_SLAB)
			error = -EBADMSG;
		else if (seen.count == SLABS_MAX)
			error = -E2BIG;
		else if (!value_for(&seen, address))
			error = -ENOMEM;
		else
			error = read_slab(census, address, slab.carved);
	}
	intern_clear(&seen);
	return error;
}

int read_tasks(struct reader *reader)
{
	struct target_ledger *books = reader->books;
	struct census census = {
		.reader = reader,
		.paths.value_size = sizeof(const char *),
		.copies = aligned_alloc(CACHE_LINE, SLAB_SIZE),
	};
	int error = census.copies ? read_slabs(&census) : -ENOMEM;

	books->tasks = (struct target_task *)census.list.bytes;
	books->task_count = census.list.size / sizeof(*books->tasks);
	if (books->task_count)
		qsort(books->tasks, books->task_count, sizeof(*books->tasks), compare_ids);
	intern_clear(&census.paths);
	free(census.copies);
	return error;
}
