/* Calls that a thread makes about itself: its name, pinning and blocking calls. */
#include "runtime/core/switch.h"
#include "runtime/core/wake.h"

#define NESTING_MAX 10000

EXPORT grt_thread *grt_self(void)
{
	return this_thread();
}

EXPORT int grt_set_name(const char *name)
{
	struct rt_worker *worker = runtime_enter();
	int result = worker ? grunning_task_set_name(task_of(worker->thread), name) : -EPERM;

	runtime_leave();
	return result;
}

EXPORT grunning_task *grt_thread_task(const grt_thread *thread)
{
	if (!is_thread(thread))
		misuse("a thread's handle was used after grt_join() or grt_detach()");
	return task_of(thread);
}

EXPORT int64_t grt_thread_time(const grt_thread *thread)
{
	return grunning_task_time(grt_thread_task(thread));
}

static int begin_section(bool noswitch)
{
	grt_thread *self = this_thread();

	if (!self)
		return -EPERM;
	if (self->pins >= NESTING_MAX)
		return -E2BIG;
	self->pins++;
	self->noswitch += noswitch;
	return 0;
}

static int end_section(bool noswitch)
{
	grt_thread *self = this_thread();

	if (!self)
		return -EPERM;
	if (noswitch ? !self->noswitch : self->pins == self->noswitch + self->announced)
		return -EINVAL;
	self->pins--;
	self->noswitch -= noswitch;
	return 0;
}

EXPORT int grt_pin(void)
{
	return begin_section(false);
}

EXPORT int grt_unpin(void)
{
	return end_section(false);
}

EXPORT int grt_noswitch_begin(void)
{
	return begin_section(true);
}

EXPORT int grt_noswitch_end(void)
{
	return end_section(true);
}

/*
 * Each end of an announced call ends a slice, so that the monitor can tell one call from the next.
 * It then leaves the timers to us. In a no-switch section it must see one slice, and preempt us.
 */
static void mark_call(struct rt_worker *worker, const grt_thread *self)
{
	struct processor *proc = worker->proc;

	if (self->noswitch)
		return;
	if ((worker->slices + 1) % PERIODIC_SLICES && (!load(proc->next) || load(proc->length))) {
		bump(worker->slices, 1);
		return;
	}
	lock_for_switch(worker);
	queue_expose_next(proc);
	if (queue_length(proc))
		unlock_and_notify(proc);
	else
		processor_unlock(proc);
}

/*
 * The worker keeps its processor, since most calls are short. If the monitor finds it still in the
 * call and takes the processor, it raises the flag too, and the end of the call is a checkpoint.
 */
EXPORT void grt_blocking_begin(void)
{
	struct rt_worker *worker = runtime_enter();

	if (!worker)
		return;

	grt_thread *self = worker->thread;

	if (self->announced)
		misuse("grt_blocking_begin() does not nest");
	self->pins++;
	mark_call(worker, self);
	store(self->announced, true);
	grunning_syscall_begin();
	runtime_leave();
}

EXPORT void grt_blocking_end(void)
{
	struct rt_worker *worker = runtime_enter();

	if (!worker)
		return;

	grt_thread *self = worker->thread;

	if (!self->announced)
		misuse("grt_blocking_end() without grt_blocking_begin()");
	grunning_syscall_end();
	store(self->announced, false);
	mark_call(worker, self);
	self->pins--;
	runtime_leave();
	if (load(worker->preempt))
		rt_checkpoint_slowly();
}
