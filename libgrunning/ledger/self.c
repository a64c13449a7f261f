/*
 * A thread reading its own clocks. A signal handler may interrupt a read, and itself read or
 * switch; or a read may be in a handler that interrupted a write.
 *
 * 1. Load `cpu.last`, and then read the counter.
 * 2. Check that the CPU clock is settled at that reading, and load the totals.
 * 3. Exchange `cpu.last` for the new reading. Any handler that read or switched meanwhile changed
 *    it, so if the exchange succeeds, the totals were right.
 *
 * A read that finds a write open must not move time on, since the writer may have read the clock
 * already. It reports the clocks as of `cpu.last`, which lies between all earlier and later reads.
 *
 * Results pass through no high-water mark: a missed transition shows here, where stress/ looks.
 */
#include "libgrunning/ledger/self.h"

#include "libgrunning/ledger/attach.h"
#include "libgrunning/ledger/task.h"

/* A thread that reads no more often than this is not worth a worker. */
#define KERNEL_READS 16

/*
 * The task's clocks at `now`, from its age less its other states. That does not depend on how far
 * an open write has got with `lastsched` and `runningnanos`.
 */
static struct reading task_clocks(const grunning_task *task, ticks_t now)
{
	const struct ledger *ledger = &task->ledger;
	ticks_t on_thread = now - task->born;

	for (int state = GRUNNING_RUNNABLE; state <= LAST_STATE; state++)
		on_thread -= load(ledger->ticks_in[state]);
	return (struct reading){
		.wall = load(ledger->state) == GRUNNING_SYSCALL
				? load(ledger->runningnanos)
				: on_thread - load(ledger->ticks_in[GRUNNING_SYSCALL]),
		.cpu = max64(on_thread - load(ledger->off_cpu), load(ledger->settled.cpu)),
	};
}

static ALWAYS_INLINE struct reading running_task_clocks(const struct ledger *ledger, ticks_t now)
{
	ticks_t open = now - load(ledger->lastsched);

	return (struct reading){
		.wall = load(ledger->runningnanos) + (ledger->state == GRUNNING_RUNNING ? open : 0),
		.cpu = ledger_closed_cpu(ledger) + open,
	};
}

/* The kernel thread's CPU clock at `last`. An offset that is later is made up for by `since`. */
static ticks_t thread_clock(const struct worker *worker, ticks_t last)
{
	return max64(last - load(worker->cpu.offset), load(worker->since.cpu));
}

static NOINLINE struct times read_slowly(void)
{
	struct worker *worker = gr_self.worker;
	struct reading clocks;
	ticks_t last;

	if (worker == &gr_no_worker &&
	    (gr_self.kernel_reads++ < KERNEL_READS || !(worker = gr_worker_adopt(false)))) {
		int64_t cpu = gr_cpu_ask_kernel() + gr_self.ahead_ns;

		/* A handler may have taken a worker meanwhile, whose clock now counts. */
		if ((worker = load(gr_self.worker)) == &gr_no_worker)
			return (struct times){ cpu, cpu };
	}
	gr_worker_refresh(worker);

	const grunning_task *task = load(worker->task);
	const seq_t *seq = task ? &task->ledger.seq : &worker->seq;
	seq_t seen;

	/* Only our own signal handlers make this repeat. On a coarse clock they may not move
	 * `last`. */
	do {
		last = load(worker->cpu.last);
		seen = load(*seq);
		signal_fence();
		if (!task)
			clocks.wall = clocks.cpu = thread_clock(worker, last);
		else if (worker_is_writing(worker) && !injected(FAULT_IGNORED_WRITE))
			clocks = task_clocks(task, last);
		else
			clocks = running_task_clocks(&task->ledger, last);
		signal_fence();
	} while (load(worker->cpu.last) != last || load(*seq) != seen);
	return (struct times){ ticks_to_ns(clocks.wall), ticks_to_ns(clocks.cpu) };
}

/* The three steps. What the caller does not use of `clocks` is not computed. */
static ALWAYS_INLINE bool read_quickly(struct reading *clocks)
{
	struct worker *worker = gr_self.worker;
	struct cpu_clock *clock = &worker->cpu;
	ticks_t last = load(clock->last);

	signal_fence();

	ticks_t now = counter_now(&gr_clock);
	const grunning_task *task = worker->task;

	if (!cpu_is_settled(clock, last, now, clock->quick_until))
		return false;
	if (task) {
		const struct ledger *ledger = &task->ledger;

		if (unlikely(((worker->seq | ledger->seq) & 1) | ledger->state) &&
		    !injected(FAULT_IGNORED_WRITE))
			return false;
		clocks->wall = ledger->runningnanos + (now - ledger->lastsched);
		clocks->cpu = clocks->wall + ledger->ticks_in[GRUNNING_SYSCALL] - ledger->off_cpu;
	} else {
		if (unlikely(worker->seq & 1))
			return false;
		clocks->wall = clocks->cpu = now - clock->offset;
	}
	return likely(local_compare_exchange(&clock->last, last, now));
}

struct times gr_self_times(void)
{
	struct reading clocks;

	if (!read_quickly(&clocks))
		return read_slowly();
	return (struct times){ ticks_to_ns(clocks.wall), ticks_to_ns(clocks.cpu) };
}

static NOINLINE int64_t running_time_slowly(void)
{
	return read_slowly().running;
}

static NOINLINE int64_t cpu_time_slowly(void)
{
	return read_slowly().cpu;
}

EXPORT int64_t grunning_time(void)
{
	struct reading clocks;

	return read_quickly(&clocks) ? ticks_to_ns(clocks.wall) : running_time_slowly();
}

EXPORT int64_t grunning_cpu_time(void)
{
	struct reading clocks;

	return read_quickly(&clocks) ? ticks_to_ns(clocks.cpu) : cpu_time_slowly();
}

static NOINLINE int64_t kernel_thread_time_slowly(void)
{
	int64_t cpu = read_slowly().cpu;
	const struct worker *worker = gr_self.worker;

	if (!worker->task)
		return cpu;

	ticks_t last = load(worker->cpu.last);

	signal_fence();
	return ticks_to_ns(thread_clock(worker, last));
}

EXPORT int64_t grunning_kernel_thread_time(void)
{
	struct reading clocks;
	int64_t cpu = !gr_self.worker->task && read_quickly(&clocks) ? ticks_to_ns(clocks.cpu)
								     : kernel_thread_time_slowly();

	return max64(cpu - gr_self.inherited_ns, 0);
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
