/* A kernel thread's life in libgrunning: attaching, idling, entering accounts, forking, leaving. */
#include "libgrunning/ledger/worker.h"

#include "libgrunning/clock/guard.h"
#include "libgrunning/ledger/companion.h"
#include "libgrunning/ledger/debug.h"
#include "libgrunning/ledger/offsets.h"
#include "libgrunning/ledger/rcu.h"
#include "libgrunning/ledger/task.h"

#include <grunning/embed.h>
#include <pthread.h>

/* Stands in for a thread that has no worker, so that no fast path tests for NULL. Never written. */
static struct worker nobody = { .record = { .version = LAYOUT_VERSION, .state = WORKER_VACANT } };

THREAD_LOCAL struct self gr_self = { .worker = &nobody };
struct worker *gr_workers;

/* Defined here so that every static link which has a worker has it too. */
struct grunning_debug grunning_debug = {
	.version = LAYOUT_VERSION,
	.clock = &gr_clock,
	.workers = &gr_workers,
	.tasks = &gr_tasks,
	.root = &gr_root,
	.accounts = &gr_accounts,
	.hook = &gr_hook,
	.account_hook = &gr_account_hook,
	.trace_hook = &gr_trace_hook,
	.hooks_set = &gr_hooks_set,
	.init = gr_init,
	.cookie = GRUNNING_DEBUG_COOKIE,
	.offsets = LEDGER_OFFSETS,
};

__attribute__((constructor)) static void publish_tls_offset(void)
{
	grunning_debug.worker_tls_offset =
		(intptr_t)&gr_self.worker - (intptr_t)__builtin_thread_pointer();
}

static struct pool workers = { .object_size = sizeof(struct worker) };
static pthread_key_t exit_key;
static int init_error;

void gr_worker_rebook(struct worker *worker, unsigned state, grunning_account *account,
		      struct cell *cell)
{
	unsigned was = worker->record.state;

	seq_write_begin(&worker->seq);
	worker_close_slice(worker, worker->record.state, worker_clocks(worker, INT64_MIN));
	worker_open_slice(worker, state, account, cell);
	seq_write_end(&worker->seq);
	tell_tracer(TRACE_WORKER, NULL, was);
}

/* The state of a thread that is not attached: charging the account that it entered, if any. */
static void become_plain(struct worker *worker)
{
	grunning_account *account = gr_self.plain_account;

	if (account)
		gr_worker_rebook(worker, WORKER_PLAIN, account, gr_cell_find(account, worker));
	else
		gr_worker_rebook(worker, WORKER_VACANT, NULL, NULL);
}

static void on_thread_exit(void *value)
{
	struct worker *worker = value;

	/* A library may let a kernel thread end from inside a green thread. */
	if (worker->record.task)
		grunning_switch(NULL, GRUNNING_WAIT_OTHER);
	gr_worker_rebook(worker, WORKER_VACANT, NULL, NULL);
	gr_cpu_close(&worker->cpu);
	gr_self.worker = &nobody;
	gr_self.plain_account = NULL;
	store_release(worker->taken, false);
}

static void after_fork_in_child(void)
{
	struct worker *worker = gr_self.worker;

	gr_trace_after_fork();
	if (worker == &nobody)
		return;
	store(worker->tid, gettid());
	gr_cpu_reopen(&worker->cpu,
		      (struct reading){ .cpu = max64(worker->since.cpu, worker->last_read.cpu) });
}

static void init_once(void)
{
	int saved = errno;
	int clock_error = gr_clock_init();
	int cpu_error = gr_cpu_init();

	init_error = clock_error ? clock_error : cpu_error;
	if (pthread_key_create(&exit_key, on_thread_exit) ||
	    pthread_atfork(NULL, NULL, after_fork_in_child))
		init_error = -ENOMEM;
	errno = saved;
}

int gr_init(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, init_once);
	if (init_error)
		return init_error;
	gr_trace_if_asked();
	gr_profile_if_asked();
	return 0;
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
	worker->record = nobody.record;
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

	if (worker != &nobody)
		return worker;
	if (gr_init() || !(worker = take_worker()))
		return NULL;
	if (pthread_setspecific(exit_key, worker)) {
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
	gr_worker_rebook(worker, WORKER_VACANT, NULL, NULL);
	restart(worker, true);
	gr_worker_rebook(worker, WORKER_SCHEDULER, NULL, NULL);
	return 0;
}

EXPORT int grunning_worker_detach(void)
{
	struct worker *worker = gr_self.worker;

	if (!worker_is_attached(worker->record.state))
		return -EINVAL;
	if (worker->record.task)
		return -EBUSY;
	gr_worker_rebook(worker, WORKER_VACANT, NULL, NULL);
	restart(worker, false);
	become_plain(worker);
	return 0;
}

EXPORT void grunning_worker_idle(bool idle)
{
	struct worker *worker = gr_self.worker;

	if (worker->record.state == (idle ? WORKER_SCHEDULER : WORKER_IDLE))
		gr_worker_rebook(worker, idle ? WORKER_IDLE : WORKER_SCHEDULER, NULL, NULL);
}

void gr_worker_enter_plain(grunning_account *account)
{
	struct worker *worker = own_worker();

	gr_self.plain_account = account == gr_root ? NULL : account;
	if (!worker)
		add_fetch(gr_guards.misbilled, 1);
	else if (!worker_is_attached(worker->record.state))
		become_plain(worker);
}

EXPORT bool grunning_interruptible(void)
{
	return !load(gr_self.busy);
}

ticks_t gr_worker_cpu_since(struct worker *worker, struct reading since)
{
	if (worker == gr_self.worker)
		return gr_worker_read(worker).cpu - since.cpu;

	ticks_t burnt = gr_cpu_observe(&worker->cpu) - since.cpu;

	/* The bounds that the worker itself will apply when it closes the slice. */
	return max64(0, min64(burnt, gr_clock_at_least(since.wall) - since.wall));
}
