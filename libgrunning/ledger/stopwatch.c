/* Stopwatches: a stack of laps on each green thread, from which exclusive time follows. */
#include "base/sized.h"
#include "libgrunning/ledger/self.h"
#include "libgrunning/ledger/task.h"

struct grunning_stopwatch {
	bool running;
	grunning_stopwatch *parent; /* in this lap */
	struct times started;
	struct times children; /* their laps within this one */
	struct grunning_stopwatch_times total;
};

static grunning_stopwatch **innermost(void)
{
	grunning_task *task = gr_self.worker->task;

	return task ? &task->stopwatch : &gr_self.stopwatch;
}

EXPORT int grunning_stopwatch_create(grunning_stopwatch **out)
{
	if (!out)
		return -EINVAL;
	*out = calloc(1, sizeof(**out));
	return *out ? 0 : -ENOMEM;
}

EXPORT void grunning_stopwatch_destroy(grunning_stopwatch *watch)
{
	if (watch && watch->running)
		misuse("a stopwatch was destroyed while it runs");
	free(watch);
}

EXPORT int grunning_stopwatch_start(grunning_stopwatch *watch)
{
	grunning_stopwatch **top = innermost();

	if (!watch)
		return -EINVAL;
	if (watch->running)
		return -EBUSY;
	watch->running = true;
	watch->parent = *top;
	watch->children = (struct times){ 0 };
	*top = watch;
	watch->started = gr_self_times();
	return 0;
}

EXPORT int grunning_stopwatch_stop(grunning_stopwatch *watch)
{
	grunning_stopwatch **top = innermost();

	if (!watch || *top != watch)
		return -EINVAL;

	/* Nothing is clamped: the clocks never go back, so a child's lap lies within this one. */
	struct times now = gr_self_times();
	struct times lap = { now.running - watch->started.running, now.cpu - watch->started.cpu };

	watch->total.laps++;
	watch->total.inclusive_ns += lap.running;
	watch->total.inclusive_cpu_ns += lap.cpu;
	watch->total.exclusive_ns += lap.running - watch->children.running;
	watch->total.exclusive_cpu_ns += lap.cpu - watch->children.cpu;
	if (watch->parent) {
		watch->parent->children.running += lap.running;
		watch->parent->children.cpu += lap.cpu;
	}
	watch->running = false;
	*top = watch->parent;
	return 0;
}

EXPORT int grunning_stopwatch_read(const grunning_stopwatch *watch,
				   struct grunning_stopwatch_times *out)
{
	return watch ? sized_write(out, &watch->total, sizeof(watch->total)) : -EINVAL;
}
