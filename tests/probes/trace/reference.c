/* Profiles of real RADICAL-Pilot runs, against the values that radical.analytics gives for them. */
#include "tests/probes/trace/traces.h"

#include <unistd.h>

#define DATA TOP_SRCDIR "/../shared/data/radical"

SUITE(reference);

static void need_data(void)
{
	if (access(DATA, R_OK))
		cr_skip_test("there is no " DATA);
	cr_assert(!symlink(DATA "/2023", "2023") && !symlink(DATA "/2017", "2017"));
}

static double seconds(struct result result)
{
	cr_assert(!strstr(result.err, "could not be placed"), "%s", result.err);
	return strtod(output(result), NULL);
}

Test(reference, between_two_events)
{
	need_data();
	cr_assert_float_eq(seconds(run(DURATION "--from rp_install_start --to rp_install_stop "
						"--uid pilot.0000 2023/bootstrap_0.prof")),
			   18.925444, 1e-6);
}

Test(reference, between_two_states)
{
	need_data();
	cr_assert_float_eq(
		seconds(run(DURATION
			    "--from NEW --to PMGR_ACTIVE --uid pilot.0000 2023/pmgr.0000.prof")),
		44.969605, 1e-6);
}

Test(reference, overlapping_tasks_in_many_files)
{
	need_data();

	json_t *answer = parsed(
		run(DURATION "--from launch_start --to launch_stop --type task --json 2023/*"));

	cr_assert_float_eq(real(answer, "duration"), 13.013955, 1e-6);
	cr_assert_float_eq(real(answer, "sum"), 16.864319, 1e-6);
	cr_assert_eq(number(answer, "peak_concurrency"), 2);
	cr_assert_eq(length(answer, "warnings"), 0);
}

Test(reference, legacy_names_with_spaces)
{
	need_data();

	json_t *answer = parsed(run(DURATION "--from 'work start' --to 'work done' --type unit "
					     "--json 2017/umgr.staging.input.0.child.prof"));

	cr_assert_float_eq(real(answer, "duration"), 0.0490, 1e-6);
	cr_assert_eq(length(answer, "ranges"), 112);
}

#define PILOT_TO_TASK DURATION "--from PMGR_ACTIVE --to launch_start --uid task.000004 "

Test(reference, a_file_without_a_sync_moves_with_the_only_host)
{
	need_data();
	cr_assert_float_eq(seconds(run(PILOT_TO_TASK "2023/*")), 3.984, 1e-3);
	assert_quietly(run(PILOT_TO_TASK "--from-uid pilot.0000 2023/*"), "3.984446700");
	assert_quietly(run(PILOT_TO_TASK "--from-uid pilot.0000 $(ls -r 2023/*)"), "3.984446700");
	assert_quietly(run("cat 2023/* | " PILOT_TO_TASK "--from-uid pilot.0000 -"), "3.984446700");
}

Test(reference, with_several_hosts_the_files_without_a_sync_are_named)
{
	need_data();

	struct result result = run(TRACE "summary 2023/* 2017/*");

	output(result);
	assert_has(result.err, "2023/task.000004.prof could not be placed");
	assert_has(result.err, "2023/task.000019.prof could not be placed");
	assert_has(result.err, "2023/task.002000.prof could not be placed");
	cr_assert(!strstr(result.err, "pmgr"), "%s", result.err);
}
