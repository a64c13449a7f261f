/* The stall watch. It has its own kernel thread, since the callback may block or allocate. */
#include "runtime/scan/scan.h"

#include "base/futex.h"
#include "runtime/core/runtime.h"

#define LOOKS_PER_THRESHOLD 8

static pthread_t pthread;
static uint32_t stop_requested; /* a futex */

/* A stall is timed from our first look at the slice, and by the thread's own running time. */
static void look_at(struct rt_worker *worker)
{
	struct stall_watch *stall = &worker->stall;
	uint32_t slices = load_acquire(worker->slices);
	grt_thread *thread = load(worker->thread);
	struct grunning_snapshot snapshot = { .size = sizeof(snapshot) };

	if (!is_thread(thread) || grunning_task_snapshot(task_of(thread), &snapshot))
		return;

	int64_t running = snapshot.state_ns[GRUNNING_RUNNING];

	if (stall->slices != slices || stall->thread_id != snapshot.id) {
		*stall = (struct stall_watch){ .slices = slices,
					       .thread_id = snapshot.id,
					       .running = running };
	} else if (!stall->reported && running - stall->running >= rt_state.opts.stall_ns &&
		   load(worker->slices) == slices) {
		stall->reported = true;
		rt_state.opts.on_stall(&snapshot, running - stall->running,
				       rt_state.opts.stall_arg);
	}
}

static void *watch_main(UNUSED void *arg)
{
	int64_t period = max64(rt_state.opts.stall_ns / LOOKS_PER_THRESHOLD, 200 * MICROSECOND);

	pthread_setname_np(pthread_self(), "grt-stalls");
	while (!load_acquire(stop_requested)) {
		for_each_worker(worker)
			look_at(worker);
		futex_wait(&stop_requested, 0, period);
	}
	return NULL;
}

int rt_stall_watch_start(void)
{
	stop_requested = 0;
	return rt_state.opts.on_stall ? -pthread_create(&pthread, NULL, watch_main, NULL) : 0;
}

void rt_stall_watch_stop(void)
{
	if (!rt_state.opts.on_stall)
		return;
	store_release(stop_requested, 1);
	futex_wake(&stop_requested);
	pthread_join(pthread, NULL);
}
