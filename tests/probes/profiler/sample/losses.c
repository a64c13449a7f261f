/* Nothing is lost in silence: it is in the profile, or a warning says what is missing and why. */
#include "probes/inspect/target.h"
#include "probes/profiler/record/aggregate.h"
#include "tests/probes/profiler/sample/fixture.h"

#include <glob.h>
#include <grunning/probes.h>
#include <signal.h>

SUITE(losses);

static int64_t executions_in_histogram(struct profile_account times)
{
	int64_t sum = 0;

	for (int bucket = 0; bucket < GRUNNING_BUCKETS; bucket++)
		sum += times.cpu_histogram[bucket];
	return sum;
}

EACH_SAMPLER(losses, short_accounts_keep_their_time_with_their_path)
{
	record("$RECORD -- green requests 200");

	struct profile_account query = exact("tenant/query");

	cr_assert_eq(query.executions, 1000);
	cr_assert_eq(executions_in_histogram(query), 1000);
	assert_between(query.cpu_ns, 200 * MILLISECOND, 260 * MILLISECOND);
	cr_assert_geq(query.off_cpu_ns[GRUNNING_WAIT_SLEEP], 10 * MILLISECOND);
}

Test(losses, each_window_has_its_own_executions)
{
	int64_t executions = 0, windows = 0;
	glob_t files;

	assert_status("$RECORD --every 100ms --to windows -- green requests 600", 0);
	cr_assert_eq(glob("windows/*", 0, NULL, &files), 0);
	for (size_t i = 0; i < files.gl_pathc; i++) {
		if (intern_find(&load_profile(files.gl_pathv[i])->accounts, "tenant/query", 12) < 0)
			continue;
		executions += exact("tenant/query").executions;
		windows++;
	}
	globfree(&files);
	cr_assert_eq(executions, 3000);
	cr_assert_geq(windows, 2);
}

Test(losses, attaching_finds_accounts_that_live_between_two_readings)
{
	use_sampler("bpf");
	record("mkfifo ready; green requests 60000 >ready & read -r line <ready;"
	       "$RECORD -d 1.5s -p $!; status=$?; kill $!; exit $status");

	struct profile_account query = exact("tenant/query");

	cr_assert_gt(query.executions, 0);
	assert_between(query.ended_cpu_ns / query.executions, 190 * MICROSECOND, 300 * MICROSECOND);
	assert_between(query.cpu_ns, exact("tenant").cpu_ns * 9 / 10,
		       exact("tenant").cpu_ns * 11 / 10);
}

Test(losses, a_heavy_account_among_many_unique_ones_keeps_its_figure)
{
	record("$RECORD -- green unique 100");
	assert_between(exact("tenant/heavy").cpu_ns, 100 * MILLISECOND, 120 * MILLISECOND);
	cr_assert_eq(exact("tenant/heavy").executions, 1);
}

Test(losses, the_rows_under_a_tenant_add_up_when_the_ledger_drops_paths)
{
	struct grunning_profiler_opts opts = { .size = sizeof(opts), .sampler = "signal" };
	grunning_account *tenant, *query;
	grunning_profiler *profiler;
	int64_t executions = 0, cpu_ns = 0;
	char name[32];

	cr_assert_eq(grunning_account_create(&tenant, NULL, "tenant"), 0);
	cr_assert_eq(grunning_profiler_start(&profiler, "self", &opts), 0);
	for (int i = 0; i < 6000; i++) {
		snprintf(name, sizeof(name), "q%d", i);
		if (grunning_account_create(&query, tenant, name))
			cr_assert_fail("no account");
		grunning_account_enter(query);
		for (int64_t end = grunning_cpu_time() + 20 * MICROSECOND;
		     grunning_cpu_time() < end;)
			continue;
		grunning_account_enter(NULL);
		grunning_account_release(query);
	}
	cr_assert_eq(grunning_profiler_stop(profiler, NULL), 0);
	grunning_account_release(tenant);

	const struct intern *accounts = &load_profile("self")->accounts;

	for (uint32_t i = 0; i < accounts->count; i++) {
		const struct profile_account *row = intern_value(accounts, i);

		if (strncmp(intern_key(accounts, i), "tenant/", 7) != 0)
			continue;
		executions += row->executions;
		cpu_ns += row->cpu_ns;
	}
	cr_assert_eq(executions, 6000);
	assert_between(cpu_ns, exact("tenant").cpu_ns * 99 / 100,
		       exact("tenant").cpu_ns * 101 / 100);
}

Test(losses, past_the_memory_limit_the_lightest_accounts_are_added_up)
{
	struct aggregate aggregate = { .memory_max = 1 << 20 };
	char path[32];

	cr_assert_eq(profile_create(&aggregate.profile, "cpu"), 0);
	profile_add_type(aggregate.profile, "samples", "count");
	for (int i = 0; i < 10000; i++) {
		struct profile_account times = { .cpu_ns = i == 5000 ? 1000 : 1 };

		snprintf(path, sizeof(path), "tenant/q%d", i);
		aggregate_add_account(&aggregate, "tenant", &times);
		aggregate_add_account(&aggregate, path, &times);
	}
	cr_assert_eq(pprof_write(aggregate.profile, "merged", NULL), 0);
	profile_destroy(aggregate_finish(&aggregate));

	/* Beside the tenant, the heavy one and "(other)", each row holds 1. */
	int64_t light = load_profile("merged")->accounts.count - 3;

	cr_assert_eq(exact("tenant/q5000").cpu_ns, 1000);
	cr_assert_eq(exact("tenant/" TARGET_OTHER).cpu_ns + light, 9999);
	cr_assert(light < 500 && aggregate.merged_accounts > 0);
}

EACH_SAMPLER(losses, threads_that_live_for_less_than_a_period_are_sampled)
{
	record("grunning record --sampler $SAMPLER -- plain threads 1000 700");
	cr_assert_geq(weight(.function = "helper"), 600 * MILLISECOND, "%s", output());
}

EACH_SAMPLER(losses, other_namespaces_change_nothing)
{
#define UNSHARE "unshare -r --net --ipc --uts --mount --pid --fork --time --monotonic 100000 "
	if (shell(UNSHARE "true"))
		cr_skip_test("cannot make namespaces: %s", output());
	record("$RECORD -- " UNSHARE "plain burn 200");
	assert_about_ms(weight(.function = "hot", .caller = "main"), 200);
	record("unshare --time --monotonic -10 --fork $RECORD -- plain burn 200 ||"
	       "$RECORD -- plain burn 200");
	assert_about_ms(weight(.function = "hot", .caller = "main"), 200);
}

EACH_SAMPLER(losses, nested_recorders_each_get_the_samples)
{
	record("$RECORD -- $RECORD -o middle -- $RECORD --sampler signal -o inner -- plain burn "
	       "200");
	assert_about_ms(weight(.function = "hot", .caller = "main"), 200);
	load_profile("middle");
	assert_about_ms(weight(.function = "hot", .caller = "main"), 200);
	load_profile("inner");
	assert_about_ms(weight(.function = "hot", .caller = "main"), 200);
}

Test(losses, a_gap_is_in_the_profile_and_in_a_warning)
{
	const struct profile *profile = record("$RECORD --sampler signal -- fragile block 400");

	assert_says("of fragile (process ");
	assert_says("block the sampler's signal");
	cr_assert_eq(profile->gaps.count, 1);

	const struct profile_gap *gap = intern_key(&profile->gaps, 0);

	cr_assert_str_eq(profile_string(profile, gap->program), "fragile");
	assert_about_ms(gap->cpu_ns - gap->sampled_ns, 400);
	cr_assert_eq(record("$RECORD --sampler signal -- plain burn 400")->gaps.count, 0);
}

Test(losses, a_child_without_the_preload_is_a_gap)
{
	cr_assert_geq(
		record("$RECORD --sampler signal -- sh -c 'plain-static burn 400; :'")->gaps.count,
		1);
	assert_says("the preload did not start");
}

Test(losses, time_in_the_kernel_is_a_gap_of_the_perf_sampler)
{
	use_sampler("perf");
	cr_assert_eq(record("$RECORD -- plain kernel 400")->gaps.count, 1);
	assert_says("does not sample time in the kernel");
}

EACH_SAMPLER(losses, a_limit_on_file_size_makes_the_buffer_smaller)
{
	record("ulimit -f 4096; $RECORD -F 199 -- plain burn 600");
	assert_about_ms(weight(.function = "hot"), 600);
}

Test(losses, a_profile_that_cannot_be_written_is_kept_elsewhere)
{
	assert_status("TMPDIR=$PWD $RECORD -o /dev/full -- plain burn 100", 1);
	assert_says("No space left");
	record("cat grunning-*/* >grunning.pb.gz; rm -r grunning-*");
	assert_about_ms(weight(.function = "hot"), 100);

	/* The ring does not fit either, so this takes a sampler that needs none. */
	use_sampler("perf");
	record("(ulimit -f 1; TMPDIR=$PWD $RECORD -- sh -c 'exec bash -c \"while ((i++ < 100000)); "
	       "do :; done\"') 2>&1 |"
	       "grep 'File too large' && cat grunning-*/* >grunning.pb.gz");
	cr_assert_gt(count(.file = "bash"), 0);
}

Test(losses, a_trace_whose_writer_was_cut_short_does_not_read_as_whole)
{
	assert_status("grunning trace record -q -o whole -- green shares 5 &&"
		      "grunning trace utilization whole 2>&1 >/dev/null | grep -c . ;"
		      "grep -v trace_partition_end whole >cut && grunning trace utilization cut",
		      0);
	assert_says("running\n0\n");
	assert_says("did not end its trace");
}
