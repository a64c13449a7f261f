/* `grunning report` on many windows: adding them up, choosing them by time, and gaps. */
#include "tests/tools/grunning/fixture.h"

#include "base/time.h"

SUITE(folders);

/* Ten seconds in which `a` has 1 s, and `b` as many tenths as given. */
static void window(int64_t start, int process, int64_t tenths)
{
	struct profile *profile = empty_profile();

	add_samples(profile, "a/q1", "t", 1, "main;scan", 100);
	add_samples(profile, "b/q1", "t", 2, "main;sort", 10 * tenths);
	profile_add_account(profile, "a", &(struct profile_account){ .cpu_ns = SECOND });
	save_window(profile, "f", start, process);
}

/* From 14:04 to 14:07, with `b` busy in the minute after 14:05. */
static void record_three_minutes(void)
{
	for (int i = -6; i < 12; i++)
		window(AT_14_05 + i * WINDOW, 7, i >= 0 && i < 6 ? 50 : 1);
}

static int64_t files(const char *options)
{
	return number(parsed(run("grunning report f --json %s", options)), "files");
}

Test(folders, totals_are_the_sums_of_the_files)
{
	record_three_minutes();

	json_t *all = parsed(run("grunning report f --json")), *step;
	int64_t total = 0;
	size_t i;

	cr_assert_eq(number(all, "total"), (18 * 1000 + 6 * 5000 + 12 * 100) * MILLISECOND);
	cr_assert_eq(number(all, "duration_ns"), 180 * SECOND);
	cr_assert_eq(number(json_object_get(find(all, "accounts", "path", "a"), "exact"), "cpu_ns"),
		     18 * SECOND);
	cr_assert_eq(number(find(all, "functions", "name", "scan"), "self"), 18 * SECOND);
	json_array_foreach(json_object_get(all, "steps"), i, step)
		total += number(step, "total");
	cr_assert_eq(total, number(all, "total"));
	cr_assert_str_eq(output(run("grunning report f --folded")),
			 output(run("grunning report f/* --folded")));
}

Test(folders, tenants_are_shown_over_time)
{
	record_three_minutes();
	assert_has(output(run("grunning report f --by time --step 1m")),
		   "Windows:  18, from 2023-11-14 14:04:00 to 2023-11-14 14:07:00 UTC\n");
	assert_has(output(run("grunning report f --step 1m")),
		   "TIME        ALL      b      a  REST\n"
		   "14:04:00  11.0%   1.0%  10.0%  0.0%\n"
		   "14:05:00  60.0%  50.0%  10.0%  0.0%\n"
		   "14:06:00  11.0%   1.0%  10.0%  0.0%\n");
	assert_has(output(run("grunning report f --by time --account b")), "ALL   b/q1");
}

Test(folders, a_time_can_be_typed_in_many_ways)
{
	static const char *const ways[] = { "14:05",
					    "14:05:00",
					    "'2023-11-14 14:05'",
					    "2023-11-14T14:05:00Z",
					    "2023-11-14T15:05:00.000+01:00",
					    "'14:05 UTC'",
					    "@1699970700",
					    "1699970700" };

	record_three_minutes();
	for (size_t i = 0; i < ARRAY_SIZE(ways); i++)
		cr_assert_eq(number(parsed(run("grunning report f --json --since %s", ways[i])),
				    "start_ns"),
			     AT_14_05, "%s", ways[i]);
	cr_assert_eq(files("--since 14:05 --until 14:06"), 6);
	cr_assert_eq(files("--since 14:05:15 --until 14:05:16"), 1);
	cr_assert_eq(files("--until 14:05"), 6);
	cr_assert_eq(files("--since 14:00 --until 14:30"), 18);
	cr_assert_eq(files("--since 2023-11-14"), 18);
	cr_assert_eq(
		number(parsed(run("TZ=XST-2 grunning report f --json --since 16:05")), "start_ns"),
		AT_14_05);
	assert_fails(run("grunning report f --since 14:30"), 1,
		     "the files start from 2023-11-14 14:04:00");
	assert_fails(run("grunning report f --since 14:06 --until 14:05"), 2,
		     "not after its start");
	assert_fails(run("grunning report f --since 14"), 2, "a time such as 14:05");
	assert_fails(run("grunning report f --since 2023-02-30"), 2, "a time such as 14:05");
}

Test(folders, a_range_may_cross_midnight_or_count_back_from_now)
{
	int64_t midnight = AT_14_05 + (9 * 60 + 55) * 60 * SECOND, now = read_clock(CLOCK_REALTIME);

	for (int i = -12; i < 12; i++)
		window(midnight + i * WINDOW, 7, 1);
	cr_assert_eq(files("--since 23:59 --until 00:01"), 12);
	window(now - 3600 * SECOND, 7, 1);
	window(now - 60 * SECOND, 7, 1);
	cr_assert_eq(files("--since 30m"), 1);
	cr_assert_eq(files("--since '2h ago' --until 30m"), 1);
}

Test(folders, files_of_any_name_are_judged_by_what_they_hold)
{
	record_three_minutes();
	output(run("n=100; for file in f/*; do n=$((n - 1)); mv $file f/$n.pprof; done"));
	cr_assert_eq(files("--since 14:05 --until 14:06"), 6);
}

Test(folders, gaps_and_dropped_windows_are_visible)
{
	window(AT_14_05, 7, 1);
	window(AT_14_05 + 3 * WINDOW, 7, 1);
	window(AT_14_05 + 9 * WINDOW, 8, 1);

	const char *text = output(run("grunning report f | tr -s ' '"));
	json_t *all = parsed(run("grunning report f --json"));

	assert_has(text, "; 2 gaps, 2 dropped\n");
	assert_has(
		text,
		"\n14:05:10 - - - - gap of 20.0s: 2 windows dropped by process 7\n14:05:30 11.0%");
	assert_has(text, "\n14:05:40 - - - - gap of 50.0s\n");
	cr_assert_eq(number(all, "duration_ns"), 3 * WINDOW);
	cr_assert_eq(number(json_array_get(json_object_get(all, "gaps"), 0), "dropped"), 2);
}

Test(folders, processes_that_share_a_folder_add_up)
{
	for (int i = 0; i < 3; i++) {
		window(AT_14_05 + i * WINDOW, 7, 1);
		if (i != 1)
			window(AT_14_05 + i * WINDOW, 8, 1);
	}

	const char *text = output(run("grunning report f --by time | tr -s ' '"));

	assert_has(text, " in 30.0s\n");
	assert_has(text, "\n14:05:00 22.0% ");
	assert_has(text, "1 window dropped by process 8\n14:05:10 11.0% ");
}

Test(folders, other_kinds_and_bad_files_are_left_out_and_said_to_be)
{
	struct profile *waits;

	record_three_minutes();
	cr_assert_eq(profile_create(&waits, "wait"), 0);
	profile_add_type(waits, "delay", "nanoseconds");
	save_window(waits, "f", AT_14_05, 7);
	output(run("truncate -s 50 f/cpu-20231114T140510*; echo x >f/.grunning-1.tmp"));

	struct result result = run("grunning report f");

	assert_has(output(result), "Windows:  17, ");
	assert_has(result.out, "1 gap, 1 dropped; 1 left out\n");
	assert_has(result.err, "is left out: cut short");
	cr_assert_eq(files("--kind wait"), 1);
	assert_fails(run("grunning report f/*"), 1, "cut short");
	assert_fails(run("grunning report f --kind heap"), 1, "no heap profile");
	assert_fails(run("cp f/wait* w; cp f/cpu-*T140500* c; grunning report c w"), 1,
		     "w: no value is called 'cpu'");
	assert_fails(run("mkdir empty; grunning report empty"), 1, "has no files");
}

Test(folders, a_long_recording_gets_few_rows_and_keeps_its_sums)
{
	json_t *step;
	int64_t total = 0;
	size_t i;

	for (i = 0; i < 400; i++)
		window(AT_14_05 + 3 * SECOND + (int64_t)i * WINDOW, 7, 1);

	json_t *all = parsed(run("grunning report f --by time --json"));

	json_array_foreach(json_object_get(all, "steps"), i, step)
		total += number(find(step, "accounts", "path", "a"), "total");
	cr_assert_eq(total, 400 * SECOND);
	cr_assert_eq(number(all, "step_ns"), 300 * SECOND);
}

Test(folders, unique_names_are_bounded_and_crowd_out_no_tenant)
{
	struct profile *profile = empty_profile();
	char path[32];

	for (int i = 0; i < 270000; i++) {
		snprintf(path, sizeof(path), "a/%d", i);
		add_samples(profile, path, "t", 1, "main", 1);
	}
	add_samples(profile, "late", "t", 1, "main", 500);
	save(profile, "p");

	json_t *all = parsed(run("grunning report p --by account --json -n 4"));

	cr_assert_eq(number(find(all, "accounts", "path", "a"), "samples"), 270000);
	cr_assert_eq(number(find(all, "accounts", "path", "a/(other)"), "samples"),
		     270000 - (256 * 1024 - 2));
	cr_assert_eq(number(find(all, "accounts", "path", "late"), "samples"), 500);
}
