/* `grunning top`: who is using a process's CPU now. */
#include "tools/grunning/activity.h"

#include "base/time.h"
#include "tools/grunning/cli/options.h"
#include "tools/grunning/cli/terminal.h"
#include "tools/grunning/commands.h"

#include <unistd.h>

static const char help[] =
	"Usage: grunning top -p PID [OPTION]...\n"
	"Watch the exact CPU time of a process's accounts and green threads. The process is not\n"
	"stopped. Only its own user and root can do this.\n"
	"\n"
	"  -p, --pid PID            the process\n"
	"  -i, --interval DURATION  between two readings (default 1s)\n"
	"      --once               print one interval and exit; implied without a terminal\n"
	"      --json               print one JSON object for each interval\n"
	"  -n, --limit ROWS         print at most this many accounts, and threads\n"
	"\n"
	"Keys: q quits, Tab changes the view, s the order, p pauses, and the arrows scroll.\n"
	"\n"
	"Examples:\n"
	"  grunning top -p 4242\n"
	"  grunning top -p 4242 --once -n 10\n"
	"  grunning top -p 4242 --json -i 10s >> usage.jsonl\n";

struct top_options {
	int64_t pid, interval_ns, limit;
	bool once, json;
};

static void print_tables(const struct activity *activity, size_t limit)
{
	struct table accounts = { 0 }, threads = { 0 };
	struct buffer line = { 0 };

	for (int i = 0; i < SUMMARY_LINES; i++) {
		activity_summary(activity, i, &line);
		puts(cli_string(&line));
	}
	buffer_free(&line);
	activity_accounts(activity, 0, limit, &accounts);
	activity_threads(activity, 0, limit, &threads);
	putchar('\n');
	table_print(&accounts, stdout);
	putchar('\n');
	table_print(&threads, stdout);
}

static json_t *account_json(const struct target_account *account,
			    const struct interval_usage *usage)
{
	json_t *object = json_object();

	json_put(object, "id", json_integer((json_int_t)account->id));
	json_put(object, "path", json_text(account->path));
	json_put(object, "cpu_ns", json_integer(account->cpu_ns));
	json_put(object, "running_ns", json_integer(account->running_ns));
	json_put(object, "interval",
		 json_pack("{sI sI}", "cpu_ns", (json_int_t)usage->cpu_ns, "running_ns",
			   (json_int_t)usage->running_ns));
	return object;
}

static json_t *thread_json(const struct target_task *task, const struct interval_usage *usage)
{
	json_t *object = task_json(task);

	json_put(object, "interval",
		 json_pack("{sI sI sI sI}", "cpu_ns", (json_int_t)usage->cpu_ns, "running_ns",
			   (json_int_t)usage->running_ns, "queued_ns", (json_int_t)usage->queued_ns,
			   "switches", (json_int_t)usage->switches));
	return object;
}

static void print_json(const struct activity *activity, size_t limit)
{
	const struct target_ledger *ledger = &activity->ledger;
	json_t *top = json_object(), *workers = json_object();
	json_t *accounts = json_array(), *threads = json_array();

	json_put(workers, "count", json_integer((json_int_t)activity->worker_count));
	json_put(workers, "running_ns", json_integer(activity->workers.running_ns));
	json_put(workers, "syscall_ns", json_integer(activity->workers.syscall_ns));
	json_put(workers, "scheduler_ns", json_integer(activity->workers.scheduler_ns));
	json_put(workers, "idle_ns", json_integer(activity->workers.idle_ns));
	json_put(workers, "scheduler_cpu_ns", json_integer(activity->scheduler_cpu_ns));
	for (size_t i = 0; i < ledger->account_count && i < limit; i++)
		json_push(accounts, account_json(&ledger->accounts[activity->accounts[i].index],
						 &activity->accounts[i]));
	for (size_t i = 0; i < ledger->task_count && i < limit; i++)
		json_push(threads, thread_json(&ledger->tasks[activity->threads[i].index],
					       &activity->threads[i]));
	json_put(top, "pid", json_integer(target_pid(activity->target)));
	json_put(top, "command", json_text(target_command(activity->target)));
	json_put(top, "time_ns", json_integer(read_clock(CLOCK_REALTIME)));
	json_put(top, "interval_ns", json_integer(activity->interval_ns));
	json_put(top, "workers", workers);
	json_put(top, "accounts", accounts);
	json_put(top, "threads", threads);
	json_print(top);
}

static int print_intervals(struct activity *activity, const struct top_options *request,
			   struct problem *why)
{
	do {
		struct timespec due = to_timespec(activity->ledger.taken_ns + request->interval_ns);

		while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL) == EINTR)
			continue;

		int error = activity_update(activity, why);

		if (error)
			return error;
		(request->json ? print_json : print_tables)(activity, request->limit);
	} while (request->json && !request->once && !fflush(stdout));
	return 0;
}

int command_top(int argc, char **argv)
{
	struct top_options request = { .interval_ns = SECOND, .limit = INT64_MAX };
	const struct cli_option options[] = {
		{ "--pid", 'p', &request.pid, take_pid },
		{ "--interval", 'i', &request.interval_ns, take_duration },
		{ "--limit", 'n', &request.limit, take_count },
		{ "--once", .into = &request.once },
		{ "--json", .into = &request.json },
		{ 0 },
	};

	cli_parse_for_process(argc, argv, options, help);

	bool live =
		!request.once && !request.json && isatty(STDIN_FILENO) && cli_is_terminal(stdout);
	static struct activity activity;
	struct problem why;

	if (target_open(&activity.target, (pid_t)request.pid, &why) ||
	    activity_update(&activity, &why))
		cli_die("%s", why.text);

	int error = live ? activity_watch(&activity, request.interval_ns, &why)
			 : print_intervals(&activity, &request, &why);

	if (error)
		cli_note("%s", why.text);

	/* To watch a process until it ends is no failure. */
	bool watched = live || (request.json && !request.once);

	return !error || (error == -ESRCH && watched) ? EXIT_SUCCESS : EXIT_FAILURE;
}
