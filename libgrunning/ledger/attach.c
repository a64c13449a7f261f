/* How a kernel thread gets its worker, and what it charges: attaching, idling, entering accounts.
 */
#include "libgrunning/clock/guard.h"
#include "libgrunning/ledger/init.h"
#include "libgrunning/ledger/rcu.h"
#include "libgrunning/ledger/task.h"

static struct pool workers = { .object_size = sizeof(struct worker) };

/* The state of a thread that is not attached: charging the account that it entered, if any. */
static void become_plain(struct worker *worker)
{
	grunning_account *account = gr_self.plain_account;

	if (account)
		gr_worker_move(worker, WORKER_PLAIN, account, gr_cell_find(account, worker));
	else
		gr_worker_move(worker, WORKER_VACANT, NULL, NULL);
}

static struct worker *take_worker(void)
{
	struct worker *worker;
	void *memory;

	for (worker = load_acquire(gr_workers); worker; worker = worker->next)
		if (!load(worker->taken) && !exchange(worker->taken, true))
			return worker;
	if (!gr_pool_take(&workers, &memory, 1))
		return NULL;

	worker = memory;
	worker->record = gr_no_worker.record;
	worker->taken = true;
	gr_cell_link(&worker->root_cell, gr_root, worker);
	worker->next = load_acquire(gr_workers);
	do
		worker->index = worker->next ? worker->next->index + 1 : 0;
	while (!compare_exchange(gr_workers, &worker->next, worker));
	return worker;
}

/* Starts a vacant worker's clocks and totals afresh, for the calling thread. */
static void restart(struct worker *worker, bool want_page)
{
	int saved = errno;

	context(worker->record.state == WORKER_VACANT);

	seq_write_begin(&worker->seq);
	gr_cpu_close(&worker->cpu);
	worker->last_read = gr_cpu_open(&worker->cpu, want_page);
	store(worker->since.wall, worker->last_read.wall);
	store(worker->since.cpu, worker->last_read.cpu);
	store(worker->attached_at, worker->since.wall);
	store(worker->tid, gettid());
	for (int state = 0; state < WORKER_STATES; state++)
		store(worker->ticks_in[state], 0);
	seq_write_end(&worker->seq);
	errno = saved;
}

/* The calling thread's worker, which it keeps until it exits. */
static struct worker *own_worker(void)
{
	struct worker *worker = gr_self.worker;

	if (worker != &gr_no_worker)
		return worker;
	if (gr_init() || !(worker = take_worker()))
		return NULL;
	if (pthread_setspecific(gr_exit_key, worker)) {
		store_release(worker->taken, false);
		return NULL;
	}
	restart(worker, false);
	return gr_self.worker = worker;
}

EXPORT int grunning_worker_attach(void)
{
	int error = gr_init();

	if (error)
		return error;

	struct worker *worker = own_worker();

	if (!worker)
		return -ENOMEM;
	if (worker_is_attached(worker->record.state))
		return -EEXIST;
	read_section_begin(); /* The first takes liburcu's lock; have that behind us. */
	read_section_end();
	gr_worker_move(worker, WORKER_VACANT, NULL, NULL);
	restart(worker, true);
	gr_worker_move(worker, WORKER_SCHEDULER, NULL, NULL);
	return 0;
}

EXPORT int grunning_worker_detach(void)
{
	struct worker *worker = gr_self.worker;

	if (!worker_is_attached(worker->record.state))
		return -EINVAL;
	if (worker->record.task)
		return -EBUSY;
	gr_worker_move(worker, WORKER_VACANT, NULL, NULL);
	restart(worker, false);
	become_plain(worker);
	return 0;
}

EXPORT void grunning_worker_idle(bool idle)
{
	struct worker *worker = gr_self.worker;

	if (worker->record.state == (idle ? WORKER_SCHEDULER : WORKER_IDLE))
		gr_worker_move(worker, idle ? WORKER_IDLE : WORKER_SCHEDULER, NULL, NULL);
}

static void enter_plain(grunning_account *account)
{
	struct worker *worker = own_worker();

	gr_self.plain_account = account == gr_root ? NULL : account;
	if (!worker)
		add_fetch(gr_guards.misbilled, 1);
	else if (!worker_is_attached(worker->record.state))
		become_plain(worker);
}

EXPORT grunning_account *grunning_account_enter(grunning_account *account)
{
	grunning_account *previous = grunning_account_current();

	if (account == previous)
		return previous;
	if (account && load(account->references) <= 0)
		misuse("grunning_account_enter() on an account that was released");
	if (!account)
		account = gr_root;

	busy_begin();
	struct worker *worker = gr_self.worker;
	grunning_task *task = worker->record.task;

	if (task) {
		store_release(task->account, account);
		task->cell = gr_cell_find(account, worker);
		gr_worker_move(worker, worker->record.state, account, task->cell);
	} else {
		enter_plain(account);
	}
	tell_tracer(TRACE_ENTERED, task, 0);
	busy_end();
	return previous;
}
