/*
 * The child of a fork keeps the ledger, and one thread. Locks are held across the fork, so that
 * what they guard is whole. What other threads wrote without a lock is closed in the child, as if
 * each had exited at that moment.
 */
#include "libgrunning/ledger/fork.h"

#include "libgrunning/ledger/path.h"
#include "libgrunning/ledger/rcu.h"
#include "libgrunning/ledger/task.h"

/* In the order in which they may be taken. */
static spinlock *const locks[] = { &gr_accounts_lock, &gr_paths_lock, &gr_workers_lock };

static void lock_all(void)
{
	gr_self.locked_rcu = !gr_rcu_is_ready_for_fork();
	gr_accounts_before_fork();
	if (gr_self.locked_rcu)
		urcu_bp_before_fork(); /* It also blocks signals until the fork is over. */
	for (size_t i = 0; i < ARRAY_SIZE(locks); i++)
		spin_lock(locks[i]);

	/* The child cannot ask the kernel about its parent's threads. */
	for (struct worker *worker = gr_workers; worker; worker = worker->next)
		if (worker != gr_self.worker && load(worker->state) != WORKER_VACANT)
			worker->cpu_at_fork = gr_cpu_observe(&worker->cpu);
}

void gr_fork_prepare(void)
{
	if (injected(FAULT_IGNORED_FORK))
		return;

	/* A crash handler may fork in the middle of one of our calls. Its child can only exec. */
	gr_self.locked_for_fork = !load(gr_self.busy);
	busy_begin();
	if (gr_self.locked_for_fork)
		lock_all();
	if (gr_self.worker == &gr_no_worker) {
		gr_self.cpu_at_fork_ns = gr_cpu_ask_kernel();
	} else {
		gr_worker_refresh(gr_self.worker);
		gr_cpu_before_fork(&gr_self.worker->cpu);
	}
}

static void unlock_all(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(locks); i++)
		spin_unlock(locks[i]);
}

void gr_fork_parent(void)
{
	if (injected(FAULT_IGNORED_FORK))
		return;
	if (gr_self.worker != &gr_no_worker)
		gr_cpu_after_fork_parent(&gr_self.worker->cpu);
	if (gr_self.locked_for_fork) {
		unlock_all();
		if (gr_self.locked_rcu)
			urcu_bp_after_fork_parent();
		gr_accounts_after_fork(false);
	}
	busy_end();
}

/* A thread in mid-write may have charged a part of its interval. The rest is left out. */
static void close_worker(struct worker *worker)
{
	struct cpu_clock *clock = &worker->cpu;
	bool was_writing = worker_is_writing(worker);

	worker->seq |= 1;
	if (worker->task)
		worker->task->ledger.seq |= 1;
	if (!was_writing && worker->state != WORKER_VACANT) {
		ticks_t now = clock_not_before(clock->last);
		ticks_t horizon =
			max64(clock->last, min64(worker->cpu_at_fork + clock->offset, now));

		gr_worker_apply(worker, (struct lapse){ now, now - horizon });
	}
	worker_open(worker, WORKER_VACANT, NULL, NULL);
	worker->task = NULL;
	worker->cached_tasks = 0;
	clock->page = NULL;
	gr_cpu_close(clock);
	seq_write_end(&worker->seq);
	worker_vacate(worker);
}

/* A task that ran on another thread waits from here on. One in mid-write is made to add up. */
static void close_task(grunning_task *task)
{
	struct ledger *ledger = &task->ledger;

	if (task->name_seq & 1)
		seq_write_end(&task->name_seq);
	if (!(ledger->seq & 1))
		return;
	ledger->lastsched = task->born;
	for (int state = 0; state < GRUNNING_STATES; state++)
		ledger->lastsched += ledger->ticks_in[state];
	if (state_is_on_cpu(ledger->state))
		ledger_move(ledger, ledger->state, GRUNNING_WAIT_OTHER,
			    max64(ledger->lastsched, task->worker->cpu.last));
	seq_write_end(&ledger->seq);
}

static void close_others(void)
{
	gr_pools_after_fork();
	gr_vacant_workers = NULL;
	for (struct worker *worker = gr_workers; worker; worker = worker->next)
		if (worker != gr_self.worker)
			close_worker(worker);
	for (struct slab *slab = gr_tasks.slabs; slab; slab = slab->next)
		for (size_t i = 0; i < slab->carved; i++)
			close_task(slab_object(&gr_tasks, slab, i));
}

void gr_fork_child(void)
{
	struct worker *worker = gr_self.worker;

	if (injected(FAULT_IGNORED_FORK))
		return;

	/* The kernel's clock starts again from zero. Ours goes on. */
	gr_page_after_fork();
	if (worker == &gr_no_worker) {
		gr_self.ahead_ns += gr_self.cpu_at_fork_ns - gr_cpu_ask_kernel();
		gr_self.inherited_ns = gr_self.ahead_ns;
	} else {
		store(worker->tid, gettid());
		gr_cpu_after_fork_child(&worker->cpu);
		gr_self.inherited_ns = ticks_to_ns(max64(-worker->cpu.written_off, 0));
	}
	if (gr_self.locked_for_fork) {
		unlock_all();
		close_others();
		if (gr_self.locked_rcu)
			urcu_bp_after_fork_child();
		gr_accounts_after_fork(true);
	}
	busy_end();
}
