/* The recorded program is never harmed: not killed, not held up, and not starved of resources. */
#include "tests/probes/profiler/sample/fixture.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <grunning/probes.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#define SOURCES "'" TOP_SRCDIR "'/tests/probes/profiler/sample"

SUITE(hosts);

EACH_SAMPLER(hosts, a_small_signal_stack_is_not_overrun)
{
	record("$RECORD -- fragile signal-stacks 100 2048");
	assert_about_ms(weight(.function = "hot"), 200);
	if (shell("fragile signal-stacks 1 8192") == 0) {
		record("$RECORD -- fragile signal-stacks 100 8192");
		assert_about_ms(weight(.function = "hot", .caller = "on_signal"), 200);
	}
}

EACH_SAMPLER(hosts, a_coroutine_needs_no_room_for_a_signal)
{
	record("$RECORD -- fragile coroutine 150");
	assert_about_ms(weight(.function = "hot"), 150);
}

EACH_SAMPLER(hosts, a_program_that_installs_a_seccomp_filter_lives_and_is_sampled)
{
	char command[128];

	snprintf(command, sizeof(command), "%s -- fragile sandbox 300 plain burn 300",
		 getenv("RECORD"));
	use_sampler("perf"); /* which takes over */
	record(command);
	if (strcmp(sampler, "bpf") != 0) /* which needs nothing of the preload here */
		assert_says("seccomp filter");
	assert_about_ms(weight(.function = "hot"), 600);
}

/* It is a Criterion program too, and would take that variable for its own. */
EACH_SAMPLER(hosts, a_program_that_makes_the_fork_calls_of_liburcu_still_forks)
{
	assert_status("env -u BXFI_MAP timeout -s KILL 100 $RECORD -- '" TOP_BUILDDIR
		      "'/tests/libgrunning/ledger/own-urcu-calls",
		      0);
}

Test(hosts, a_filter_that_kills_for_tracing_leads_to_the_signal_sampler)
{
	record("fragile forbid-tracing 0 $RECORD -- plain burn 200");
	assert_says("sampling with signal");
	assert_says("seccomp");
	assert_about_ms(weight(.function = "hot", .caller = "main"), 200);
}

Test(hosts, perf_is_not_used_on_a_kernel_where_its_signal_can_kill)
{
	if (shell("setarch --uname-2.6 true"))
		cr_skip_test("cannot pose as an old kernel: %s", output());
	assert_status("setarch --uname-2.6 grunning record --sampler perf -- touch ran", 1);
	assert_says("Linux 5.19");
	cr_assert_neq(access("ran", F_OK), 0);
}

Test(hosts, go_without_cgo_gets_no_signals_and_is_sampled_from_outside)
{
	use_sampler("perf");
	if (shell("CGO_ENABLED=0 \"${GO:-go}\" build -buildmode=pie -o spin " SOURCES
		  "/subjects/spin.go"))
		cr_skip_test("needs Go, on PATH or in $GO: %s", output());
	record("$RECORD -- env ./spin");
	assert_says("Go program");
	assert_about_ms(weight(.file = "spin"), 400);
	record("$RECORD --sampler signal -- env ./spin");
	assert_about_ms(weight(.file = "spin"), 400);
}

/* The recorder stays stopped until the command has ended, so nothing may depend on an answer. */
EACH_SAMPLER(hosts, what_runs_while_the_recorder_is_stopped_is_still_sampled_and_named)
{
	int pid = start(
		"mkfifo go; exec $RECORD --buffer 65536 -- sh -c 'echo waiting; read -r line <go;"
		"for i in 1 2 3 4; do plain fork 50; done; echo finished'");

	await_output("waiting");
	kill(pid, SIGSTOP);

	int64_t before = read_clock(CLOCK_MONOTONIC);

	close(open("go", O_WRONLY));
	await_output("finished");

	int64_t took = read_clock(CLOCK_MONOTONIC) - before;

	kill(pid, SIGCONT);
	cr_assert_eq(finish(pid), 0, "%s", output());
	cr_assert_lt(took, 15 * SECOND);
	load_profile("grunning.pb.gz");
	assert_about_ms(weight(.function = "hot", .caller = "main"), 200);
	assert_about_ms(weight(.function = "in_child", .caller = "main"), 200);
}

Test(hosts, a_short_soak)
{
	assert_status(SOURCES "/soak 3 3000", 0);
}

static void *rest(void *arg)
{
	pause();
	return arg;
}

static int count_perf_events(void)
{
	DIR *folder = opendir("/proc/self/fd");
	int count = 0;

	for (struct dirent *entry; folder && (entry = readdir(folder));) {
		char target[64] = "";

		if (readlinkat(dirfd(folder), entry->d_name, target, sizeof(target) - 1) > 0)
			count += strstr(target, "perf_event") != NULL;
	}
	cr_assert(folder && !closedir(folder));
	return count;
}

EACH_SAMPLER(hosts, a_host_with_many_threads_keeps_its_descriptors)
{
	struct grunning_profiler_opts opts = { .size = sizeof(opts), .sampler = sampler };
	grunning_profiler *profiler;
	pthread_t thread;

	for (int i = 0; i < 100; i++)
		cr_assert_eq(pthread_create(&thread, NULL, rest, NULL), 0);

	int before = count_perf_events();
	int error = grunning_profiler_start(&profiler, "self.pb.gz", &opts);

	cr_assert_eq(count_perf_events(), before);
	cr_assert_eq(error, strcmp(sampler, "perf") ? 0 : -E2BIG, "%s",
		     grunning_profiler_message());
	if (!error)
		cr_assert_eq(grunning_profiler_stop(profiler, NULL), 0);
}
