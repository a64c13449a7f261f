/* Taking a worker, attaching it to a runtime, and idling. */
#include "libgrunning/ledger/attach.h"

#include "libgrunning/ledger/init.h"
#include "libgrunning/ledger/rcu.h"
#include "libgrunning/ledger/task.h"

/* glibc keeps this many keys in the thread itself. Setting a later one may call calloc(). */
#define KEYS_WITHOUT_MALLOC 32

static struct worker *make_worker(void)
{
	void *memory;

	if (!gr_pool_take(&gr_worker_pool, &memory, 1))
		return NULL;

	struct worker *worker = memory;

	worker->state = WORKER_VACANT;
	worker->next = gr_workers;
	worker->index = worker->next ? worker->next->index + 1 : 0;
	gr_cell_link(&worker->root_cell, gr_root, worker);
	store_release(gr_workers, worker);
	return worker;
}

static struct worker *find_vacant_worker(bool may_wait)
{
	if (may_wait)
		spin_lock(&gr_workers_lock);
	else if (!spin_trylock(&gr_workers_lock))
		return NULL;

	struct worker *worker = gr_vacant_workers ? gr_vacant_workers : make_worker();

	if (worker)
		gr_vacant_workers = worker->next_vacant;
	spin_unlock(&gr_workers_lock);
	return worker;
}

/*
 * The caller is busy, so a signal handler that reads a clock meanwhile asks the kernel.
 *
 * A handler can take a worker after its thread's destructors have run. The key then still holds
 * that worker, which charges nobody, when glibc gives the stack to a new thread.
 */
static struct worker *take_worker(bool may_wait)
{
	struct worker *worker = pthread_getspecific(gr_exit_key);

	if (!worker && !(worker = find_vacant_worker(may_wait)))
		return NULL;
	if (pthread_setspecific(gr_exit_key, worker)) {
		worker_vacate(worker);
		return NULL;
	}

	seq_write_begin(&worker->seq);
	gr_cpu_open(&worker->cpu, gr_self.ahead_ns);
	worker->leapt = 0;
	store(worker->tid, gettid());
	store(worker->since.wall, worker->cpu.last);
	store(worker->since.cpu, worker->cpu.last - worker->cpu.offset);
	seq_write_end(&worker->seq);
	store_release(gr_self.worker, worker);
	return worker;
}

static struct worker *own_worker(bool may_wait)
{
	int saved = errno;

	busy_begin();

	struct worker *worker =
		gr_self.worker == &gr_no_worker ? take_worker(may_wait) : gr_self.worker;

	busy_end();
	errno = saved;
	return worker;
}

struct worker *gr_worker_own(void)
{
	return gr_init() ? NULL : own_worker(true);
}

struct worker *gr_worker_adopt(bool may_wait)
{
	if (load(gr_self.busy) || gr_self.is_exiting || !gr_init_quietly() ||
	    gr_exit_key >= KEYS_WITHOUT_MALLOC)
		return NULL;
	return own_worker(may_wait);
}

void gr_worker_charge_plain(struct worker *worker)
{
	grunning_account *account = gr_self.plain_account;

	if (worker_is_attached(worker->state))
		return;
	if (account)
		gr_worker_move(worker, WORKER_PLAIN, gr_cell_find(account, worker));
	else
		gr_worker_move(worker, WORKER_VACANT, NULL);
}

/* Its totals start afresh. Switches are too frequent to miss any absence, so it keeps a page. */
static void set_attached(struct worker *worker, bool attached)
{
	busy_begin();
	gr_worker_move(worker, WORKER_VACANT, NULL);
	seq_write_begin(&worker->seq);
	gr_cpu_keep_page(&worker->cpu, attached);
	gr_worker_settle(worker, INT64_MIN);
	for (int state = 0; state < WORKER_STATES; state++)
		store(worker->ticks_in[state], 0);
	seq_write_end(&worker->seq);
	if (attached)
		gr_worker_move(worker, WORKER_SCHEDULER, NULL);
	else
		gr_worker_charge_plain(worker);
	busy_end();
}

EXPORT int grunning_worker_attach(void)
{
	int error = gr_init();

	if (error)
		return error;

	struct worker *worker = own_worker(true);

	if (!worker)
		return -ENOMEM;
	if (worker_is_attached(worker->state))
		return -EEXIST;
	read_section_begin(); /* The first takes liburcu's lock; have that behind us. */
	read_section_end();
	gr_page_works(); /* Likewise, so that observers need not wait for it. */
	set_attached(worker, true);
	return 0;
}

EXPORT int grunning_worker_detach(void)
{
	struct worker *worker = gr_self.worker;

	if (!worker_is_attached(worker->state))
		return -EINVAL;
	if (worker->task)
		return -EBUSY;
	set_attached(worker, false);
	return 0;
}

EXPORT void grunning_worker_idle(bool idle)
{
	struct worker *worker = gr_self.worker;

	if (worker->state == (idle ? WORKER_SCHEDULER : WORKER_IDLE))
		gr_worker_move(worker, idle ? WORKER_IDLE : WORKER_SCHEDULER, NULL);
}
