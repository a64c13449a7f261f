/* Stopwatches: a stack of laps on each green thread, from which exclusive time follows. */
#include "libgrunning/ledger/stopwatch.h"

#include "base/sized.h"

static struct stopwatch_name names[GRUNNING_STOPWATCH_NAMES_MAX];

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

/* The caller holds the lock. NULL if the table is full. */
static struct stopwatch_name *find_name(const char *text)
{
	for (struct stopwatch_name *name = names; name < names + ARRAY_SIZE(names); name++) {
		if (!name->text[0])
			memcpy(name->text, text, strlen(text));
		if (!strcmp(name->text, text))
			return name;
	}
	return NULL;
}

EXPORT int grunning_stopwatch_create_named(grunning_stopwatch **out, const char *name)
{
	if (!out || !name || !*name)
		return -EINVAL;
	if (strnlen(name, GRUNNING_STOPWATCH_NAME_MAX + 1) > GRUNNING_STOPWATCH_NAME_MAX)
		return -ENAMETOOLONG;
	busy_lock(&gr_accounts_lock);

	struct stopwatch_name *known = find_name(name);
	grunning_stopwatch *watch = known ? known->spare : NULL;

	if (watch)
		known->spare = watch->next_spare;
	busy_unlock(&gr_accounts_lock);
	if (!known)
		return -ENOSPC;
	if (!watch) {
		if (!(watch = calloc(1, sizeof(*watch))))
			return -ENOMEM;
		watch->name = known;
		busy_lock(&gr_accounts_lock);
		watch->next = gr_stopwatches;
		store_release(gr_stopwatches, watch);
		busy_unlock(&gr_accounts_lock);
	}
	watch->inherited = watch->total;
	*out = watch;
	return 0;
}

EXPORT void grunning_stopwatch_destroy(grunning_stopwatch *watch)
{
	if (watch && watch->running)
		misuse("a stopwatch was destroyed while it runs");
	if (!watch || !watch->name)
		return free(watch);
	busy_lock(&gr_accounts_lock);
	watch->next_spare = watch->name->spare;
	watch->name->spare = watch;
	busy_unlock(&gr_accounts_lock);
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
	if (!watch)
		return -EINVAL;

	struct grunning_stopwatch_times own = watch->total;

	own.laps -= watch->inherited.laps;
	own.inclusive_ns -= watch->inherited.inclusive_ns;
	own.exclusive_ns -= watch->inherited.exclusive_ns;
	own.inclusive_cpu_ns -= watch->inherited.inclusive_cpu_ns;
	own.exclusive_cpu_ns -= watch->inherited.exclusive_cpu_ns;
	return sized_write(out, &own, sizeof(own));
}
