/* Samples go to the right green thread and account, with whole stacks and exact times. */
#include "tests/probes/profiler/sample/fixture.h"

#include <fcntl.h>
#include <linux/kcmp.h>
#include <math.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

SUITE(green);

/* Within five standard deviations of 3:1. The benchmark takes enough samples for a tight bound. */
static void assert_three_to_one(void)
{
	double heavy = (double)weight(.thread = "heavy", .account = "tenant/heavy");
	double light = (double)weight(.thread = "light", .account = "tenant/light");
	double samples = (double)(count(.thread = "heavy") + count(.thread = "light"));

	cr_assert_geq(samples, 20);
	cr_assert_float_eq(heavy / (heavy + light), 0.75, 5 * sqrt(0.75 * 0.25 / samples),
			   "%.0f ns against %.0f, in %.0f samples\n%s", heavy, light, samples,
			   output());
}

EACH_SAMPLER(green, threads_that_switch_every_20_us_get_their_shares)
{
	const struct profile *profile = record("$RECORD -- green shares 1000");

	assert_three_to_one();
	assert_about_ms(weight(.thread = "heavy") + weight(.thread = "light"), 1000);
	cr_assert_geq(count(.thread = "heavy", .function = "heavy_main"),
		      count(.thread = "heavy") * 9 / 10);
	cr_assert_eq(count(.thread = "light", .function = "heavy_main", .caller = "rt_thread_main"),
		     0);
	cr_assert_str_eq(profile_string(profile, profile->sampler), sampler);

	/* These accounts were all released before the program ended. */
	assert_between(exact("tenant/heavy").cpu_ns, 750 * MILLISECOND, 800 * MILLISECOND);
	assert_between(exact("tenant/light").cpu_ns, 250 * MILLISECOND, 300 * MILLISECOND);
	assert_between(exact("tenant").cpu_ns - exact("tenant/heavy").cpu_ns -
			       exact("tenant/light").cpu_ns,
		       0, 1);
	cr_assert(exact("").cpu_ns >= exact("tenant").cpu_ns && !exact("").partial);
}

/* As vfork() makes one, or LeakSanitizer. Only this sampler hears of it. */
Test(green, a_child_in_the_same_memory_has_no_ledger_of_its_own)
{
	use_sampler("bpf");
	if (syscall(SYS_kcmp, getpid(), getpid(), KCMP_VM, 0, 0))
		cr_skip_test("kcmp() is refused here");
	record("$RECORD -- green clone 300");
	cr_assert_gt(count(.function = "clone_main"), 0);
	cr_assert(!exact("").partial);
}

/* The recorder wakes to samples of a shell, in a process that by now has a ledger. */
EACH_SAMPLER(green, a_late_recorder_gives_a_ledger_to_the_program_that_has_it)
{
	int pid = start("mkfifo go; exec $RECORD -- sh -c 'echo waiting; read -r line <go;"
			"(i=0; while [ $i -lt 20000 ]; do i=$((i + 1)); done; echo counted;"
			"exec green shares 1000); true'");

	await_output("waiting");
	kill(pid, SIGSTOP);
	close(open("go", O_WRONLY));
	await_output("counted");
	usleep(200000);
	kill(pid, SIGCONT);
	cr_assert_eq(finish(pid), 0, "%s", output());
	load_profile("grunning.pb.gz");
	assert_between(exact("tenant").cpu_ns, 1000 * MILLISECOND, 1100 * MILLISECOND);
	cr_assert(!exact("").partial);
}

EACH_SAMPLER(green, walks_stay_on_their_own_stacks_among_junk)
{
	record("$RECORD -- embedded junk 1000");
	cr_assert_gt(count(.thread = "left", .function = "left_main"), 0);
	cr_assert_gt(count(.thread = "right", .function = "right_main"), 0);
	cr_assert_eq(count(.thread = "left", .function = "right_main"), 0);
	cr_assert_eq(count(.thread = "right", .function = "left_main"), 0);
	cr_assert_eq(count(.function = "decoy"), 0);
	cr_assert_eq(count(.function = "left_main", .caller = PROFILE_TRUNCATED), 0);
	assert_about_ms(weight(.thread = "[scheduler]", .function = "alternate"), 100);
}

EACH_SAMPLER(green, a_stack_too_deep_to_copy_is_marked_and_keeps_its_labels)
{
	record("$RECORD -F 199 -- green depths 1200");
	assert_about_ms(weight(.thread = "deep", .function = "descend", .caller = "deep_main"),
			600);
	cr_assert_eq(count(.function = "deep_main", .caller = PROFILE_TRUNCATED), 0);
	assert_about_ms(weight(.thread = "abyss", .account = "tenant/abyss", .function = "descend",
			       .caller = PROFILE_TRUNCATED),
			600);
}

EACH_SAMPLER(green, threads_that_are_preempted_by_force_are_still_sampled)
{
	record("$RECORD -- green hogs 200");
	assert_about_ms(weight(.account = "tenant/hog", .function = "hog_main"), 400);
}

EACH_SAMPLER(green, a_pid_namespace_changes_nothing)
{
	if (shell("unshare --pid --fork --mount-proc true"))
		cr_skip_test("cannot make a pid namespace: %s", output());
	record("$RECORD -- unshare --pid --fork --mount-proc green shares 500");
	assert_three_to_one();
	assert_about_ms(weight(.function = "heavy_main"), 375);
	assert_between(exact("tenant").cpu_ns, 500 * MILLISECOND, 550 * MILLISECOND);
}

Test(green, bpf_works_from_inside_a_pid_namespace)
{
	use_sampler("bpf");
	if (shell("unshare --pid --fork --mount-proc true"))
		cr_skip_test("cannot make a pid namespace: %s", output());
	record("unshare --pid --fork --mount-proc $RECORD -- green shares 300");
	assert_about_ms(weight(.thread = "heavy", .function = "heavy_main"), 225);
}

Test(green, attaching_counts_only_what_happens_meanwhile)
{
	char script[64];

	use_sampler("bpf");

	int pid = start("exec green shares 60000");

	await_output("running");
	usleep(300000);
	snprintf(script, sizeof(script), "$RECORD -d 1.5s -p %d", pid);

	int status = shell(script);
	bool survived = kill(pid, SIGKILL) == 0 && finish(pid) == -SIGKILL;

	cr_assert(!status && survived, "%s", output());
	cr_assert_geq(load_profile("grunning.pb.gz")->duration_ns, 1500 * MILLISECOND);
	assert_three_to_one();
	assert_about_ms(weight(.account = "tenant/heavy"),
			exact("tenant/heavy").cpu_ns / MILLISECOND);
}

Test(green, bpf_labels_a_static_program)
{
	use_sampler("bpf");
	record("$RECORD -- embedded-static junk 500");
	cr_assert_gt(count(.thread = "left", .account = "left", .function = "left_main"), 0);
	cr_assert_eq(count(.thread = "left", .function = "right_main"), 0);
}

Test(green, go_tool_pprof_filters_by_account)
{
	if (shell("\"${GO:-go}\" version"))
		cr_skip_test("Go is neither on PATH nor in $GO");
	record("$RECORD -- green shares 300");
	assert_status("\"${GO:-go}\" tool pprof -tags grunning.pb.gz", 0);
	assert_says("tenant/heavy");
	assert_says("thread_id");
	assert_status("\"${GO:-go}\" tool pprof -top -tagfocus=account=tenant/light grunning.pb.gz",
		      0);
	assert_says("light_main");
}

Test(green, stacks_reach_the_query_through_sqlite_and_libc)
{
	if (access(TOP_BUILDDIR "/tools/grunning-sql", X_OK) ||
	    access(TOP_SRCDIR "/../shared/data/sql/northwind_create.sql", R_OK))
		cr_skip_test("needs grunning-sql, and Northwind in ../shared/data/sql");
	record("$RECORD -- '" TOP_BUILDDIR "/tools/grunning-sql' --repeat 3 '" TOP_SRCDIR
	       "'/../shared/data/sql/northwind_create.sql '" TOP_SRCDIR
	       "'/../shared/data/sql/northwind_views.sql");
	cr_assert_geq(count(.file = "libsqlite3"), 20);
	cr_assert_geq(count(.file = "libsqlite3", .function = "rt_thread_main") +
			      count(.file = "libsqlite3", .function = "main"),
		      count(.file = "libsqlite3") * 98 / 100);
}
