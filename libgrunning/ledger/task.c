/* Creating, naming, listing and destroying tasks. */
#include "libgrunning/ledger/task.h"
#include "libgrunning/ledger/attach.h"
#include "libgrunning/ledger/birth.h"
#include "libgrunning/ledger/init.h"

#include "base/sized.h"

/* Blocks double, so that ids are short in a small program, and a busy one seldom shares the count.
 */
#define ID_BLOCK_MIN 64
#define ID_BLOCK_MAX 65536

static uint64_t ids_reserved = ID_BLOCK_MIN; /* The first block holds 0, and is not used. */

static uint64_t take_id(struct worker *worker)
{
	if (unlikely(!worker))
		return add_fetch(ids_reserved, ID_BLOCK_MIN) - ID_BLOCK_MIN;
	if (unlikely(worker->next_task_id == worker->task_ids_end)) {
		worker->task_id_block = min64(
			max64(2 * (int64_t)worker->task_id_block, ID_BLOCK_MIN), ID_BLOCK_MAX);
		worker->task_ids_end = add_fetch(ids_reserved, worker->task_id_block);
		worker->next_task_id = worker->task_ids_end - worker->task_id_block;
	}
	return worker->next_task_id++;
}

/* The caller's worker, if it is attached and so has caches. */
static struct worker *attached_worker(void)
{
	struct worker *worker = gr_self.worker;

	return likely(worker_is_attached(worker->state)) ? worker : NULL;
}

static grunning_task *allocate(struct worker *worker)
{
	void *task;

	if (unlikely(!worker))
		return gr_pool_take(&gr_tasks, &task, 1) ? task : NULL;
	if (unlikely(!worker->cached_tasks))
		worker->cached_tasks = gr_pool_take(&gr_tasks, worker->task_cache, TASK_CACHE / 2);
	return likely(worker->cached_tasks) ? worker->task_cache[--worker->cached_tasks] : NULL;
}

static void deallocate(struct worker *worker, void *task)
{
	if (unlikely(!worker)) {
		gr_pool_give(&gr_tasks, &task, 1);
		return;
	}
	if (unlikely(worker->cached_tasks == TASK_CACHE)) {
		worker->cached_tasks = TASK_CACHE / 2;
		gr_pool_give(&gr_tasks, worker->task_cache + TASK_CACHE / 2, TASK_CACHE / 2);
	}
	worker->task_cache[worker->cached_tasks++] = task;
}

static bool name_fits(const char *name)
{
	return strnlen(name, GRUNNING_TASK_NAME_MAX + 1) <= GRUNNING_TASK_NAME_MAX;
}

static void write_name(grunning_task *task, const char *name)
{
	uint64_t words[NAME_WORDS] = { 0 };

	memcpy(words, name, strlen(name));
	seq_write_begin(&task->name_seq);
	for (int i = 0; i < NAME_WORDS; i++)
		store(task->name_words[i], words[i]);
	seq_write_end(&task->name_seq);
}

EXPORT int grunning_task_create(grunning_task **out, const struct grunning_task_opts *opts)
{
	struct worker *worker = attached_worker();
	struct grunning_task_opts options = { 0 };
	int error = opts ? sized_read(&options, sizeof(options), opts) : 0;

	if (unlikely(!worker) && !error)
		error = gr_init();
	if (error || !out)
		return error ? error : -EINVAL;
	if (options.name && !name_fits(options.name))
		return -ENAMETOOLONG;

	grunning_task *task = allocate(worker);
	grunning_account *account = options.account ? options.account : current_account();

	if (!task)
		return -ENOMEM;
	account_get(account);
	task_reset(task, worker, account, worker ? cell_to_keep(worker->cell, account) : NULL,
		   worker ? clock_not_before(worker->cpu.last) : clock_now());
	store(task->flags, NULL);
	if (options.name)
		write_name(task, options.name);
	task_publish(task, take_id(worker));
	tell_tracer(TRACE_BORN, task, 0);
	*out = task;
	return 0;
}

EXPORT int grunning_task_adopt(grunning_task **out, const struct grunning_task_opts *opts)
{
	int error = attached_worker() ? grunning_task_create(out, opts) : -EINVAL;

	if (!error)
		grunning_switch(*out, GRUNNING_WAIT_OTHER);
	return error;
}

EXPORT void grunning_task_exit(grunning_task *task)
{
	struct worker *worker = gr_self.worker;

	if (task == worker->task)
		grunning_switch(NULL, GRUNNING_DEAD);
	else if (state_is_on_cpu(task->ledger.state))
		misuse("a task was ended while it runs on another kernel thread");
	else if (task->ledger.state != GRUNNING_DEAD)
		gr_task_end(task, worker == &gr_no_worker ? gr_worker_adopt(true) : worker);
}

EXPORT void grunning_task_destroy(grunning_task *task)
{
	if (!task)
		return;
	if (!task->id)
		misuse("a task was destroyed twice");
	if (task->ledger.state != GRUNNING_DEAD)
		grunning_task_exit(task);
	if (unlikely(load(task->holds_groups)) && load_acquire(gr_control))
		gr_control->task_is_freed(task);
	task_withdraw(task, gr_root);
	if (task->home != gr_root)
		gr_account_put(task->home);
	deallocate(attached_worker(), task);
}

EXPORT int grunning_task_set_name(grunning_task *task, const char *name)
{
	if (!task || !name)
		return -EINVAL;
	if (!name_fits(name))
		return -ENAMETOOLONG;
	write_name(task, name);
	tell_tracer(TRACE_NAMED, task, 0);
	return 0;
}

EXPORT const char *grunning_task_name(const grunning_task *task)
{
	return task->name;
}

EXPORT grunning_account *grunning_task_account(const grunning_task *task)
{
	return task->account == gr_root ? NULL : task->account;
}

EXPORT void grunning_task_set_stack(grunning_task *task, void *low, void *high,
				    void *const *saved_sp, const void *pc)
{
	task_set_stack(task, low, high, saved_sp, pc);
}

EXPORT void *grunning_task_data(grunning_task *task)
{
	return task->data;
}

EXPORT grunning_task *grunning_task_self(void)
{
	return gr_self.worker->task;
}

EXPORT int grunning_task_foreach(int (*visit)(grunning_task *task, void *arg), void *arg)
{
	for (struct slab *slab = load_acquire(gr_tasks.slabs); slab; slab = slab->next) {
		for (size_t i = 0; i < load(slab->carved); i++) {
			grunning_task *task = slab_object(&gr_tasks, slab, i);
			int result = load_acquire(task->id) ? visit(task, arg) : 0;

			if (result)
				return result;
		}
	}
	return 0;
}
