/* Starting the library, and its part in the end of a thread. */
#include "libgrunning/ledger/init.h"

#include "libgrunning/ledger/companion.h"
#include "libgrunning/ledger/fork.h"
#include "libgrunning/ledger/listener.h"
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
	.hooks_set = &gr_clock.hooks_set,
	.init = gr_init,
	.cookie = GRUNNING_DEBUG_COOKIE,
	.offsets = LEDGER_OFFSETS,
	.stopwatches = &gr_stopwatches,
	.last_path_id = &gr_last_path_id,
	.root_path = &gr_root_path,
};

pthread_key_t gr_exit_key;

/* The two steps. Each is PENDING, or has its result: 0 or -errno. */
enum {
	PENDING = 1,
	STARTING
};

static int handlers = PENDING, clocks = PENDING;

static void on_thread_exit(void *value)
{
	struct worker *worker = value;

	if (worker != gr_self.worker) { /* An earlier thread left it; see take_worker(). */
		worker_vacate(worker);
		return;
	}

	/* A library may let a kernel thread end from inside a green thread. */
	if (worker->task)
		grunning_switch(NULL, GRUNNING_WAIT_OTHER);
	busy_begin();
	gr_worker_move(worker, WORKER_VACANT, NULL);

	/* Later destructors may still read the clock. With a write open, it stands meanwhile. */
	seq_write_begin(&worker->seq);
	gr_self.ahead_ns = ticks_to_ns(worker->cpu.last - worker->cpu.offset) - gr_cpu_ask_kernel();
	gr_self.plain_account = NULL;
	gr_self.is_exiting = true;
	store_release(gr_self.worker, &gr_no_worker);
	gr_cpu_close(&worker->cpu);
	seq_write_end(&worker->seq);
	worker_vacate(worker);
	busy_end();
}

static void in_child(void)
{
	if (clocks == STARTING)
		clocks = PENDING;
	gr_fork_child();
	gr_companions_after_fork();
	gr_listener_after_fork();
}

static void register_handlers(void)
{
	grunning_debug.worker_tls_offset =
		(intptr_t)&gr_self.worker - (intptr_t)__builtin_thread_pointer();
	store_release(handlers,
		      pthread_key_create(&gr_exit_key, on_thread_exit) ||
				      pthread_atfork(gr_fork_prepare, gr_fork_parent, in_child)
			      ? -ENOMEM
			      : 0);
}

/* At load, because a clock read may be the first call, and may come in a signal handler. */
__attribute__((constructor)) static void register_once(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, register_handlers);
}

bool gr_init_quietly(void)
{
	if (load_acquire(handlers))
		return false;
	if (load(clocks) == PENDING && compare_exchange(clocks, &(int){ PENDING }, STARTING)) {
		int saved = errno;

		busy_begin();

		int error = gr_clock_init();

		store_release(clocks, error ? error : gr_page_init());
		busy_end();
		errno = saved;
	}
	return !load_acquire(clocks);
}

int gr_init(void)
{
	register_once();
	for (unsigned attempt = 0; !gr_init_quietly(); attempt++) {
		if (handlers || load(clocks) < 0)
			return handlers ? handlers : load(clocks);
		back_off(attempt);
	}
	gr_companions_start(&grunning_debug);
	gr_listener_start(&grunning_debug);
	return 0;
}
