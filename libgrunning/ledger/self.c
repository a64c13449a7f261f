/*
 * A thread reading its own clocks.
 *
 * Nobody else writes a running task's ledger, but a signal can preempt the thread in mid-read, and
 * the handler records that. So these reads check the sequence counter like any other. Their results
 * pass through no high-water mark: a missed transition shows here, where the stress program looks.
 */
#include "libgrunning/ledger/self.h"

#include "base/time.h"
#include "libgrunning/ledger/task.h"

NOINLINE struct times gr_self_times(void)
{
	struct worker *worker = gr_self.worker;

	for (;;) {
		seq_t seen = load_acquire(worker->seq);
		grunning_task *task = worker->record.task;

		if (!task) {
			int64_t cpu = read_clock(CLOCK_THREAD_CPUTIME_ID);

			return (struct times){ cpu, cpu };
		}

		const struct ledger *ledger = &task->ledger;
		struct reading now = gr_worker_read(worker);
		ticks_t running = load(ledger->runningnanos);
		ticks_t cpu = ledger->cpu + now.cpu - ledger->lastcpu;

		if (ledger->state == GRUNNING_RUNNING)
			running += now.wall - load(ledger->lastsched);
		if (!was_interrupted(worker, seen))
			return (struct times){ ticks_to_ns(running), ticks_to_ns(cpu) };
	}
}

static NOINLINE int64_t running_time_slowly(void)
{
	return gr_self_times().running;
}

static NOINLINE int64_t cpu_time_slowly(void)
{
	return gr_self_times().cpu;
}

/*
 * The two public reads are gr_self_times() for the common case alone: a running task, the CPU's
 * counter, and nothing to correct. They call nothing and so need no stack frame.
 */
EXPORT int64_t grunning_time(void)
{
	struct worker *worker = gr_self.worker;
	seq_t seen = load_acquire(worker->seq);
	ticks_t now;

	if (unlikely(worker->record.state != WORKER_RUNNING) || !worker_wall_quickly(worker, &now))
		return running_time_slowly();

	const struct ledger *ledger = &worker->record.task->ledger;
	ticks_t running = load(ledger->runningnanos) + now - load(ledger->lastsched);

	worker->last_read.wall = now;
	if (was_interrupted(worker, seen))
		return running_time_slowly();
	return ticks_to_ns(running);
}

EXPORT int64_t grunning_cpu_time(void)
{
	struct worker *worker = gr_self.worker;
	seq_t seen = load_acquire(worker->seq);
	struct reading now;

	if (unlikely(worker->record.state != WORKER_RUNNING) ||
	    !worker_clocks_quickly(worker, &now) || was_interrupted(worker, seen))
		return cpu_time_slowly();

	const struct ledger *ledger = &worker->record.task->ledger;
	ticks_t cpu = ledger->cpu + now.cpu - ledger->lastcpu;

	worker->last_read = now;
	if (was_interrupted(worker, seen))
		return cpu_time_slowly();
	return ticks_to_ns(cpu);
}

EXPORT int64_t grunning_elapsed(int64_t start, int64_t end)
{
	int64_t elapsed;

	if (end <= start)
		return 0;
	return __builtin_sub_overflow(end, start, &elapsed) ? INT64_MAX : elapsed;
}

EXPORT int64_t grunning_difference(int64_t a, int64_t b)
{
	return a < b ? grunning_elapsed(a, b) : grunning_elapsed(b, a);
}
