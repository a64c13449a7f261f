/* `grunning top`: who is using a process's CPU now. */
#include "tools/grunning/top/activity.h"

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
	"      --account PATH       only this account and those below it, and their threads\n"
	"      --depth N            accounts down to this level; tenants are the first\n"
	"      --once               print one interval and exit; implied without a terminal\n"
	"      --json               print one JSON object for each interval\n"
	"  -n, --limit ROWS         print at most this many accounts, and threads\n"
	"\n"
	"Keys: q quits, Tab changes the view, s the order, p pauses, and the arrows scroll.\n"
	"\n"
	"Examples:\n"
	"  grunning top -p 4242\n"
	"  grunning top -p 4242 --once --depth 1 -n 10\n"
	"  grunning top -p 4242 --json -i 10s >> usage.jsonl\n";

struct top_options {
	int64_t pid, interval_ns, limit;
	bool once, json;
};

static void print_tables(const struct activity *activity, size_t limit)
{
	struct table accounts = { 0 }, threads = { 0 }, stopwatches = { 0 };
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
	if (activity->stopwatch_count) {
		activity_stopwatches(activity, 0, limit, &stopwatches);
		putchar('\n');
		table_print(&stopwatches, stdout);
	}
	putchar('\n');
	table_print(&threads, stdout);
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
		(request->json ? activity_print_json : print_tables)(activity, request->limit);
	} while (request->json && !request->once && !fflush(stdout));
	return 0;
}

int command_top(int argc, char **argv)
{
	static struct activity activity = { .account = "" };
	struct top_options request = { .interval_ns = SECOND, .limit = INT64_MAX };
	const struct cli_option options[] = {
		{ "--pid", 'p', &request.pid, take_pid },
		{ "--interval", 'i', &request.interval_ns, take_duration },
		{ "--limit", 'n', &request.limit, take_count },
		{ "--account", 0, &activity.account, take_path },
		{ "--depth", 0, &activity.depth, take_count },
		{ "--once", .into = &request.once },
		{ "--json", .into = &request.json },
		{ 0 },
	};

	cli_parse_for_process(argc, argv, options, help);
	if (activity.depth && activity.depth < path_depth(activity.account))
		cli_die_usage("--depth counts from the tenants, so %s is below it",
			      activity.account);

	bool live =
		!request.once && !request.json && isatty(STDIN_FILENO) && cli_is_terminal(stdout);
	struct problem why;

	if (target_open(&activity.target, (pid_t)request.pid, &why) ||
	    activity_update(&activity, &why))
		cli_die("%s", why.text);
	if (!activity.path_count)
		cli_note("there is no account '%s' so far", activity.account);

	int error = live ? activity_watch(&activity, request.interval_ns, &why)
			 : print_intervals(&activity, &request, &why);

	if (error)
		cli_note("%s", why.text);

	/* To watch a process until it ends is no failure. */
	bool watched = live || (request.json && !request.once);

	return !error || (error == -ESRCH && watched) ? EXIT_SUCCESS : EXIT_FAILURE;
}
