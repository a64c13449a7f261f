/* Summary, concurrency, rate and utilization, as tables, JSON and plots; and the export. */
#include "tests/probes/trace/traces.h"

#include <unistd.h>

SUITE(views);

Test(views, a_summary_counts_events_and_adds_up_states)
{
	json_t *summary = parsed(run(TRACE "summary --json " OURS));
	json_t *thread = item(summary, "threads", 0);

	cr_assert_str_eq(string(summary, "origin"), "1798176000.123456789");
	cr_assert_eq(number(summary, "count"), 17);
	cr_assert_eq(nanos(summary, "span"), 50000);
	cr_assert_eq(number(find(summary, "types", "type", "thread"), "entities"), 2);
	cr_assert_eq(number(find(summary, "events", "event", "running"), "count"), 4);
	cr_assert_eq(nanos(find(summary, "states", "state", "running"), "sum"), 45000);
	cr_assert_str_eq(string(thread, "name"), "scan, filter");
	cr_assert_eq(nanos(thread, "running"), 27000);
	cr_assert_eq(nanos(thread, "runnable"), 2000);
	cr_assert_eq(nanos(thread, "waiting"), 10000);
	cr_assert_eq(nanos(item(summary, "threads", 1), "syscall"), 3000);

	const char *table = output(run(TRACE "summary -n 1 " OURS));

	assert_has(table, "17 events in 1 file, over 50.0us from 2026-12-25 05:20:00 UTC");
	assert_has(table, "thread.1  scan, filter   27.0us        0    2.00us   10.0us       2\n"
			  "and 1 more");
	assert_has(output(run(TRACE "summary --type query " OURS)), "2 events");
	assert_has(output(run(TRACE "summary --svg s.svg /dev/null")), "0 events");
}

Test(views, concurrency_has_the_mean_and_peak_of_each_step)
{
	cr_assert_str_eq(
		output(run(TRACE "concurrency --from exec_start --to exec_stop --step 2s " LEGACY)),
		"SECONDS   MEAN  PEAK\n"
		"      2  1.250     2\n"
		"      4  1.500     2\n"
		"      6  1.000     1\n"
		"\n"
		"peak 2, mean 1.286, ranges 2\n");

	json_t *running = parsed(run(TRACE "concurrency --json --step 10us " OURS));

	cr_assert_eq(number(running, "peak"), 2);
	cr_assert_float_eq(real(item(running, "steps", 0), "mean"), 1.8, 1e-9);
	assert_fails(run(TRACE "concurrency " LEGACY), 2, "give --from and --to");
}

Test(views, a_rate_is_of_whole_steps)
{
	cr_assert_str_eq(output(run(TRACE "rate --event 'exec_*' --event DONE --step 4s " COMPACT)),
			 "SECONDS  exec_*/s  DONE/s\n"
			 "      0      0.50    0.00\n"
			 "      4      0.50    0.00\n"
			 "      8      0.00    0.25\n"
			 "  count         4       1\n");

	json_t *all = item(parsed(run(TRACE "rate --json --step 500ms " COMPACT)), "series", 0);

	cr_assert_eq(number(all, "count"), 7);
	cr_assert_eq(length(all, "steps"), 17);
	cr_assert_float_eq(real(item(all, "steps", 7), "rate"), 2, 1e-9);
	assert_fails(run(TRACE "rate --step 1ns " COMPACT), 1, "the most is 1000000");
	assert_fails(run(TRACE "rate /dev/null"), 1, "there are no events");
}

Test(views, utilization_accounts_for_all_of_a_workers_time)
{
	cr_assert_str_eq(
		output(run(TRACE "utilization " OURS)),
		"WORKER    RUNNING      %  SYSCALL     %  SCHEDULER     %    IDLE      %   TOTAL\n"
		"worker.0   8.00us  20.0%        0  0.0%     3.00us  7.5%  29.0us  72.5%  40.0us\n"
		"worker.1   37.0us  92.5%   3.00us  7.5%          0  0.0%       0   0.0%  40.0us\n"
		"all        45.0us  56.2%   3.00us  3.8%     3.00us  3.8%  29.0us  36.2%  "
		"80.0us\n");
	cr_assert_eq(nanos(parsed(run(TRACE "utilization --json --uid worker.1 " OURS)), "total"),
		     40000);
}

Test(views, spare_workers_do_not_count_as_idle_processors)
{
	put("t", OUR_HEADER "0,trace_processors,,1\n"
			    "0,trace_source,worker.0,10\n0,scheduler,worker.0,\n1,running,thread.1,"
			    "\n9,dead,thread.1,\n9,idle,worker.0,\n"
			    "0,trace_source,worker.1,11\n0,idle,worker.1,\n"
			    "0,trace_source,worker.2,12\n0,idle,worker.2,\n10,END,,\n");
	assert_has(output(run(TRACE "utilization t | tr -s ' '")),
		   "\nprocessors (1) 8.00s 80.0% 1.00s 10.0% 1.00s 10.0% 10.0s\n");

	json_t *all = parsed(run(TRACE "utilization --json t"));

	cr_assert_eq(nanos(json_object_get(all, "processors"), "idle"), SECOND);
	cr_assert_eq(nanos(all, "idle"), 21 * SECOND);
	assert_has(output(run(TRACE "utilization --uid worker.1 t")), "\nall ");
}

Test(views, without_workers_a_range_says_what_running_is)
{
	json_t *usage =
		parsed(run(TRACE "utilization --from exec_start --to exec_stop --json " CURRENT));

	cr_assert_eq(nanos(find(usage, "workers", "uid", "task.0"), "running"), 3 * SECOND);
	cr_assert_eq(nanos(find(usage, "workers", "uid", "task.0"), "idle"), 2250 * MILLISECOND);
	cr_assert_eq(nanos(find(usage, "workers", "uid", "task.1"), "idle"), 1500 * MILLISECOND);
	assert_fails(run(TRACE "utilization " CURRENT), 1, "there are no workers in this trace");
}

Test(views, a_plot_draws_the_levels_to_scale)
{
	put("t", "0,a,x,\n1,a,y,\n3,b,y,\n4,b,x,\n");

	/* The chart is from 110 to 900 across, and from 374 up to 94. */
	assert_has(output(run(TRACE "concurrency --from a --to b --svg - t")),
		   "M110 374.0V234.0H307.5V94.0H702.5V234.0H900.0V374.0Z");
}

#define ODD "</text><script>&%22\\%1B[31m%0A%FF%EF%BF%BF%E2%80%AE%E2%80%AC😀"
#define ODD_IN_JSON "</text><script>&\"\\\033[31m\n\\xff\xef\xbf\xbf\xe2\x80\xae\xe2\x80\xac😀"

static const char *const views[] = {
	"summary",
	"rate --event '<*'",
	"concurrency --from '<*' --to b",
	"utilization --from '<*' --to b",
	"utilization",
};

static void put_odd_trace(void)
{
	put("t",
	    OUR_HEADER "0,trace_source,worker.0,\n1,name,thread.1," ODD "\n1,running,thread.1,\n"
		       "2," ODD "," ODD "," ODD "\n3,b," ODD ",\n4,END,,\n");
}

Test(views, users_text_stays_text_on_terminals_and_in_json)
{
	put_odd_trace();
	for (size_t i = 0; i < ARRAY_SIZE(views); i++) {
		struct result table = run(TRACE "%s t", views[i]);
		struct result json = run(TRACE "%s --json t", views[i]);

		cr_assert(!strpbrk(output(table), "\033\xff\xae"), "%s", table.out);
		cr_assert(parsed(json) && !strpbrk(json.out, "\033\xff\xae"), "%s", json.out);
	}
	cr_assert_str_eq(string(item(parsed(run(TRACE "summary --json t")), "threads", 0), "name"),
			 ODD_IN_JSON);
	find(parsed(run(TRACE "export t")), "traceEvents", "name", ODD_IN_JSON);
	assert_fails(run(DURATION "--from zzzzzz --to b t"), 1, "\\x1b[31m\\x0a");
}

Test(views, users_text_stays_text_in_plots)
{
	need("xmllint");
	put_odd_trace();
	for (size_t i = 0; i < ARRAY_SIZE(views); i++) {
		output(run(TRACE "%s --svg p.svg t", views[i]));
		assert_seconds(
			run("echo $(xmllint --xpath 'count(//*[local-name()=\"script\"])' p.svg)"),
			"0");
		cr_assert_eq(run("grep -E 'nan|inf' p.svg").status, 1);
	}
	assert_has(output(run(TRACE "summary --svg - t | xmllint --xpath 'string(/)' -")),
		   "</text><script>&\"\\\\x1b[31m");
}

Test(views, an_output_never_replaces_a_trace)
{
	output(run("cp " CURRENT " a.prof && cp a.prof b.prof && cp a.prof c"));
	assert_fails(run(TRACE "summary --svg *.prof"), 2, "a.prof looks like a trace");
	assert_fails(run(TRACE "export -o c c"), 2, "c looks like a trace");
	assert_fails(run(TRACE "export -o absent/x c"), 1, "cannot write absent/x");
	assert_fails(run(TRACE "export c >/dev/full"), 1, "cannot write to standard output");
	put("old.json", "old");
	assert_fails(run(TRACE "export -o old.json /bin/sh"), 1, "not a text file");
	cr_assert_str_eq(output(run("cmp a.prof b.prof && cmp a.prof c && cat old.json")), "old");
}

/* What Chrome's DevTools make of the export of a trace; see engine/parse.mjs. */
static json_t *seen_by_devtools(const char *trace)
{
	need("node");
	if (run("'" HERE "/engine/get' --path").status)
		cr_skip_test("@paulirish/trace_engine is not installed; run "
			     "tests/probes/trace/engine/get");
	output(run(TRACE "export -o out.json %s", trace));
	return parsed(run("node '" HERE "/engine/parse.mjs' \"$('" HERE
			  "/engine/get' --path)\" out.json"));
}

Test(views, devtools_finds_the_tracks_and_the_arrow)
{
	json_t *seen = seen_by_devtools(OURS);
	json_t *worker = find(seen, "tracks", "name", "worker.1");
	json_t *thread = find(seen, "tracks", "name", "thread.1 scan, filter");

	cr_assert_str_eq(string(worker, "group"), "workers of ./server 4711");
	cr_assert_str_eq(string(worker, "slices"),
			 "thread.2 12,thread.2 3,thread.2 6,thread.1 scan, filter 19");
	cr_assert_str_eq(string(thread, "group"), "green threads of ./server 4711");
	cr_assert_str_eq(string(thread, "slices"),
			 "runnable 1,running 8,wait:mutex 10,runnable 1,running 19");
	cr_assert_eq(length(seen, "arrows"), 1);
	cr_assert_str_eq(json_string_value(item(seen, "arrows", 0)),
			 "thread.2 at 30 to thread.1 scan, filter at 31");
}

Test(views, devtools_opens_a_fresh_recording_whole)
{
	output(run(TRACE "record -o t " TOP_BUILDDIR "/tests/probes/trace/unaware"));

	json_t *seen = seen_by_devtools("t");
	long wakes = strtol(output(run("grep -cE ',runnable,[^,]*,.' t")), NULL, 10);

	cr_assert_gt(wakes, 0);
	cr_assert_eq((long)length(seen, "arrows"), wakes);
	cr_assert_gt(number(find(seen, "tracks", "name", "worker.0"), "count"), 0);
}

Test(views, a_thread_that_is_woken_twice_before_it_runs_has_both_arrows)
{
	put("t", OUR_HEADER "0,trace_source,worker.0,\n0,running,thread.2,\n0,wait:io,thread.1,\n"
			    "1,runnable,thread.1,thread.2\n2,wait:suspended,thread.1,\n"
			    "3,runnable,thread.1,thread.2\n4,dead,thread.2,\n4,running,thread.1,\n"
			    "5,dead,thread.1,\n6,END,,\n");

	json_t *seen = seen_by_devtools("t");

	cr_assert_eq(length(seen, "arrows"), 2);
	cr_assert_str_eq(json_string_value(item(seen, "arrows", 0)),
			 "thread.2 at 1000000 to thread.1 at 2000000");
}

Test(views, devtools_opens_radicals_profiles)
{
	cr_assert_str_eq(
		string(find(seen_by_devtools(LEGACY), "tracks", "name", "task.0"), "slices"),
		"NEW 7000000");
}

Test(views, devtools_loses_no_slice_to_rounding)
{
	FILE *file = fopen("t", "we");

	cr_assert(file);
	fputs(OUR_HEADER "0,trace_source,worker.0,\n", file);
	for (int i = 0; i < 2000; i++)
		fprintf(file, "0.%09d,%s,thread.1,\n", i * 1237, i % 2 ? "wait:io" : "running");
	fputs("1,END,,\n", file);
	fclose(file);
	cr_assert_eq(number(find(seen_by_devtools("t"), "tracks", "name", "thread.1"), "count"),
		     2000);
}
