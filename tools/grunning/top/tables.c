/* The heading and the tables of `grunning top`. */
#include "tools/grunning/top/activity.h"

#include "base/text.h"
#include "tools/grunning/cli/format.h"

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
	const struct target_worker *sum = &activity->processors;
	int64_t whole = sum->running_ns + sum->syscall_ns + sum->scheduler_ns + sum->idle_ns;

	if (activity->ledger.processors)
		snprintf(text, size,
			 "Processors: %zu (%s running, %s scheduling, %s idle), with %zu workers",
			 activity->processor_count, format_percent(sum->running_ns, whole).text,
			 format_percent(sum->scheduler_ns, whole).text,
			 format_percent(sum->idle_ns, whole).text, activity->worker_count);
	else
		snprintf(text, size,
			 "Workers: %zu (%s running, %s in calls, %s scheduling, %s idle)",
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

static bool has_terms(const struct activity *activity)
{
	for (size_t i = 0; i < activity->path_count; i++) {
		const struct target_terms *terms =
			&activity->ledger.paths[activity->paths[i].rank.index].terms;

		if (terms->weight || terms->priority || terms->rate_ns || terms->limit_ns)
			return true;
	}
	return false;
}

/* A rate is a share of one core, like the CPU that it limits. */
static void add_terms(struct table *table, const struct target_terms *terms)
{
	char weight[48] = "-", budget[128];

	if (terms->weight || terms->priority)
		snprintf(weight, sizeof(weight), terms->priority ? "%u p%d" : "%u", terms->weight,
			 terms->priority);
	snprintf(budget, sizeof(budget), "%s%s%s",
		 terms->rate_ns ? format_percent(terms->rate_ns, SECOND).text : "",
		 terms->rate_ns && terms->limit_ns ? ", " : "",
		 terms->limit_ns ? format_time(terms->limit_ns).text : "");
	table_cells(table, weight, *budget ? budget : "-");
}

/* Version 1 knows only running time, and nothing of the accounts that have ended. */
void activity_accounts(const struct activity *activity, size_t first, size_t count,
		       struct table *table)
{
	bool in_detail = activity->ledger.has_ended_accounts, with_terms = has_terms(activity);

	table_headings(table, "   CPU");
	for (int part = PART_OS; in_detail && part < TIME_PARTS; part++)
		table_headings(table, part == PART_OS ? "    OS" : time_part_headings[part]);
	table_headings(table, in_detail ? "ENDED" : "RUNNING", "LIVE", "TOTAL CPU");
	if (with_terms)
		table_headings(table, "WEIGHT", "BUDGET");
	table_headings(table, "-ACCOUNT");
	for (size_t i = first; i < activity->path_count && i - first < count; i++) {
		const struct path_row *row = &activity->paths[i];
		const struct target_path *path = &activity->ledger.paths[row->rank.index];

		for (int part = 0; part < (in_detail ? TIME_PARTS : 1); part++)
			table_cells(table, share(activity, usage_part(&row->gain, part)).text);
		table_cells(table,
			    in_detail ? format_integer(row->ended).text
				      : share(activity, row->gain.running_ns).text,
			    format_integer(row->live).text, format_time(path->usage.cpu_ns).text);
		if (with_terms)
			add_terms(table, &path->terms);
		table_cells(table, *path->path ? path->path : "(all)");
	}
}

void activity_threads(const struct activity *activity, size_t first, size_t count,
		      struct table *table)
{
	table_headings(table, "   CPU", "RUNNING", "TOTAL CPU", "QUEUED", "ID", "-STATE       ",
		       "-THREAD", "-ACCOUNT");
	for (size_t i = first; i < activity->thread_count && i - first < count; i++) {
		const struct thread_row *row = &activity->threads[i];
		const struct target_task *task = &activity->ledger.tasks[row->rank.index];

		table_cells(table, share(activity, row->rank.cpu_ns).text,
			    share(activity, row->running_ns).text, format_time(task->cpu_ns).text,
			    share(activity, row->queued_ns).text,
			    format_integer((int64_t)task->id).text,
			    grunning_state_name(task->state), *task->name ? task->name : "-",
			    *task->account ? task->account : "-");
	}
}

void activity_stopwatches(const struct activity *activity, size_t first, size_t count,
			  struct table *table)
{
	table_headings(table, "   CPU", "INCLUSIVE", "LAPS", "CPU/LAP", "TOTAL CPU", "-STOPWATCH");
	for (size_t i = first; i < activity->stopwatch_count && i - first < count; i++) {
		const struct stopwatch_row *row = &activity->stopwatches[i];

		table_cells(table, share(activity, row->rank.cpu_ns).text,
			    share(activity, row->gain.inclusive_cpu_ns).text,
			    format_integer(row->gain.laps).text,
			    row->gain.laps ? format_time(row->rank.cpu_ns / row->gain.laps).text
					   : "-",
			    format_time(row->rank.total_cpu_ns).text,
			    intern_key(&activity->ledger.stopwatches, row->rank.index));
	}
}
