/* Reading an account from any thread: its cells, the open intervals, and its tasks' waits. */
#include "libgrunning/ledger/usage.h"

#include "base/sized.h"
#include "libgrunning/clock/guard.h"
#include "libgrunning/ledger/observe.h"
#include "libgrunning/ledger/rcu.h"

/* What a caller needs. CPU time takes a system call for each thread that is in the account. */
enum detail {
	RUNNING_TIME,
	CPU_TIME,
	ALL_STATES,
};

/* In a read section, since the worker may leave its account, and the account may then die. */
static bool is_charging(const struct worker *worker, const struct cell *cell)
{
	for (const struct cell *open = load_acquire(worker->cell); open; open = open->parent)
		if (open == cell)
			return true;
	return false;
}

static ALWAYS_INLINE void copy_usage(struct usage *out, const struct usage *usage,
				     enum detail detail)
{
	out->running = load(usage->running);
	out->cpu = load(usage->cpu);
	for (int state = 0; detail == ALL_STATES && state < GRUNNING_STATES; state++)
		out->off_cpu[state] = load_acquire(usage->off_cpu[state]);
}

/* A plain pthread's time off the CPU counts once it is back: only it can say what kind that was. */
static ALWAYS_INLINE void add_open_interval(struct usage *usage, struct worker *worker,
					    enum detail detail)
{
	unsigned state = load(worker->state);
	ticks_t since = load(worker->since.wall);
	ticks_t now = gr_clock_at_least(since);
	bool needs_cpu = detail != RUNNING_TIME || state == WORKER_PLAIN;
	ticks_t cpu = needs_cpu ? gr_worker_cpu_horizon(worker) - since : 0;

	usage->cpu += cpu;
	if (state == WORKER_RUNNING)
		usage->running += max64(now - since, cpu);
	else if (state == WORKER_PLAIN)
		usage->running += cpu;
	if (detail == ALL_STATES && state_is_on_cpu(state))
		usage->off_cpu[state] += max64(now - since - cpu, 0);
}

static ALWAYS_INLINE void sum(struct usage *total, const grunning_account *account,
			      enum detail detail)
{
	for (const struct cell *cell = load_acquire(account->cells); cell; cell = cell->next) {
		struct worker *worker = load(cell->worker);
		seq_t seen = load_acquire(worker->seq);
		struct usage part;

		copy_usage(&part, &cell->usage, detail);
		if (is_charging(worker, cell))
			add_open_interval(&part, worker, detail);
		if (seq_read_overtaken(&worker->seq, seen))
			copy_usage(&part, &cell->usage, detail);
		total->running += part.running;
		total->cpu += part.cpu;
		for (int state = 0; detail == ALL_STATES && state < GRUNNING_STATES; state++)
			total->off_cpu[state] += part.off_cpu[state];
	}
}

struct usage gr_account_usage(const grunning_account *account)
{
	struct usage total = { 0 };

	sum(&total, account, ALL_STATES);
	return total;
}

static int64_t read_clock_of(const grunning_account *account, enum detail detail)
{
	const ticks_t *mark = detail == CPU_TIME ? &account->marks.cpu : &account->marks.running;
	ticks_t before = load_acquire(*mark);
	struct usage total = { 0 };

	if (!load_acquire(account->cells))
		return 0;
	read_section_begin();
	sum(&total, account, detail == CPU_TIME ? CPU_TIME : RUNNING_TIME);
	read_section_end();
	return ticks_to_ns(
		high_water(mark, before, detail == CPU_TIME ? total.cpu : total.running));
}

EXPORT int64_t grunning_account_time(const grunning_account *account)
{
	return read_clock_of(account ? account : gr_root, RUNNING_TIME);
}

EXPORT int64_t grunning_account_cpu_time(const grunning_account *account)
{
	return read_clock_of(account ? account : gr_root, CPU_TIME);
}

/* The owner writes `charged` before it changes `account`, so we load them the other way round. */
const grunning_account *gr_task_uncharged_waits(const grunning_task *task,
						ticks_t waits[GRUNNING_STATES])
{
	struct task_copy copy;

	gr_task_copy(task, &copy);

	const grunning_account *account = load_acquire(task->account);

	for (unsigned state = 0; state < GRUNNING_STATES; state++)
		waits[state] =
			state_is_on_cpu(state)
				? 0
				: max64(copy.ticks_in[state] - load_acquire(task->charged[state]),
					0);
	if (load_acquire(task->ledger.state) == GRUNNING_DEAD || !copy.id ||
	    load(task->id) != copy.id)
		return NULL;
	return account;
}

struct wait_sum {
	const grunning_account *account;
	struct usage *usage;
};

static bool is_within(const grunning_account *account, const grunning_account *ancestor)
{
	while (account && account->depth > ancestor->depth)
		account = account->parent;
	return account == ancestor;
}

/* A read section for each task, so that a long walk holds up neither preemption nor reclaiming. */
static int add_waits(grunning_task *task, void *arg)
{
	const struct wait_sum *total = arg;
	ticks_t waits[GRUNNING_STATES];

	read_section_begin();
	if (is_within(load_acquire(task->account), total->account) &&
	    is_within(gr_task_uncharged_waits(task, waits), total->account))
		for (int state = 0; state < GRUNNING_STATES; state++)
			total->usage->off_cpu[state] += waits[state];
	read_section_end();
	return 0;
}

/* Whether any task but the caller's may be in the account or below it. */
static bool may_have_other_tasks(const grunning_account *account, const grunning_task *own)
{
	int64_t others = load(account->references) - !load(account->released);

	for (const struct cell *cell = load_acquire(account->cells); cell; cell = cell->next)
		others += load(cell->guests);
	if (own && (own->home == account || own->account == account))
		others--;
	return others || account == gr_root;
}

static int64_t through_mark(const ticks_t *mark, ticks_t value)
{
	return ticks_to_ns(raise_mark((ticks_t *)mark, load(*mark), value));
}

EXPORT int grunning_account_snapshot(const grunning_account *account,
				     struct grunning_account_times *out)
{
	grunning_task *own = gr_self.worker->task;
	struct grunning_account_times times = { 0 };

	if (!account)
		account = gr_root;
	read_section_begin();

	struct usage usage = gr_account_usage(account);
	struct wait_sum total = { account, &usage };

	read_section_end();
	if (may_have_other_tasks(account, own))
		grunning_task_foreach(add_waits, &total);
	else if (own)
		add_waits(own, &total);

	times.running_ns = through_mark(&account->marks.running, usage.running);
	times.cpu_ns = through_mark(&account->marks.cpu, usage.cpu);
	for (int state = 0; state < GRUNNING_STATES; state++)
		times.off_cpu_ns[state] =
			through_mark(&account->marks.off_cpu[state], usage.off_cpu[state]);
	return sized_write(out, &times, sizeof(times));
}
