/* Differences between two readings of the ledger. */
#include "tools/grunning/top/activity.h"

#include "base/text.h"

/* A reading can miss a slice that was closing, so a later one may be the lower. */
static int64_t gain(int64_t before, int64_t after)
{
	return grunning_elapsed(before, after);
}

static int64_t queued(const struct target_task *task)
{
	return task->state_ns[GRUNNING_RUNNABLE] + task->state_ns[GRUNNING_PREEMPTED];
}

static void list_paths(struct activity *activity, const struct target_ledger *before)
{
	const struct target_ledger *ledger = &activity->ledger;
	size_t *row_of =
		must_array(ledger->path_count, size_t); /* or of its nearest shown ancestor */

	free(activity->paths);
	activity->paths = must_array(ledger->path_count, struct path_row);
	activity->path_count = 0;
	for (size_t i = 0; i < ledger->path_count; i++) {
		const struct target_path *path = &ledger->paths[i];

		if (!path_is_within(path->path, activity->account))
			continue;

		struct path_usage usage = target_path_gain(path, before);
		bool is_shown = !activity->depth || path_depth(path->path) <= activity->depth;
		struct path_row *row =
			&activity->paths[row_of[i] = is_shown ? activity->path_count++
							      : row_of[path->parent]];

		if (is_shown)
			*row = (struct path_row){
				{ usage.cpu_ns, path->usage.cpu_ns, i }, usage, 0, 0
			};
		row->live += (int64_t)path->live;
		row->ended += usage.executions;
	}
	free(row_of);
}

/* Both lists are in order of id. A thread that is not in the earlier one began from zero. */
static void list_threads(struct activity *activity, const struct target_ledger *before)
{
	static const struct target_task unborn;
	const struct target_ledger *ledger = &activity->ledger;

	free(activity->threads);
	activity->threads = must_array(ledger->task_count, struct thread_row);
	activity->thread_count = 0;
	for (size_t i = 0, at = 0; i < ledger->task_count; i++) {
		const struct target_task *now = &ledger->tasks[i];

		while (at < before->task_count && before->tasks[at].id < now->id)
			at++;

		const struct target_task *then =
			at < before->task_count && before->tasks[at].id == now->id
				? &before->tasks[at]
				: &unborn;

		if (path_is_within(now->account, activity->account))
			activity->threads[activity->thread_count++] = (struct thread_row){
				.rank = { gain(then->cpu_ns, now->cpu_ns), now->cpu_ns, i },
				.running_ns = gain(then->state_ns[GRUNNING_RUNNING],
						   now->state_ns[GRUNNING_RUNNING]),
				.queued_ns = gain(queued(then), queued(now)),
				.switches = gain((int64_t)then->switches, (int64_t)now->switches),
			};
	}
}

static void list_stopwatches(struct activity *activity, const struct target_ledger *before)
{
	static const struct target_stopwatch unborn;
	const struct intern *names = &activity->ledger.stopwatches;

	free(activity->stopwatches);
	activity->stopwatches = must_array(names->count, struct stopwatch_row);
	activity->stopwatch_count = names->count;
	for (uint32_t i = 0; i < names->count; i++) {
		const char *name = intern_key(names, i);
		int index = intern_find(&before->stopwatches, name, strlen(name));
		const struct target_stopwatch *now = intern_value(names, i);
		const struct target_stopwatch *then =
			index < 0 ? &unborn : intern_value(&before->stopwatches, index);
		struct stopwatch_row *row = &activity->stopwatches[i];

		row->gain = (struct target_stopwatch){
			.laps = gain(then->laps, now->laps),
			.inclusive_ns = gain(then->inclusive_ns, now->inclusive_ns),
			.exclusive_ns = gain(then->exclusive_ns, now->exclusive_ns),
			.inclusive_cpu_ns = gain(then->inclusive_cpu_ns, now->inclusive_cpu_ns),
			.exclusive_cpu_ns = gain(then->exclusive_cpu_ns, now->exclusive_cpu_ns),
		};
		row->rank =
			(struct row_rank){ row->gain.exclusive_cpu_ns, now->exclusive_cpu_ns, i };
	}
}

static void add_gain(int64_t *sum, int64_t before, int64_t after)
{
	*sum = min64(*sum + gain(before, after), INT64_MAX / 32);
}

static void sum_workers(struct activity *activity, const struct target_ledger *before)
{
	const struct target_ledger *after = &activity->ledger;
	struct target_worker *sum = &activity->workers;

	*sum = (struct target_worker){ 0 };
	activity->worker_count = 0;
	for (size_t i = 0; i < after->worker_count; i++) {
		const struct target_worker *now = &after->workers[i];
		struct target_worker then = { 0 };

		if (!worker_is_attached(now->state))
			continue;
		for (size_t j = 0; j < before->worker_count && !then.tid; j++)
			if (before->workers[j].tid == now->tid)
				then = before->workers[j];
		add_gain(&sum->running_ns, then.running_ns, now->running_ns);
		add_gain(&sum->syscall_ns, then.syscall_ns, now->syscall_ns);
		add_gain(&sum->scheduler_ns, then.scheduler_ns, now->scheduler_ns);
		add_gain(&sum->idle_ns, then.idle_ns, now->idle_ns);
		activity->worker_count++;
	}
	activity->scheduler_cpu_ns = gain(before->scheduler_cpu_ns, after->scheduler_cpu_ns);
}

/*
 * A worker that is idle or in a blocking call holds no processor, so processors are idle for
 * whatever time no worker ran or scheduled. A worker with no processor, such as the monitor, can
 * schedule a little too.
 */
static void sum_processors(struct activity *activity)
{
	const struct target_worker *workers = &activity->workers;
	int64_t whole = (int64_t)activity->ledger.processors * activity->interval_ns;
	struct target_worker *sum = &activity->processors;

	activity->processor_count = activity->ledger.processors ?: activity->worker_count;
	*sum = *workers;
	if (!activity->ledger.processors)
		return;
	*sum = (struct target_worker){ .running_ns = min64(workers->running_ns, whole) };
	sum->scheduler_ns = min64(workers->scheduler_ns, whole - sum->running_ns);
	sum->idle_ns = whole - sum->running_ns - sum->scheduler_ns;
}

static int busier_first(const void *left, const void *right, void *by_total)
{
	const struct row_rank *a = left, *b = right;

	if (a->cpu_ns != b->cpu_ns && !*(const bool *)by_total)
		return a->cpu_ns < b->cpu_ns ? 1 : -1;
	if (a->total_cpu_ns != b->total_cpu_ns)
		return a->total_cpu_ns < b->total_cpu_ns ? 1 : -1;
	return a->index < b->index ? -1 : 1;
}

/* The first path stays first: it is the sum of the rest, though each was read at its own instant.
 */
void activity_sort(struct activity *activity)
{
	bool *by_total = &activity->by_total;

	if (activity->path_count)
		qsort_r(activity->paths + 1, activity->path_count - 1, sizeof(*activity->paths),
			busier_first, by_total);
	qsort_r(activity->threads, activity->thread_count, sizeof(*activity->threads), busier_first,
		by_total);
	qsort_r(activity->stopwatches, activity->stopwatch_count, sizeof(*activity->stopwatches),
		busier_first, by_total);
}

int activity_update(struct activity *activity, struct problem *why)
{
	struct target_ledger before = activity->ledger, after;
	int error = target_read_ledger(activity->target, TARGET_TASKS, &after, why);

	if (error) {
		target_ledger_free(&after);
		return error;
	}
	target_ledger_follow(&after, &before);
	activity->ledger = after;
	activity->interval_ns = before.taken_ns ? after.taken_ns - before.taken_ns : 0;
	list_paths(activity, &before);
	list_threads(activity, &before);
	list_stopwatches(activity, &before);
	sum_workers(activity, &before);
	sum_processors(activity);
	activity_sort(activity);
	target_ledger_free(&before);
	return 0;
}
