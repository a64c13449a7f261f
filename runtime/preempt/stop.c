/* The signal handler's half of a scan: step 5 in scan/scan.c. */
#include "runtime/preempt/preempt.h"

#include "base/futex.h"
#include "libgrunning/seam.h"

static uint32_t releases;	 /* a futex: counts resumes and starts of the world */
static uint32_t stopped_workers; /* workers that stand still in the handler */

static bool is_wanted(const grt_thread *thread)
{
	return load_ordered(thread->suspends) ||
	       (load_ordered(rt_state.world_stopped) && load(rt_state.world_stopper) != thread);
}

/* We clear `stopped` and look again; a new scanner raises its word and then reads `stopped`. */
static void wait_for_resume(void *arg)
{
	struct rt_worker *worker = arg;

	add_fetch(stopped_workers, 1);
	do {
		store_ordered(worker->stopped, worker->thread);
		for (uint32_t seen; seen = load_ordered(releases), is_wanted(worker->thread);)
			futex_wait(&releases, seen, GRT_FOREVER);
		store_ordered(worker->stopped, NULL);
	} while (is_wanted(worker->thread));
	add_fetch(stopped_workers, -1);
}

void rt_stop_if_scanned(struct rt_worker *worker)
{
	grt_thread *self = worker->thread;

	if (!is_wanted(self))
		return;
	add_fetch(rt_state.counts.stops, 1);
	if (injected(FAULT_MISSED_SCAN))
		gr_seam_restart_slice(task_of(self));
	grunning_switch(NULL, GRUNNING_WAIT_SUSPENDED);
	grunning_worker_idle(true);
	rt_context_save(&self->sp, wait_for_resume, worker);
	grunning_switch(task_of(self), GRUNNING_RUNNABLE);
	if (self->announced)
		grunning_syscall_begin();
}

void rt_release_stopped(void)
{
	add_fetch(releases, 1);
	if (load_ordered(stopped_workers))
		futex_wake(&releases);
}
