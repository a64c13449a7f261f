/* The JSON of `grunning top`. It is written as it is made, since there may be a million threads. */
#include "tools/grunning/top/activity.h"

#include "base/time.h"

void emit_task(struct emitter *out, const struct target_task *task)
{
	emit_integer(out, "id", task->id);
	emit_text(out, "name", task->name);
	emit_text(out, "account", task->account);
	emit_text(out, "state", grunning_state_name(task->state));
	if (task->tid)
		emit_integer(out, "tid", task->tid);
	else
		emit_text(out, "tid", NULL);
	emit_integer(out, "since_ns", task->since_ns);
	emit_integer(out, "cpu_ns", task->cpu_ns);
	emit_integer(out, "lifetime_ns", task->lifetime_ns);
	emit_open(out, "state_ns", '{');
	for (int state = 0; state < GRUNNING_STATES; state++)
		if (task->state_ns[state] && grunning_state_name(state))
			emit_integer(out, grunning_state_name(state), task->state_ns[state]);
	emit_close(out, '}');
	emit_integer(out, "switches", task->switches);
	emit_integer(out, "preemptions", task->preemptions);
}

static void emit_thread(struct emitter *out, const struct activity *activity,
			const struct thread_row *row)
{
	emit_open(out, NULL, '{');
	emit_task(out, &activity->ledger.tasks[row->rank.index]);
	emit_open(out, "interval", '{');
	emit_integer(out, "cpu_ns", row->rank.cpu_ns);
	emit_integer(out, "running_ns", row->running_ns);
	emit_integer(out, "queued_ns", row->queued_ns);
	emit_integer(out, "switches", row->switches);
	emit_close(out, '}');
	emit_close(out, '}');
}

static json_t *path_json(const struct activity *activity, const struct path_row *row)
{
	const struct target_path *path = &activity->ledger.paths[row->rank.index];
	bool in_detail = activity->ledger.has_ended_accounts;
	json_t *object = usage_json(&path->usage, in_detail);

	json_put(object, "path", json_text(path->path));
	json_put(object, "id",
		 path->live ? json_integer((json_int_t)path->account_id) : json_null());
	json_put(object, "live", json_integer((json_int_t)path->live));
	json_put(object, "weight", json_integer(path->terms.weight));
	json_put(object, "priority", json_integer(path->terms.priority));
	json_put(object, "rate_ns", json_integer(path->terms.rate_ns));
	json_put(object, "limit_ns", json_integer(path->terms.limit_ns));
	json_put(object, "interval", usage_json(&row->gain, in_detail));
	return object;
}

static void emit_laps(struct emitter *out, const struct target_stopwatch *times)
{
	emit_integer(out, "laps", times->laps);
	emit_integer(out, "inclusive_ns", times->inclusive_ns);
	emit_integer(out, "exclusive_ns", times->exclusive_ns);
	emit_integer(out, "inclusive_cpu_ns", times->inclusive_cpu_ns);
	emit_integer(out, "exclusive_cpu_ns", times->exclusive_cpu_ns);
}

static void emit_stopwatch(struct emitter *out, const struct intern *names,
			   const struct stopwatch_row *row)
{
	emit_open(out, NULL, '{');
	emit_text(out, "name", intern_key(names, row->rank.index));
	emit_laps(out, intern_value(names, row->rank.index));
	emit_open(out, "interval", '{');
	emit_laps(out, &row->gain);
	emit_close(out, '}');
	emit_close(out, '}');
}

static void emit_times(struct emitter *out, size_t count, const struct target_worker *sum)
{
	emit_integer(out, "count", count);
	emit_integer(out, "running_ns", sum->running_ns);
	emit_integer(out, "syscall_ns", sum->syscall_ns);
	emit_integer(out, "scheduler_ns", sum->scheduler_ns);
	emit_integer(out, "idle_ns", sum->idle_ns);
}

void activity_print_json(const struct activity *activity, size_t limit)
{
	struct emitter out = { .stream = stdout };

	emit_open(&out, NULL, '{');
	emit_integer(&out, "pid", target_pid(activity->target));
	emit_text(&out, "command", target_command(activity->target));
	emit_integer(&out, "time_ns", read_clock(CLOCK_REALTIME));
	emit_integer(&out, "interval_ns", activity->interval_ns);
	emit_open(&out, "processors", '{');
	emit_times(&out, activity->processor_count, &activity->processors);
	emit_close(&out, '}');
	emit_open(&out, "workers", '{');
	emit_times(&out, activity->worker_count, &activity->workers);
	emit_integer(&out, "scheduler_cpu_ns", activity->scheduler_cpu_ns);
	emit_close(&out, '}');
	emit_open(&out, "accounts", '[');
	for (size_t i = 0; i < activity->path_count && i < limit; i++)
		emit_json(&out, NULL, path_json(activity, &activity->paths[i]));
	emit_close(&out, ']');
	emit_open(&out, "stopwatches", '[');
	for (size_t i = 0; i < activity->stopwatch_count && i < limit; i++)
		emit_stopwatch(&out, &activity->ledger.stopwatches, &activity->stopwatches[i]);
	emit_close(&out, ']');
	emit_open(&out, "threads", '[');
	for (size_t i = 0; i < activity->thread_count && i < limit; i++)
		emit_thread(&out, activity, &activity->threads[i]);
	emit_close(&out, ']');
	emit_end(&out);
}
