/* Reading a task's ledger from any thread. Observers write nothing but the high-water marks. */
#include "libgrunning/ledger/observe.h"

#include "base/sized.h"
#include "libgrunning/clock/guard.h"
#include "libgrunning/ledger/rcu.h"

/* For a reader that a write overtook. The write was a transition, or else a settle. */
static ticks_t recorded_running(const struct ledger *ledger)
{
	return max64(load(ledger->runningnanos), load(ledger->settled.wall));
}

static ticks_t running_ticks(const grunning_task *task)
{
	const struct ledger *ledger = &task->ledger;
	seq_t seen = load_acquire(ledger->seq);
	ticks_t total = load(ledger->runningnanos);

	if (load(ledger->state) == GRUNNING_RUNNING) {
		ticks_t lastsched = load(ledger->lastsched);

		total += gr_clock_at_least(lastsched) - lastsched;
	}
	return seq_read_overtaken(&ledger->seq, seen) ? recorded_running(ledger) : total;
}

static ticks_t cpu_ticks(const grunning_task *task)
{
	const struct ledger *ledger = &task->ledger;
	seq_t seen = load_acquire(ledger->seq);
	ticks_t total = ledger_closed_cpu(ledger);
	struct worker *worker = load_acquire(task->worker);

	if (state_is_on_cpu(load(ledger->state)) && worker)
		total += max64(gr_worker_cpu_horizon(worker) - load(ledger->lastsched), 0);
	if (seq_read_overtaken(&ledger->seq, seen))
		total = ledger_closed_cpu(ledger);
	return max64(total, load(ledger->settled.cpu));
}

/*
 * A task's marks count from its birth. So one that a late observer leaves on a newer task in the
 * same memory lies before that task's birth, and holds nobody.
 */
static ticks_t task_high_water(const ticks_t *mark, ticks_t before, ticks_t born, ticks_t value)
{
	return high_water(mark, before, born + value) - born;
}

static void require_task(const grunning_task *task)
{
	if (unlikely(!task))
		misuse("the time of a NULL task was asked for; a plain pthread has no task");
}

EXPORT int64_t grunning_task_time(const grunning_task *task)
{
	require_task(task);

	ticks_t before = load_acquire(task->running_mark);

	return ticks_to_ns(
		task_high_water(&task->running_mark, before, task->born, running_ticks(task)));
}

EXPORT int64_t grunning_task_cpu_time(const grunning_task *task)
{
	require_task(task);

	ticks_t before = load_acquire(task->cpu_mark);

	return ticks_to_ns(task_high_water(&task->cpu_mark, before, task->born, cpu_ticks(task)));
}

/* A name that changes too fast to be read whole is left empty. */
static void copy_name(const grunning_task *task, char *name)
{
	struct seq_read read = { .seq = &task->name_seq };

	while (seq_read_next(&read))
		for (int i = 0; i < NAME_WORDS; i++)
			memcpy(name + 8 * i, &(uint64_t){ load(task->name_words[i]) }, 8);
	if (!read.whole)
		memset(name, 0, GRUNNING_TASK_NAME_MAX + 1);
}

void gr_task_copy(const grunning_task *task, struct task_copy *copy)
{
	const struct ledger *ledger = &task->ledger;
	struct seq_read read = { .seq = &ledger->seq };
	ticks_t open = 0;

	while (injected(FAULT_UNBOUNDED_READER) && !seq_is_unchanged(read.seq, load(ledger->seq)))
		cpu_relax();
	while (seq_read_next(&read)) {
		ticks_t lastsched = load(ledger->lastsched);

		copy->state = load(ledger->state);
		copy->born = load(task->born);
		copy->switches = load(ledger->switches);
		copy->preemptions = load(task->preemptions);
		for (int state = 0; state < GRUNNING_STATES; state++)
			copy->ticks_in[state] = load(ledger->ticks_in[state]);
		copy->longest_slice = load(ledger->longest_slice);
		copy->account = load_acquire(task->account);
		copy->id = load(task->id);
		open = copy->state == GRUNNING_DEAD ? 0 : gr_clock_at_least(lastsched) - lastsched;
		copy->lifetime = lastsched + open - copy->born;
	}
	if (!read.whole) {
		copy->ticks_in[GRUNNING_RUNNING] = recorded_running(ledger);
		copy->lifetime = 0;
		for (int state = 0; state < GRUNNING_STATES; state++)
			copy->lifetime += copy->ticks_in[state];
		return;
	}
	copy->ticks_in[copy->state] += open;
	if (copy->state == GRUNNING_RUNNING)
		copy->longest_slice = max64(copy->longest_slice, open);
}

/*
 * Converts prefix sums, so that the nanoseconds add up as the ticks do. `running` has been through
 * the high-water mark; what that added comes out of the states that follow.
 */
static void convert(const struct task_copy *copy, ticks_t running, struct grunning_snapshot *out)
{
	ticks_t prefix = 0;
	int64_t converted = 0;

	for (int state = 0; state < GRUNNING_STATES; state++) {
		prefix += copy->ticks_in[state];
		if (copy->ticks_in[state] || state == GRUNNING_RUNNING)
			out->state_ns[state] = ticks_to_ns(max64(prefix, running)) - converted;
		converted += out->state_ns[state];
	}
	out->lifetime_ns = ticks_to_ns(max64(copy->lifetime, running));
	out->longest_slice_ns = ticks_to_ns(copy->longest_slice);
}

EXPORT int grunning_task_snapshot(const grunning_task *task, struct grunning_snapshot *out)
{
	struct grunning_snapshot snapshot = { 0 };
	struct task_copy copy;

	if (!task)
		return -EINVAL;

	/* A task found by grunning_task_foreach() may be destroyed, and even reused, under us. */
	uint64_t id = load_acquire(task->id);
	ticks_t running_mark = load_acquire(task->running_mark);
	ticks_t cpu_mark = load_acquire(task->cpu_mark);
	ticks_t cpu = cpu_ticks(task);

	copy_name(task, snapshot.name);
	read_section_begin();
	gr_task_copy(task, &copy);
	if (copy.id && copy.account)
		memcpy(snapshot.account, copy.account->path,
		       min64(copy.account->path_length, sizeof(snapshot.account) - 1));
	read_section_end();
	if (!id || copy.id != id || load(task->id) != id)
		return -ESRCH;

	snapshot.id = id;
	snapshot.state = copy.state;
	snapshot.switches = copy.switches;
	snapshot.preemptions = copy.preemptions;
	snapshot.cpu_ns = ticks_to_ns(task_high_water(&task->cpu_mark, cpu_mark, copy.born, cpu));
	convert(&copy,
		task_high_water(&task->running_mark, running_mark, copy.born,
				copy.ticks_in[GRUNNING_RUNNING]),
		&snapshot);
	return sized_write(out, &snapshot, sizeof(snapshot));
}

EXPORT const char *grunning_state_name(enum grunning_state state)
{
	static const char *const names[LAST_STATE + 1] = {
		[GRUNNING_RUNNING] = "running",
		[GRUNNING_SYSCALL] = "syscall",
		[GRUNNING_RUNNABLE] = "runnable",
		[GRUNNING_PREEMPTED] = "preempted",
		[GRUNNING_DEAD] = "dead",
		[GRUNNING_WAIT_OTHER] = "wait:other",
		[GRUNNING_WAIT_SLEEP] = "wait:sleep",
		[GRUNNING_WAIT_MUTEX] = "wait:mutex",
		[GRUNNING_WAIT_COND] = "wait:cond",
		[GRUNNING_WAIT_GROUP] = "wait:group",
		[GRUNNING_WAIT_CHANNEL] = "wait:channel",
		[GRUNNING_WAIT_JOIN] = "wait:join",
		[GRUNNING_WAIT_IO] = "wait:io",
		[GRUNNING_WAIT_SUSPENDED] = "wait:suspended",
		[GRUNNING_WAIT_THROTTLED] = "wait:throttled",
	};

	return (unsigned)state <= LAST_STATE ? names[state] : NULL;
}
