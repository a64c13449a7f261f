/* Reading tasks, a slab at a time. */
#include "probes/inspect/reader.h"

#define SLABS_MAX 16384 /* room for 26 million tasks */
#define ATTEMPTS 8

struct task_walk {
	struct ledger_reader *reader;
	struct buffer list;  /* of struct target_task */
	struct intern paths; /* by the account's address, a struct known_account */
	bool lists_them;
	char *bytes; /* of one slab */
};

struct known_account {
	const char *path;
	int64_t index; /* among the ledger's paths; negative if it has none */
};

/* The times are their own checksum: a copy that caught a write halfway does not add up. */
static bool is_consistent(const struct task_copy *task)
{
	ticks_t end = task->born;

	for (int state = 0; state < GRUNNING_STATES; state++)
		end = ticks_sum(end, task->ticks_in[state]);
	return !((task->seq | task->name_seq) & 1) && end == task->lastsched;
}

static struct known_account account_at(struct task_walk *walk, uintptr_t address)
{
	struct known_account *known = value_for(&walk->paths, address);
	struct account_copy copy;

	if (known && !known->path && !copy_account(walk->reader->target, address, &copy) &&
	    (known->path = read_path(walk->reader, address, &copy)))
		known->index = path_index(walk->reader, known->path, strlen(known->path));
	return known && known->path ? *known : (struct known_account){ "?", -1 };
}

/* The cells were read before the task, so a wait that was charged meanwhile is only missed. */
static void add_waits(const struct ledger_reader *reader, size_t index,
		      const struct task_copy *task)
{
	struct target_path *paths = reader->ledger->paths;

	for (unsigned state = GRUNNING_RUNNABLE; state < GRUNNING_STATES; state++) {
		int64_t wait = reader_ns(
			reader, ticks_between(task->charged[state], task->ticks_in[state]));

		for (size_t at = index; wait; at = paths[at].parent) {
			add_ns(&paths[at].usage.off_cpu_ns[state], wait);
			if (!at)
				break;
		}
	}
}

/* `worker` is NULL unless the task is on it. */
static ticks_t cpu_of(const struct ledger_reader *reader, const struct task_copy *task,
		      const struct worker_now *worker, ticks_t open)
{
	if (reader->target->offsets.task.cpu != GRUNNING_NO_FIELD)
		return ticks_sum(task->cpu,
				 worker ? min64(ticks_between(task->lastcpu, worker->cpu), open)
					: 0);

	ticks_t on_thread =
		ticks_sum(task->ticks_in[GRUNNING_RUNNING], task->ticks_in[GRUNNING_SYSCALL]);

	if (worker)
		on_thread = ticks_sum(on_thread,
				      min64(ticks_between(task->lastsched, worker->horizon), open));
	return max64(ticks_between(task->off_cpu, on_thread), task->settled_cpu);
}

/* `now` was read before the copy was made, so the task stayed in its state at least until then. */
static void describe(struct task_walk *walk, uintptr_t address, struct task_copy *task, ticks_t now)
{
	const struct ledger_reader *reader = walk->reader;
	const struct worker_now *worker = value_at(&reader->workers, task->worker);
	bool ticking = task->state != GRUNNING_DEAD && is_consistent(task);
	ticks_t open = ticking ? ticks_between(task->lastsched, now) : 0;
	ticks_t prefix = 0;
	struct known_account account = account_at(walk, task->account);
	struct target_task out = {
		.id = task->id,
		.address = address,
		.account = account.path,
		.state = task->state,
		.since_ns = reader_ns(reader, open),
		.switches = task->switches,
		.preemptions = task->preemptions,
	};

	memcpy(out.name, task->name, GRUNNING_TASK_NAME_MAX);
	if (!state_is_on_cpu(task->state))
		worker = NULL;
	out.tid = worker ? worker->tid : 0;
	out.cpu_ns = reader_ns(reader, cpu_of(reader, task, worker, open));
	task->ticks_in[task->state] = ticks_sum(task->ticks_in[task->state], open);
	for (int state = 0; state < GRUNNING_STATES; state++) {
		prefix = ticks_sum(prefix, task->ticks_in[state]);
		out.state_ns[state] = reader_ns(reader, prefix) - out.lifetime_ns;
		out.lifetime_ns += out.state_ns[state];
	}
	if (ticking && account.index >= 0 && reader->ledger->has_ended_accounts)
		add_waits(reader, account.index, task);
	if (walk->lists_them)
		buffer_add(&walk->list, &out, sizeof(out));
}

static int read_slab(struct task_walk *walk, uintptr_t address, size_t carved)
{
	const struct target *target = walk->reader->target;
	uintptr_t tasks = address + target->offsets.slab.objects;
	size_t size = target->offsets.task.size;
	ticks_t now = reader_now(walk->reader);
	int error = remote_read(&target->process, tasks, walk->bytes, carved * size);

	for (size_t i = 0; i < carved && !error; i++) {
		struct task_copy task;

		decode_task(target, walk->bytes + i * size, &task);
		for (int attempt = 0; attempt < ATTEMPTS && task.id && !is_consistent(&task);
		     attempt++)
			copy_task(target, tasks + i * size, &task);
		if (task.id && task.state > LAST_STATE)
			error = -EBADMSG;
		else if (task.id)
			describe(walk, tasks + i * size, &task, now);
	}
	return walk->list.failed ? -ENOMEM : error;
}

static int read_slabs(struct task_walk *walk)
{
	const struct target *target = walk->reader->target;
	struct intern seen = { 0 };
	struct slab_copy slab = { 0 };
	const struct grunning_offsets *offsets = &target->offsets;
	size_t room = (offsets->slab.size - offsets->slab.objects) / offsets->task.size;
	uintptr_t first = (uintptr_t)target->debug.tasks + offsets->slab.first;
	int error = remote_get(&target->process, first, &slab.next);

	while (!error && slab.next) {
		uintptr_t address = slab.next;

		if (address % offsets->slab.size || value_at(&seen, address) ||
		    copy_slab(target, address, &slab) || slab.carved > room)
			error = -EBADMSG;
		else if (seen.count == SLABS_MAX)
			error = -E2BIG;
		else if (!value_for(&seen, address))
			error = -ENOMEM;
		else
			error = read_slab(walk, address, slab.carved);
	}
	intern_clear(&seen);
	return error;
}

int read_tasks(struct ledger_reader *reader, bool lists_them)
{
	struct target_ledger *ledger = reader->ledger;
	struct task_walk walk = {
		.reader = reader,
		.paths.value_size = sizeof(struct known_account),
		.lists_them = lists_them,
		.bytes = malloc(reader->target->offsets.slab.size),
	};
	int error = walk.bytes ? read_slabs(&walk) : -ENOMEM;

	ledger->tasks = (struct target_task *)walk.list.bytes;
	ledger->task_count = walk.list.size / sizeof(*ledger->tasks);
	intern_clear(&walk.paths);
	free(walk.bytes);
	return error;
}
