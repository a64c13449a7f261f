/* Any program can be recorded as it is, and behaves as it would have. */
#include "tests/probes/profiler/sample/fixture.h"

#include <signal.h>

SUITE(programs);

#define HOT .function = "hot", .caller = "main"

EACH_SAMPLER(programs, a_script_is_followed_through_fork_and_exec)
{
	record("$RECORD -- bash -c 'trap : EXIT; plain fork 100; (plain burn 100); exec plain burn "
	       "100'");
	assert_about_ms(weight(HOT, .thread = "plain", .account = ""), 300);
	assert_about_ms(weight(.function = "in_child", .caller = "main"), 100);
	cr_assert_eq(count(.function = "hot", .caller = PROFILE_TRUNCATED), 0);
}

EACH_SAMPLER(programs, short_lives_are_named)
{
	record("$RECORD -- sh -c 'for i in $(seq 60); do plain burn 20; done'");
	assert_about_ms(weight(HOT), 1200);
}

EACH_SAMPLER(programs, a_crash_or_an_abrupt_exit_loses_nothing)
{
	assert_status("$RECORD -- plain crash 100", 128 + SIGSEGV);
	load_profile("grunning.pb.gz");
	assert_about_ms(weight(HOT), 100);
	assert_status("$RECORD -o other -- plain _exit 100", 7);
	load_profile("other");
	assert_about_ms(weight(HOT), 100);
}

EACH_SAMPLER(programs, threads_that_come_and_go_appear_as_themselves)
{
	record("$RECORD -- plain threads 300 10");
	assert_about_ms(weight(.thread = "helper", .function = "hot", .caller = "helper"), 300);
}

EACH_SAMPLER(programs, a_daemon_that_closes_resets_and_blocks_everything_is_sampled)
{
	record("$RECORD -- plain daemon 150");
	assert_about_ms(weight(HOT), 150);
}

EACH_SAMPLER(programs, its_own_handlers_get_its_own_signals_and_no_others)
{
	assert_status("$RECORD -- plain own-signals 100", 2);
	load_profile("grunning.pb.gz");
	assert_about_ms(weight(HOT), 100);
}

EACH_SAMPLER(programs, no_sleep_is_interrupted)
{
	record("$RECORD -- plain sleep 200");
	assert_about_ms(weight(.thread = "helper"), 200);
}

EACH_SAMPLER(programs, kept_and_lost_add_up_when_the_buffer_is_far_too_small)
{
	const struct profile *profile = record("$RECORD -F 199 --buffer 4 -- plain burn 2000");

	cr_assert(count(EVERYTHING) > 0 && profile->lost > 0);
	assert_about_ms(weight(EVERYTHING) + (int64_t)profile->lost * profile->period, 2000);
	assert_says("samples were lost");
}

Test(programs, a_static_program_is_recorded_without_privileges)
{
	drop_privileges();
	use_sampler("perf");
	record("grunning record -- plain-static burn 300");
	assert_about_ms(weight(HOT), 300);
}

Test(programs, bpf_sees_the_kernel)
{
	use_sampler("bpf");
	record("$RECORD -- plain kernel 200");
	assert_about_ms(weight(.file = "[kernel]", .function = "in_kernel", .caller = "main"), 200);
	if (shell("grep -q '^0*[1-9a-f].* vfs_read$' /proc/kallsyms") == 0)
		cr_assert_gt(count(.function = "vfs_read", .caller = "in_kernel"), 0);
}

static void count_page_faults(void)
{
	const struct profile *profile =
		record("grunning record --sampler $SAMPLER -e page-faults -c 10 -- plain faults 0");

	cr_assert_str_eq(profile_string(profile, profile->types[1].name), "page-faults");
	assert_between(weight(.function = "touch_pages"), 4980, 5020);
}

Test(programs, page_faults_are_counted_with_bpf)
{
	use_sampler("bpf");
	count_page_faults();
}

Test(programs, page_faults_are_counted_with_perf)
{
	use_sampler("perf");
	count_page_faults();
}
