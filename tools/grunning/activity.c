/* Differences between two readings of the ledger. */
#include "tools/grunning/activity.h"

#include "base/text.h"
#include "tools/grunning/cli/format.h"
#include "tools/grunning/cli/terminal.h"

#include <grunning/debug.h>

/* A reading can miss a slice that was closing, so a later one may be the lower. */
static int64_t gain(int64_t before, int64_t after)
{
	return grunning_elapsed(before, after);
}

static int64_t queued(const struct target_task *task)
{
	return task->state_ns[GRUNNING_RUNNABLE] + task->state_ns[GRUNNING_PREEMPTED];
}

/* Whatever was not in the earlier ledger began in the interval, from zero. */
static struct interval_usage account_usage(const struct target_ledger *before,
					   const struct target_account *now)
{
	static const struct target_account unborn;
	const struct target_account *then = target_find_account(before, now->id);

	then = then ? then : &unborn;
	return (struct interval_usage){
		.cpu_ns = gain(then->cpu_ns, now->cpu_ns),
		.running_ns = gain(then->running_ns, now->running_ns),
		.total_cpu_ns = now->cpu_ns,
	};
}

static struct interval_usage thread_usage(const struct target_ledger *before,
					  const struct target_task *now)
{
	static const struct target_task unborn;
	const struct target_task *then = target_find_task(before, now->id);

	then = then ? then : &unborn;
	return (struct interval_usage){
		.cpu_ns = gain(then->cpu_ns, now->cpu_ns),
		.running_ns =
			gain(then->state_ns[GRUNNING_RUNNING], now->state_ns[GRUNNING_RUNNING]),
		.queued_ns = gain(queued(then), queued(now)),
		.switches = gain((int64_t)then->switches, (int64_t)now->switches),
		.total_cpu_ns = now->cpu_ns,
	};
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

static int busier_first(const void *left, const void *right, void *by_total)
{
	const struct interval_usage *a = left, *b = right;

	if (a->cpu_ns != b->cpu_ns && !*(const bool *)by_total)
		return a->cpu_ns < b->cpu_ns ? 1 : -1;
	if (a->total_cpu_ns != b->total_cpu_ns)
		return a->total_cpu_ns < b->total_cpu_ns ? 1 : -1;
	return a->index < b->index ? -1 : 1;
}

/* The root stays first: it is the sum of the rest, although each was read at its own instant. */
void activity_sort(struct activity *activity)
{
	qsort_r(activity->accounts + 1, activity->ledger.account_count - 1,
		sizeof(struct interval_usage), busier_first, &activity->by_total);
	qsort_r(activity->threads, activity->ledger.task_count, sizeof(struct interval_usage),
		busier_first, &activity->by_total);
}

int activity_update(struct activity *activity, struct problem *why)
{
	struct target_ledger before = activity->ledger, after;
	int error = target_read_ledger(activity->target, TARGET_TASKS, &after, why);

	if (error) {
		target_ledger_free(&after);
		return error;
	}
	free(activity->accounts);
	free(activity->threads);
	activity->ledger = after;
	activity->interval_ns = before.taken_ns ? after.taken_ns - before.taken_ns : 0;
	activity->accounts = must(calloc(after.account_count, sizeof(struct interval_usage)));
	activity->threads = must(calloc(after.task_count + 1, sizeof(struct interval_usage)));
	for (size_t i = 0; i < after.account_count; i++) {
		activity->accounts[i] = account_usage(&before, &after.accounts[i]);
		activity->accounts[i].index = i;
	}
	for (size_t i = 0; i < after.task_count; i++) {
		activity->threads[i] = thread_usage(&before, &after.tasks[i]);
		activity->threads[i].index = i;
	}
	sum_workers(activity, &before);
	activity_sort(activity);
	target_ledger_free(&before);
	return 0;
}

static void summarize_threads(const struct target_ledger *ledger, char *text, size_t size)
{
	size_t in[GRUNNING_STATES] = { 0 };

	for (size_t i = 0; i < ledger->task_count; i++)
		in[min64(ledger->tasks[i].state, GRUNNING_WAIT_OTHER)]++;
	snprintf(text, size,
		 "Threads: %zu (%zu running, %zu queued, %zu waiting, %zu in a call, %zu dead)",
		 ledger->task_count, in[GRUNNING_RUNNING],
		 in[GRUNNING_RUNNABLE] + in[GRUNNING_PREEMPTED], in[GRUNNING_WAIT_OTHER],
		 in[GRUNNING_SYSCALL], in[GRUNNING_DEAD]);
}

static void summarize_workers(const struct activity *activity, char *text, size_t size)
{
	const struct target_worker *sum = &activity->workers;
	int64_t whole = sum->running_ns + sum->syscall_ns + sum->scheduler_ns + sum->idle_ns;

	snprintf(text, size, "Workers: %zu (%s running, %s in calls, %s scheduling, %s idle)",
		 activity->worker_count, format_percent(sum->running_ns, whole).text,
		 format_percent(sum->syscall_ns, whole).text,
		 format_percent(sum->scheduler_ns, whole).text,
		 format_percent(sum->idle_ns, whole).text);
}

void activity_summary(const struct activity *activity, int number, struct buffer *line)
{
	char text[256];

	if (number == 0)
		snprintf(text, sizeof(text), "Process: %d  %s", target_pid(activity->target),
			 target_command(activity->target));
	else if (number == 1)
		summarize_threads(&activity->ledger, text, sizeof(text));
	else
		summarize_workers(activity, text, sizeof(text));
	line->size = 0;
	text_escape(line, text, strlen(text), TEXT_CONTROLS);
}

static struct words share(const struct activity *activity, int64_t nanos)
{
	return format_percent(nanos, activity->interval_ns);
}

void activity_accounts(const struct activity *activity, size_t first, size_t count,
		       struct table *table)
{
	table_headings(table, "   CPU", "RUNNING", "TOTAL CPU", "-ACCOUNT");
	for (size_t i = first; i < activity->ledger.account_count && i - first < count; i++) {
		const struct interval_usage *usage = &activity->accounts[i];
		const struct target_account *account = &activity->ledger.accounts[usage->index];

		table_cells(table, share(activity, usage->cpu_ns).text,
			    share(activity, usage->running_ns).text,
			    format_time(account->cpu_ns).text,
			    account->id ? account->path : "(all)");
	}
}

void activity_threads(const struct activity *activity, size_t first, size_t count,
		      struct table *table)
{
	table_headings(table, "   CPU", "RUNNING", "TOTAL CPU", "QUEUED", "ID", "-STATE       ",
		       "-THREAD", "-ACCOUNT");
	for (size_t i = first; i < activity->ledger.task_count && i - first < count; i++) {
		const struct interval_usage *usage = &activity->threads[i];
		const struct target_task *task = &activity->ledger.tasks[usage->index];

		table_cells(table, share(activity, usage->cpu_ns).text,
			    share(activity, usage->running_ns).text, format_time(task->cpu_ns).text,
			    share(activity, usage->queued_ns).text,
			    format_integer((int64_t)task->id).text,
			    grunning_state_name(task->state), *task->name ? task->name : "-",
			    *task->account ? task->account : "-");
	}
}

json_t *task_json(const struct target_task *task)
{
	json_t *object = json_object(), *states = json_object();

	for (int state = 0; state < GRUNNING_STATES; state++)
		if (task->state_ns[state] && grunning_state_name(state))
			json_put(states, grunning_state_name(state),
				 json_integer(task->state_ns[state]));
	json_put(object, "id", json_integer((json_int_t)task->id));
	json_put(object, "name", json_text(task->name));
	json_put(object, "account", json_text(task->account));
	json_put(object, "state", json_text(grunning_state_name(task->state)));
	json_put(object, "tid", task->tid ? json_integer(task->tid) : json_null());
	json_put(object, "since_ns", json_integer(task->since_ns));
	json_put(object, "cpu_ns", json_integer(task->cpu_ns));
	json_put(object, "lifetime_ns", json_integer(task->lifetime_ns));
	json_put(object, "state_ns", states);
	json_put(object, "switches", json_integer((json_int_t)task->switches));
	json_put(object, "preemptions", json_integer((json_int_t)task->preemptions));
	return object;
}
