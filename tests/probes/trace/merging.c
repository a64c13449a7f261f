/* Many files, hosts, processes and workers on one clock. */
#include "tests/probes/trace/traces.h"

SUITE(merging);

Test(merging, each_host_is_corrected_by_its_own_offset)
{
	put("fast", HEADER "100,sync_abs,,one:192.0.2.1:100:90:ntp\n101,a,x,\n");
	put("slow", HEADER "50,sync_abs,,two:2001:db8::1:50:90:ntp\n53,b,x,\n");
	assert_quietly(run(A_TO_B "fast slow"), "2.000000000");
	assert_quietly(run("cat slow fast | " A_TO_B "-"), "2.000000000");
	cr_assert_str_eq(string(parsed(run(A_TO_B "--json fast slow")), "origin"), "90.000000000");
}

Test(merging, files_of_one_host_keep_their_distance)
{
	put("one", HEADER "100,sync_abs,,h::100:90:ntp\n101,a,x,\n");
	put("two", HEADER "102,sync_abs,,h::102:92.5:ntp\n103,b,x,\n");
	put("unmeasured", HEADER "99,sync_abs,,h::99:99:sys\n104,b,x,\n");
	put("bare", "105,b,x,\n");
	put("drifted", HEADER "102,sync_abs,,h::102:97:ntp\n103,b,x,\n");
	assert_quietly(run(A_TO_B "one two"), "2.000000000");
	assert_quietly(run(A_TO_B "unmeasured one"), "3.000000000");
	assert_quietly(run(A_TO_B "bare one"), "4.000000000");
	assert_warns(run(A_TO_B "drifted one"), "2.000000000", "differ by 5.000 s");
}

Test(merging, a_file_that_cannot_be_placed_is_named)
{
	put("one", HEADER "100,sync_abs,,one::100:90:ntp\n101,a,x,\n");
	put("two", HEADER "100,sync_abs,,two::100:80:ntp\n");
	put("bare", "105,b,x,\n");
	assert_warns(run(A_TO_B "one two bare"), "14.000000000", "bare could not be placed");
	cr_assert_eq(length(parsed(run(A_TO_B "--json one two bare")), "warnings"), 1);
}

Test(merging, each_of_our_traces_has_a_clock_of_its_own)
{
	put("one", OUR_HEADER "0,sync_abs,,h::0:1798176000.000000001:sys\n1,a,x,\n1,END,,\n");
	put("two", OUR_HEADER "0,sync_abs,,h::0:1798176005.000000003:sys\n1,b,x,\n1,END,,\n");
	put("theirs", HEADER "1798176000,sync_abs,,h:192.0.2.1:100:160:ntp\n1798176003,b,x,\n");
	assert_quietly(run(A_TO_B "two one"), "5.000000002");
	assert_quietly(run("cat one two | " A_TO_B "-"), "5.000000002");
	assert_quietly(run(A_TO_B "one theirs"), "1.999999999");
	assert_quietly(run("cat one theirs | " A_TO_B "-"), "1.999999999");
}

Test(merging, threads_belong_to_a_process_and_other_uids_to_all)
{
	put("t", OUR_HEADER "0,trace_source,worker.0,\n"
			    "1,running,thread.1,\n"
			    "2,a,request.1,\n"
			    "4,trace_partition_end,9,\n"
			    "0,trace_partition,10,other\n"
			    "0,trace_source,worker.0,\n"
			    "3,running,thread.1,\n"
			    "7,b,request.1,\n"
			    "8,END,,\n");
	assert_quietly(run(A_TO_B "t"), "5.000000000");
	assert_quietly(run(DURATION "--state running --uid thread.1@9 t"), "3.000000000");
	assert_quietly(run(DURATION "--state running --uid thread.1@10 t"), "5.000000000");
	assert_quietly(run(DURATION "--state running --uid thread.1 t"), "7.000000000");

	json_t *usage = parsed(run(TRACE "utilization --json t"));

	cr_assert_eq(nanos(find(usage, "workers", "uid", "worker.0@9"), "running"), 3 * SECOND);
	cr_assert_eq(nanos(find(usage, "workers", "uid", "worker.0@10"), "running"), 5 * SECOND);
}

Test(merging, two_runs_with_one_process_id_stay_apart)
{
	json_t *usage = parsed(run("cat " OURS " " OURS " | " TRACE "utilization --json -"));

	cr_assert_eq(length(usage, "workers"), 4);
	cr_assert_eq(nanos(find(usage, "workers", "uid", "worker.0@4711~2"), "running"), 8000);
}

Test(merging, a_thread_that_migrates_within_a_nanosecond_keeps_its_slice)
{
	put("t", OUR_HEADER "0,trace_source,worker.2,\n"
			    "2,running,thread.1,\n"
			    "5,dead,thread.1,\n"
			    "0,trace_source,worker.1,\n"
			    "2,runnable,thread.1,worker.1\n"
			    "0,trace_source,worker.0,\n"
			    "1,running,thread.1,\n"
			    "2,wait:io,thread.1,\n"
			    "6,END,,\n");
	assert_quietly(run(DURATION "--state running t"), "4.000000000");
	cr_assert_eq(nanos(parsed(run(TRACE "utilization --json t")), "running"), 4 * SECOND);
}

Test(merging, dropped_records_are_reported_and_their_time_is_not_guessed)
{
	put("t", OUR_HEADER "0,trace_source,worker.0,\n"
			    "0,trace_novelty,,from a later release\n"
			    "1,idle,worker.0,\n"
			    "2,running,thread.1,\n"
			    "7,trace_dropped,worker.0,120\n"
			    "7,idle,worker.0,\n"
			    "7,trace_dropped,,3\n"
			    "9,END,,\n");

	struct result result = run(TRACE "utilization --json t");
	json_t *usage = parsed(result);

	assert_has(result.err, "123 records were dropped");
	cr_assert_eq(number(usage, "dropped"), 123);
	cr_assert_eq(nanos(usage, "lost"), 5 * SECOND);
	cr_assert_eq(nanos(usage, "idle"), 3 * SECOND);
	cr_assert_eq(nanos(usage, "running"), 0);
}
