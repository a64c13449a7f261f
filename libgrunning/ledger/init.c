/* Starting the library, and its part in the end of a thread and in a fork. */
#include "libgrunning/ledger/init.h"

#include "libgrunning/ledger/companion.h"
#include "libgrunning/ledger/offsets.h"

/* Defined here so that every static link which has a worker has it too. */
struct grunning_debug grunning_debug = {
	.version = GRUNNING_DEBUG_VERSION,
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

pthread_key_t gr_exit_key;
static int init_error;

static void on_thread_exit(void *value)
{
	struct worker *worker = value;

	/* A library may let a kernel thread end from inside a green thread. */
	if (worker->record.task)
		grunning_switch(NULL, GRUNNING_WAIT_OTHER);
	gr_worker_move(worker, WORKER_VACANT, NULL, NULL);
	gr_cpu_close(&worker->cpu);
	gr_self.worker = &gr_no_worker;
	gr_self.plain_account = NULL;
	store_release(worker->taken, false);
}

static void after_fork_in_child(void)
{
	struct worker *worker = gr_self.worker;

	gr_companions_after_fork();
	if (worker == &gr_no_worker)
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
	if (pthread_key_create(&gr_exit_key, on_thread_exit) ||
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
	gr_companions_start(&grunning_debug);
	return 0;
}
