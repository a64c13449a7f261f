/* A worker's intervals, and its CPU time as any thread sees it. */
#include "libgrunning/ledger/worker.h"

#include "libgrunning/ledger/task.h"

void gr_worker_move(struct worker *worker, unsigned state, grunning_account *account,
		    struct cell *cell)
{
	unsigned was = worker->record.state;

	seq_write_begin(&worker->seq);
	worker_close_slice(worker, worker->record.state, worker_clocks(worker, INT64_MIN));
	worker_open_slice(worker, state, account, cell);
	seq_write_end(&worker->seq);
	tell_tracer(TRACE_WORKER, NULL, was);
}

EXPORT bool grunning_interruptible(void)
{
	return !load(gr_self.busy);
}

/* Safe against a switch in a signal handler at any point; the caller then discards the result. */
static ALWAYS_INLINE struct reading read_clocks(struct worker *worker)
{
	struct reading now;

	now.wall = clock_not_before(max64(worker->since.wall, worker->last_read.wall));
	if (likely(cpu_is_settled(&worker->cpu, now.wall))) {
		now.cpu = cpu_estimate(&worker->cpu, now.wall,
				       max64(worker->since.cpu, worker->last_read.cpu));
	} else {
		busy_begin();
		now = worker_clocks(worker, now.wall);
		busy_end();
	}
	return now;
}

struct reading gr_worker_read(struct worker *worker)
{
	for (;;) {
		seq_t seen = load_acquire(worker->seq);
		struct reading now = read_clocks(worker);

		if (was_interrupted(worker, seen))
			continue; /* A wall time from before and an offset from after do not mix. */
		worker->last_read = now;
		if (!was_interrupted(worker, seen))
			return now;
	}
}

ticks_t gr_worker_cpu_since(struct worker *worker, struct reading since)
{
	if (worker == gr_self.worker)
		return gr_worker_read(worker).cpu - since.cpu;

	ticks_t burnt = gr_cpu_observe(&worker->cpu) - since.cpu;

	/* The bounds that the worker itself will apply when it closes the slice. */
	return max64(0, min64(burnt, gr_clock_at_least(since.wall) - since.wall));
}
