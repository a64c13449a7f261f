/* Settling a worker's clock, and its CPU time as any thread sees it. */
#include "libgrunning/ledger/worker.h"

#include "libgrunning/ledger/task.h"

/* A plain pthread is off the CPU because it blocked, or because the OS ran another thread. */
static void charge_plain_wait(struct worker *worker, ticks_t off_cpu)
{
	off_cpu -= worker->leapt;
	worker->leapt = max64(-off_cpu, 0);
	if (off_cpu <= 0 || !worker->cell)
		return;

	ticks_t queued = worker == gr_self.worker ? gr_cpu_queued(&worker->cpu, off_cpu) : 0;

	cell_charge_off_cpu(worker->cell, GRUNNING_RUNNING, queued);
	cell_charge_off_cpu(worker->cell, GRUNNING_WAIT_OTHER, off_cpu - queued);
}

void gr_worker_apply(struct worker *worker, struct lapse lapse)
{
	grunning_task *task = worker->task;

	worker_close(worker, worker->state, lapse);
	if (task) {
		ledger_settle(&task->ledger, lapse);
		cell_charge_off_cpu(worker->cell, worker->state, lapse.off_cpu);
	} else {
		charge_plain_wait(worker, lapse.off_cpu);
	}
	cpu_commit(&worker->cpu, lapse);

	/* A switch may add its slice next, which observers must not see without `off_cpu`. */
	__atomic_thread_fence(__ATOMIC_RELEASE);
}

ticks_t gr_worker_settle(struct worker *worker, ticks_t floor)
{
	grunning_task *task = worker->task;
	bool opens_task = task && !(task->ledger.seq & 1); /* A switch has done so already. */

	context(worker == gr_self.worker);

	if (opens_task)
		seq_write_begin(&task->ledger.seq);

	struct lapse lapse =
		gr_cpu_measure(&worker->cpu, floor, !worker_is_attached(worker->state));

	gr_worker_apply(worker, lapse);
	if (opens_task)
		seq_write_end(&task->ledger.seq);
	return lapse.now;
}

void gr_worker_refresh(struct worker *worker)
{
	struct cpu_clock *clock = &worker->cpu;
	ticks_t last = load(clock->last);

	signal_fence();
	if (worker_is_writing(worker))
		return;

	/* The counter has a quicker way than this function. Other sources need no write either. */
	if (!gr_clock.counter && !clock->debt) {
		ticks_t now = clock_now();

		if (cpu_is_settled(clock, last, now, clock->due) &&
		    local_compare_exchange(&clock->last, last, now))
			return;
	}
	busy_begin();
	seq_write_begin(&worker->seq);
	gr_worker_settle(worker, INT64_MIN);
	seq_write_end(&worker->seq);
	busy_end();
}

void gr_worker_move(struct worker *worker, unsigned state, struct cell *cell)
{
	worker_move(worker, worker->state, state, cell ? cell->account : NULL, cell);
}

ticks_t gr_worker_cpu_horizon(struct worker *worker)
{
	if (worker == gr_self.worker) {
		gr_worker_refresh(worker);
		return worker->cpu.last;
	}

	/* The bounds are those that the worker itself will apply when it settles. */
	ticks_t offset = load_acquire(worker->cpu.offset);
	ticks_t horizon = gr_cpu_observe(&worker->cpu) + offset;
	ticks_t last = load(worker->cpu.last);

	return max64(last, min64(horizon, gr_clock_at_least(last)));
}

EXPORT bool grunning_interruptible(void)
{
	return !load(gr_self.busy);
}
