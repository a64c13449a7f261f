/* `grunning top` and `grunning dump`, and the reader behind them, on real processes. */
#include "tests/tools/grunning/fixture.h"

#include "base/time.h"
#include "probes/inspect/target.h"

#include <pthread.h>
#include <signal.h>
#include <unistd.h>

SUITE(live);

static json_t *top(pid_t pid)
{
	return parsed(run("grunning top -p %d --once --json -i 200ms", pid));
}

static json_t *dump(pid_t pid)
{
	return parsed(run("grunning dump -p %d --json", pid));
}

static void assert_in(const json_t *thread, const char *function)
{
	find(thread, "stack", "function", function);
	cr_assert(json_is_false(json_object_get(thread, "truncated")), "%s", json_dumps(thread, 0));
}

/* A thread says that it has arrived just before it blocks. */
static pid_t start_quiet(const char *command)
{
	pid_t pid = start(command);

	while (!run("grunning dump -p %d | grep -E '^thread.*\\[(runn|preempted)'", pid).status)
		continue;
	return pid;
}

Test(live, closed_slices_are_read_exactly)
{
	json_t *seen = top(start_quiet(SUBJECT " quiet"));
	json_t *burner = find(seen, "threads", "name", "burner"), *time;
	int64_t lifetime = 0;
	const char *state;

	cr_assert_geq(number(burner, "cpu_ns"), 50 * MILLISECOND);
	cr_assert_eq(number(burner, "cpu_ns"),
		     number(find(seen, "accounts", "path", "tenant/q1"), "cpu_ns"));
	cr_assert_eq(number(json_object_get(burner, "interval"), "cpu_ns"), 0);
	cr_assert_str_eq(string(burner, "state"), "wait:sleep");
	cr_assert_str_eq(string(burner, "account"), "tenant/q1");
	json_object_foreach(json_object_get(burner, "state_ns"), state, time)
		lifetime += json_integer_value(time);
	cr_assert_eq(lifetime, number(burner, "lifetime_ns"));
	cr_assert_str_eq(string(find(seen, "threads", "name", HOSTILE_IN_JSON), "account"),
			 "<%2Fscript><b>\"\\\033[31m;\n\\xff");
}

static int64_t process_cpu(pid_t pid)
{
	clockid_t clock;

	cr_assert_eq(clock_getcpuclockid(pid, &clock), 0);
	return read_clock(clock);
}

/* The spinner never switches, so all its time is in flight. The kernel's figure is the judge. */
static void check_slice_in_flight(pid_t pid)
{
	while (process_cpu(pid) < 300 * MILLISECOND)
		usleep(10000);

	json_t *seen = top(pid);
	json_t *spinner = find(seen, "threads", "name", "spinner");
	int64_t cpu = number(spinner, "cpu_ns"), kernel = process_cpu(pid);
	int64_t tenant = number(find(seen, "accounts", "path", "tenant"), "cpu_ns");

	cr_assert(cpu > 100 * MILLISECOND && cpu <= kernel, "%ld of %ld", cpu, kernel);
	cr_assert(tenant > 100 * MILLISECOND && tenant <= kernel, "%ld of %ld", tenant, kernel);
	cr_assert_gt(number(json_object_get(spinner, "interval"), "running_ns"), 100 * MILLISECOND);
	cr_assert_lt(number(spinner, "lifetime_ns"), TIMEOUT * SECOND);
	assert_in(find(dump(pid), "threads", "name", "spinner"), "spin_for_ever");
}

Test(live, a_slice_in_flight_is_counted)
{
	check_slice_in_flight(start(SUBJECT " spin"));
}

Test(live, namespaces_of_ids_and_of_time_change_nothing)
{
	if (run("unshare --pid --time --monotonic 5000 --fork true").status)
		cr_skip_test("this user cannot make namespaces");

	pid_t parent = start("env GRUNNING_CLOCK=monotonic unshare --pid --time --monotonic 5000 "
			     "--fork " SUBJECT "-static spin");
	const char *children =
		output(run("grep -l '^PPid:.%d$' /proc/[0-9]*/status | cut -d/ -f3", parent));

	check_slice_in_flight((pid_t)strtol(children, NULL, 10));
}

Test(live, a_stripped_static_program_is_found_after_it_was_replaced)
{
	output(run("strip -o server " SUBJECT "-static"));

	pid_t pid = start("./server quiet");

	output(run("rm server; cp /bin/true server"));
	find(top(pid), "threads", "name", "burner");
}

Test(live, our_own_ledger_agrees_with_the_library)
{
	struct target_ledger ledger;
	grunning_account *account;
	struct target *self;

	cr_assert_eq(grunning_account_create(&account, NULL, "own"), 0);
	grunning_account_enter(account);
	cr_assert_eq(target_open(&self, getpid(), NULL), 0);

	int64_t before = read_clock(CLOCK_THREAD_CPUTIME_ID);

	while (read_clock(CLOCK_THREAD_CPUTIME_ID) < before + 20 * MILLISECOND)
		continue;
	cr_assert_eq(target_read_ledger(self, TARGET_ACCOUNTS, &ledger, NULL), 0);
	cr_assert_str_eq(ledger.accounts[1].path, "own");
	cr_assert_geq(ledger.accounts[1].cpu_ns, 19 * MILLISECOND);
	cr_assert_leq(ledger.accounts[1].cpu_ns, grunning_account_cpu_time(account) + MILLISECOND);
	grunning_account_enter(NULL);
	grunning_account_release(account);
	target_ledger_free(&ledger);
	target_close(self);
}

Test(live, lasting_accounts_are_all_seen_while_others_come_and_go)
{
	struct target *target;
	struct problem why;

	cr_assert_eq(target_open(&target, start(SUBJECT " churn"), &why), 0, "%s", why.text);
	for (int round = 0; round < 100; round++) {
		struct target_ledger ledger;
		int lasting = 0;

		cr_assert_eq(target_read_ledger(target, TARGET_TASKS, &ledger, &why), 0, "%s",
			     why.text);
		for (size_t i = 0; i < ledger.account_count; i++)
			lasting += !strncmp(ledger.accounts[i].path, "lasting-", 8);
		cr_assert_eq(lasting, 200, "%d in round %d", lasting, round);
		target_ledger_free(&ledger);
	}
	target_close(target);
}

Test(live, a_corrupt_ledger_is_an_error_and_no_hang)
{
	static const char *const faults[] = { "workers", "accounts", "pointer", "path",
					      "cells",	 "slabs",    "state" };
	char command[4096];

	for (size_t i = 0; i < ARRAY_SIZE(faults); i++) {
		snprintf(command, sizeof(command), SUBJECT " bad-%s", faults[i]);
		assert_fails(run("grunning dump -p %d", start(command)), 1, "make no sense");
	}
}

Test(live, a_table_of_offsets_that_does_not_fit_its_structs_is_refused)
{
	assert_fails(run("grunning dump -p %d", start(SUBJECT "-static bad-offset")), 1,
		     "table of offsets");
	assert_fails(run("grunning dump -p %d", start(SUBJECT "-static bad-size")), 1,
		     "table of offsets");
	assert_fails(run("grunning dump -p %d", start(SUBJECT "-static bad-table")), 1,
		     "table of offsets");
}

Test(live, a_counter_that_passes_through_1_is_not_another_release)
{
	pid_t pid = start(TOP_BUILDDIR "/tests/tools/grunning/decoy");
	struct target *target;
	struct problem why;

	for (int round = 0; round < 20; round++)
		cr_assert_eq(target_open(&target, pid, &why), -ENOENT, "%s", why.text);
}

Test(live, each_refusal_names_its_cause)
{
	const char *plain = geteuid() ? "" : "setpriv --bounding-set -sys_ptrace";

	assert_fails(run("grunning top -p 2147483647"), 1, "there is no process 2147483647");
	assert_fails(run("grunning top -p %d", start(SUBJECT "-static bad-version")), 1,
		     "another release");
	assert_fails(run("%s grunning dump -p %d", plain, start(SUBJECT " bad-permission")), 1,
		     "no permission");
	assert_fails(run("grunning top -p %d", start("sh -c 'echo; read x; true'")), 1,
		     target_permission_advice() && geteuid() ? "no permission"
							     : "does not use grunning");
}

Test(live, a_dump_shows_waiting_and_blocked_threads_and_disturbs_no_call)
{
	pid_t pid = start_quiet(SUBJECT " quiet");
	json_t *seen = dump(pid);
	const char *text = output(run("grunning dump -p %d", pid));

	assert_in(find(seen, "threads", "name", "burner"), "burn_then_sleep");
	assert_has(string(find(find(seen, "threads", "name", "burner"), "stack", "function",
			       "sleep_for_ever"),
			  "module"),
		   "subject");
	assert_has(text, " poller [syscall for ");
	assert_has(text, "    epoll_wait  ");
	assert_has(text, "] account <%2Fscript><b>\"\\\\x1b[31m;\\x0a\\xff\n");
	assert_has(output(run("grunning dump -p %d --account tenant", pid)), "has 2 green threads");
}

static void check_restless(const char *command, const char *function)
{
	pid_t pid = start(command);

	for (int round = 0; round < 3; round++) {
		json_t *threads = json_object_get(dump(pid), "threads");

		cr_assert_eq(json_array_size(threads), 3);
		for (size_t i = 0; i < 3; i++)
			assert_in(json_array_get(threads, i), function);
	}
}

Test(live, threads_that_are_preempted_by_force_have_stacks)
{
	check_restless(SUBJECT " hogs", "spin_for_ever");
}

Test(live, threads_that_never_stop_switching_have_stacks)
{
	check_restless(SUBJECT " yield", "yield_for_ever");
}

Test(live, a_crowd_is_listed_whole)
{
	cr_assert_str_eq(output(run("grunning dump -p %d --all | grep -c '^    sleep_for_ever'",
				    start(SUBJECT " crowd"))),
			 "5000\n");
}

Test(live, threads_with_one_state_and_stack_are_one_group)
{
	pid_t pid = start_quiet(SUBJECT " crowd");
	const char *text = output(run("grunning dump -p %d", pid));
	json_t *groups = json_object_get(dump(pid), "groups");

	assert_has(text, "\n5000 threads [wait:sleep for ");
	assert_has(text, "\n  names: sleeper (5000)\n  accounts: tenant (5000)\n");
	cr_assert_null(strstr(strstr(text, "sleep_for_ever") + 1, "sleep_for_ever"));
	cr_assert_eq(json_array_size(groups), 1);
	cr_assert_eq(json_array_size(json_object_get(json_array_get(groups, 0), "ids")), 5000);
	assert_in(json_array_get(groups, 0), "sleep_for_ever");
	cr_assert_eq(
		json_array_size(json_object_get(dump(start_quiet(SUBJECT " quiet")), "groups")), 3);
}

Test(live, the_time_of_brief_accounts_stays_with_their_path)
{
	pid_t pid = start(SUBJECT " requests");
	json_t *seen = top(pid), *path = find(seen, "accounts", "path", "tenant/request");
	json_t *idle = json_object_get(find(seen, "accounts", "path", "idle"), "interval");
	int64_t executions = number(path, "executions");

	cr_assert_gt(executions, 0);
	cr_assert_geq(number(path, "cpu_ns"), executions * MILLISECOND);
	cr_assert_geq(number(path, "mean_cpu_ns"), MILLISECOND);
	cr_assert_geq(number(path, "waiting_ns"), executions * MILLISECOND / 2);
	cr_assert(number(idle, "cpu_ns") < MILLISECOND && number(idle, "waiting_ns") > 0);
	assert_has(output(run("grunning top -p %d -i 10ms", pid)),
		   "OS  QUEUED  THROTTLED  WAITING  ENDED  LIVE");
}

Test(live, top_keeps_to_an_account_and_a_depth)
{
	pid_t pid = start(SUBJECT " requests");
	json_t *seen = parsed(
		run("grunning top -p %d --once --json -i 10ms --account tenant --depth 1", pid));

	cr_assert_eq(json_array_size(json_object_get(seen, "accounts")), 1);
	cr_assert_eq(json_array_size(json_object_get(seen, "threads")), 1);
	cr_assert_geq(number(find(seen, "accounts", "path", "tenant"), "cpu_ns"), MILLISECOND);
	find(seen, "threads", "name", "server");
	assert_has(run("grunning top -p %d -i 10ms --account ten", pid).err, "no account 'ten'");
}

Test(live, stopwatches_are_added_up_by_name)
{
	pid_t pid = start(SUBJECT " requests");
	json_t *seen = top(pid), *outer = find(seen, "stopwatches", "name", "join");
	json_t *inner = find(seen, "stopwatches", "name", HOSTILE_IN_JSON);

	cr_assert_gt(number(inner, "laps"), 0);
	cr_assert_geq(number(inner, "exclusive_cpu_ns"), (number(inner, "laps") - 1) * MILLISECOND);
	cr_assert_lt(number(outer, "exclusive_cpu_ns"), number(outer, "inclusive_cpu_ns"));
	assert_has(output(run("grunning top -p %d -i 10ms", pid)), "  " HOSTILE_ON_A_TERMINAL "\n");
}

Test(live, spare_workers_do_not_make_a_saturated_server_idle)
{
	json_t *seen = top(start(SUBJECT " saturated"));
	json_t *processors = json_object_get(seen, "processors");

	cr_assert_eq(number(processors, "count"), 1);
	cr_assert_gt(number(json_object_get(seen, "workers"), "count"), 2);
	cr_assert_lt(number(processors, "idle_ns"), number(seen, "interval_ns") / 2);
}

Test(live, a_trace_has_the_number_of_processors)
{
	pid_t pid = start("env GRUNNING_TRACE=t " SUBJECT " quiet");

	while (run("grep -q ,trace_processors, t").status)
		cr_assert_eq(kill(pid, 0), 0);
	stop();
	cr_assert_eq(number(json_object_get(parsed(run("grunning trace utilization --json t")),
					    "processors"),
			    "count"),
		     1);
}

Test(live, top_shows_budgets_weights_and_the_time_throttled)
{
	pid_t pid = start(SUBJECT " budget");
	json_t *tenant = find(top(pid), "accounts", "path", "tenant");

	cr_assert(number(tenant, "weight") == 3 && number(tenant, "rate_ns") == 10 * MILLISECOND);
	cr_assert_gt(number(tenant, "throttled_ns"), 0);
	assert_has(output(run("grunning top -p %d -i 10ms | tr -s ' '", pid)), " 3 1.0% tenant\n");
}

Test(live, a_stopped_process_can_be_read_and_stays_stopped)
{
	pid_t pid = start(SUBJECT " spin");

	kill(pid, SIGSTOP);
	while (!run("grep -L '^State:.T' /proc/%d/task/*/status | grep .", pid).status)
		continue;

	struct result result = run("grunning dump -p %d --json", pid);
	struct result running = run("grep '^State:.[SD]' /proc/%d/task/*/status", pid);

	kill(pid, SIGCONT);
	find(find(parsed(result), "threads", "name", "spinner"), "stack", "function",
	     "spin_for_ever");
	cr_assert_str_empty(running.out);
}

Test(live, a_stream_of_json_ends_with_the_process)
{
	const char *lines = output(
		run("mkfifo in ready; " SUBJECT " spin <in >ready & exec 3>in; read line <ready; "
		    "{ grunning top -p $! --json -i 20ms; echo status $?; } 3>&- >out & "
		    "until [ -f out ] && [ $(wc -l <out) -ge 2 ]; do sleep 0.05; done; exec 3>&-; "
		    "wait; cat out"));

	assert_has(lines, "}\n{\"pid\":");
	assert_has(lines, "}\nstatus 0\n");
}

#define TMUX "tmux -S socket -f /dev/null "

static const char *screen_with(const char *part)
{
	for (int64_t end = read_clock(CLOCK_MONOTONIC) + TIMEOUT / 2 * SECOND;; usleep(50000)) {
		const char *screen = output(run(TMUX "capture-pane -p"));

		if (strstr(screen, part))
			return screen;
		cr_assert_lt(read_clock(CLOCK_MONOTONIC), end, "no '%s' in:\n%s", part, screen);
	}
}

Test(live, the_screen_follows_its_keys_and_gives_the_terminal_back)
{
	need("tmux");

	/* The session ends by itself, a moment after the subject does. */
	output(run(TMUX "new-session -d -x 150 -y 24 'grunning top -p %d; echo status $?; "
			"timeout --foreground 60 head -n 1'",
		   start_quiet(SUBJECT " quiet")));

	const char *screen = screen_with("q quit");

	assert_has(screen, "Threads: 3 (0 running, 0 queued, 2 waiting, 1 in a call");
	assert_has(screen, "  tenant/q1\n");
	assert_has(screen, "  " HOSTILE_ON_A_TERMINAL "  ");
	output(run(TMUX "send-keys Tab p"));
	cr_assert_null(strstr(screen_with("PAUSED"), "burner"));
	output(run(TMUX
		   "resize-window -x 5 -y 2 \\; send-keys End q \\; resize-window -x 80 -y 24"));
	screen_with("status 0");
	output(run(TMUX "send-keys Enter"));
}
