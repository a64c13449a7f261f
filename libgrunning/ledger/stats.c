/* Totals over the workers, and one worker's totals. */
#include "base/sized.h"
#include "libgrunning/clock/guard.h"
#include "libgrunning/ledger/init.h"
#include "libgrunning/ledger/worker.h"

/* A sample that one read counted and the next one missed must not make a count go back. */
static void keep_counts(struct grunning_histogram *total, int64_t *marks)
{
	for (int bucket = 0; bucket < GRUNNING_BUCKETS; bucket++)
		total->count[bucket] = raise_mark(&marks[bucket], load(marks[bucket]),
						  (int64_t)total->count[bucket]);
}

static ticks_t scheduler_cpu(struct worker *worker)
{
	seq_t seen = load_acquire(worker->seq);
	ticks_t total = load(worker->scheduler_cpu);
	unsigned state = load(worker->state);

	if (state == WORKER_SCHEDULER || state == WORKER_IDLE)
		total += gr_worker_cpu_horizon(worker) - load(worker->since.wall);
	return seq_read_overtaken(&worker->seq, seen) ? load(worker->scheduler_cpu) : total;
}

EXPORT int grunning_stats_read(struct grunning_stats *out)
{
	static int64_t slice_marks[GRUNNING_BUCKETS], latency_marks[GRUNNING_BUCKETS];
	static ticks_t scheduler_mark;
	int error = gr_init();

	if (error)
		return error;

	struct grunning_stats stats = {
		.clock = gr_clock.counter ? "tsc" : "monotonic",
		.cpu_clock = gr_page_works() ? "perf" : "threshold",
		.accounts = load(gr_account_count),
		.clock_steps = load(gr_guards.clock_steps),
		.cpu_corrections = load(gr_guards.cpu_corrections),
		.observer_clamps = load(gr_guards.observer_clamps),
		.misbilled = load(gr_guards.misbilled),
	};
	ticks_t before = load_acquire(scheduler_mark);
	ticks_t scheduler = 0;

	busy_begin();
	for (struct worker *worker = load_acquire(gr_workers); worker; worker = worker->next) {
		scheduler += scheduler_cpu(worker);
		histogram_read(&worker->slices, &stats.slices);
		histogram_read(&worker->latencies, &stats.latencies);
	}
	busy_end();
	keep_counts(&stats.slices, slice_marks);
	keep_counts(&stats.latencies, latency_marks);
	stats.scheduler_cpu_ns = ticks_to_ns(high_water(&scheduler_mark, before, scheduler));
	return sized_write(out, &stats, sizeof(stats));
}

/* Workers lie in their pool in the order of their indexes, with the newest slab first. */
static struct worker *worker_at(unsigned index)
{
	struct worker *worker = load_acquire(gr_workers);

	while (worker && worker->index > index) {
		struct worker *first = slab_object(&gr_worker_pool, slab_of(worker), 0);

		worker = first->index <= index ? first + (index - first->index) : first->next;
	}
	return worker && worker->index == index ? worker : NULL;
}

EXPORT int grunning_worker_read(unsigned index, struct grunning_worker_snapshot *out)
{
	struct grunning_worker_snapshot snapshot = { 0 };
	const struct worker *worker = worker_at(index);
	ticks_t ticks_in[WORKER_STATES] = { 0 }, open = 0;
	unsigned state = WORKER_VACANT;

	if (!worker)
		return -ENOENT;

	struct seq_read read = { .seq = &worker->seq };

	while (seq_read_next(&read)) {
		ticks_t since = load(worker->since.wall);

		state = load(worker->state);
		snapshot.tid = load(worker->tid);
		for (int i = 0; i < WORKER_STATES; i++)
			ticks_in[i] = load(worker->ticks_in[i]);
		open = gr_clock_at_least(since) - since;
	}
	if (read.whole) /* Otherwise it has just closed an interval. */
		ticks_in[state] += open;
	if (!worker_is_attached(state))
		return -ESRCH;

	/* The moment between starting its clocks and becoming a scheduler is the scheduler's. */
	ticks_in[WORKER_SCHEDULER] += ticks_in[WORKER_VACANT];

	int64_t *parts[] = {
		[WORKER_RUNNING] = &snapshot.running_ns,
		[WORKER_SYSCALL] = &snapshot.syscall_ns,
		[WORKER_SCHEDULER] = &snapshot.scheduler_ns,
		[WORKER_IDLE] = &snapshot.idle_ns,
	};
	ticks_t prefix = 0;

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		*parts[i] = ticks_to_ns(prefix + ticks_in[i]) - ticks_to_ns(prefix);
		prefix += ticks_in[i];
	}
	snapshot.wall_ns = ticks_to_ns(prefix);
	return sized_write(out, &snapshot, sizeof(snapshot));
}
