/* GRUNNING_TRACE and `grunning trace record`, and the ways in which a process or a file can end. */
#include "tests/probes/trace/recording.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>

SUITE(record);

#define TRACED "env", "GRUNNING_TRACE=t", TICKER
#define RECORD GRUNNING, "trace", "record"

Test(record, processes_of_one_command_share_the_file_and_its_clock)
{
	int64_t last = 0;

	expect_status(RUN(RECORD, "-o", "t", "--", "sh", "-c",
			  "cd /; $0 tick=2; $0 tock=5000 & $0 tock=5000; wait; $0 tick=1; exit 7",
			  TICKER),
		      7);
	assert_has(slurp("run.err"), "wrote t: 10003 events, 0 dropped");
	read_trace("t");
	cr_assert(has_end() && count_rows("trace_partition_end", NULL, NULL) == 4);
	for_each_row(row) {
		if (is(row->event, "tick") || is(row->event, "tock"))
			cr_assert(is(row->partition, row->tid));
		if (is(row->event, "tick")) {
			cr_assert_geq(row->time, last);
			last = row->time;
		}
	}
}

Test(record, options_reach_the_program)
{
	expect_status(RUN(RECORD, "-qe", "test/tock", "--partition", "db,1", "--buffer", "4",
			  TICKER, "tick=9", "tock=100000"),
		      0);
	read_trace("grunning.trace");
	cr_assert(!count_rows("tick", NULL, NULL) && count_rows("trace_partition", "db,1", NULL));
	cr_assert_eq(count_rows("tock", NULL, NULL) + dropped(), 100000);
	assert_has(slurp("run.err"), "events were dropped");
}

Test(record, mistakes_are_named)
{
	expect_status(RUN(RECORD), 2);
	expect_status(RUN(RECORD, "-e", "a=b", "true"), 2);
	assert_has(slurp("run.err"), "'a=b'");
	put("grunning.trace", "the last run");
	expect_status(RUN(RECORD, "no-such-command"), 127);
	cr_assert_str_eq(slurp("grunning.trace"), "the last run");
	expect_status(RUN(RECORD, "-o", "no/t", "true"), 1);
	assert_has(slurp("run.err"), "cannot write no/t");
	expect_status(RUN(RECORD, "true"), 0);
	assert_has(slurp("run.err"), "no process used grunning");
	expect_status(RUN(RECORD, "-e", "tikc", TICKER, "tick=1"), 0);
	assert_has(slurp("run.err"), "no event matched 'tikc'");
	expect_status(RUN("env", "GRUNNING_TRACE=no/t", TICKER, "tick=1"), 0);
	assert_has(slurp("run.err"), "GRUNNING_TRACE: cannot write no/t: No such file");
	expect_status(RUN("env", "GRUNNING_TRACE_BUFFER=lots", TRACED), 0);
	assert_has(slurp("run.err"), "not 'lots'");
}

Test(record, a_signal_reaches_the_command_and_the_trace_is_kept)
{
	pid_t recorder = START("run", RECORD, "-o", "t", TICKER, "tick=3", "await=never");

	await_text("t", "tick,test.1,2\n");
	kill(recorder, SIGTERM);
	expect_status(finish(recorder), 128 + SIGTERM);
	read_trace("t");
	cr_assert(count_rows("tick", NULL, NULL) == 3 &&
		  !count_rows("trace_partition_end", NULL, NULL));
}

Test(record, a_later_run_replaces_the_file_but_a_bystander_does_not)
{
	expect_status(RUN(TRACED, "tick=100"), 0);
	expect_status(RUN(TRACED, "tock=1"), 0);
	expect_status(RUN("env", "GRUNNING_TRACE=t", GRUNNING, "--version"), 0);
	read_trace("t");
	cr_assert(!count_rows("tick", NULL, NULL) && count_rows("tock", NULL, NULL) == 1);
}

Test(record, a_crash_leaves_what_was_drained)
{
	pid_t child = START("run", TRACED, "tick=1000", "await=go", "tock=9999", "crash");

	await_text("t", ",999\n");
	touch("go");
	expect_status(finish(child), 128 + SIGKILL);
	read_trace("t");
	cr_assert(count_rows("tick", NULL, NULL) == 1000 && !has_end());
}

Test(record, half_a_line_from_a_killed_process_does_not_spoil_the_next)
{
	expect_status(RUN(RECORD, "-o", "t", "sh", "-c",
			  "$0 tick=1; printf 0.001,ti >>t; $0 tick=1; printf 0.0 >>t", TICKER),
		      0);
	read_trace("t");
	cr_assert(count_rows("tick", NULL, NULL) == 2 && has_end());
}

Test(record, a_forked_child_repeats_nothing_and_may_join)
{
	expect_status(RUN(TRACED, "tick=5", "fork=0", "fork=0", "fork=1", "tick=5"), 0);
	read_trace("t");
	cr_assert_eq(count_rows("tick", NULL, NULL), 10);
	cr_assert_eq(count_rows("tock", NULL, NULL), 1);
	cr_assert(count_rows("trace_partition_end", NULL, NULL) == 2 && has_end());
}

Test(record, the_drain_does_not_keep_a_process_alive)
{
	expect_status(RUN(TRACED, "tick=1", "leave"), 0);
	read_trace("t");
	cr_assert(count_rows("tick", NULL, NULL) == 1 && has_end());
}

Test(record, a_full_disk_ends_the_trace_at_a_whole_line_and_spares_the_program)
{
	expect_status(RUN(TRACED, "disk=10001", "tick=50000"), 0);
	assert_has(slurp("run.err"), "cannot write t: File too large");
	cr_assert_eq(strchr(slurp("t"), '\0')[-1], '\n');
	read_trace("t");
	cr_assert(count_rows("tick", NULL, NULL) > 100 && !has_end());
}

Test(record, a_descriptor_that_the_program_took_over_is_left_alone)
{
	expect_status(RUN(TRACED, "close", "tick=1"), 0);
	assert_has(slurp("run.err"), "closed the descriptor");
	cr_assert_str_empty(slurp("precious"));
}

static int open_pipe(void)
{
	cr_assert_eq(mkfifo("t", 0600), 0);
	return open("t", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

Test(record, a_pipe_gets_the_whole_trace)
{
	int keeps_it_open = open_pipe();
	pid_t child = START("run", TRACED, "touch=opened", "tick=50000");

	while (access("opened", F_OK))
		usleep(1000);
	cr_assert_eq(finish(START("cat", "cat", "t")), 0);
	expect_status(finish(child), 0);
	close(keeps_it_open);
	read_trace("cat.out");
	cr_assert(count_rows("tick", NULL, NULL) == 50000 && has_end());
}

Test(record, a_closed_pipe_spares_the_program)
{
	int reader = open_pipe();
	pid_t child = START("run", TRACED, "touch=opened", "await=closed", "tick=1");

	while (access("opened", F_OK))
		usleep(1000);
	close(reader);
	touch("closed");
	expect_status(finish(child), 0);
	assert_has(slurp("run.err"), "Broken pipe");
}

Test(record, a_pipe_that_nobody_empties_stalls_neither_program_nor_exit)
{
	int reader = open_pipe();

	expect_status(RUN(TRACED, "tick=500000"), 0);
	assert_has(slurp("run.err"), "stopped reading");
	close(reader);
}
