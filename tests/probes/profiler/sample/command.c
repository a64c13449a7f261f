/* `grunning record` as a command: statuses, signals, and what it says when it cannot. */
#include "probes/profiler/sample/event.h"
#include "tests/probes/profiler/sample/fixture.h"

#include <signal.h>
#include <unistd.h>

SUITE(command);

Test(command, the_status_and_the_streams_are_the_commands)
{
	assert_status("echo in | grunning record -q -- sh -c 'cat; exit 42'", 42);
	cr_assert_str_eq(output(), "in\n");
	load_profile("grunning.pb.gz");
}

Test(command, a_command_that_cannot_run_is_reported_as_a_shell_would)
{
	assert_status("grunning record -- no-such-command", 127);
	assert_says("no-such-command: command not found");
	assert_status("touch data && grunning record -- ./data", 126);
	assert_status("echo '#!/no/shell' >script && chmod +x script && grunning record ./script",
		      127);
	cr_assert_neq(access("grunning.pb.gz", F_OK), 0);
}

Test(command, nothing_runs_if_the_profile_could_not_be_written)
{
	assert_status("grunning record -o missing/file -- touch ran", 1);
	assert_says("missing/file");
	cr_assert_neq(access("ran", F_OK), 0);
}

Test(command, bad_usage_is_status_2)
{
	assert_status("grunning record", 2);
	assert_status("grunning record -p $$ -- true", 2);
	assert_status("grunning record -F 0 -- true", 2);
	assert_status("grunning record --sampler magic -- true", 2);
	assert_status("grunning record --wait -e task-clock -- true", 2);
	assert_status("grunning record -e no-such-event -- true", 2);
	assert_says("these work here: task-clock");
}

Test(command, an_event_that_the_machine_lacks_is_explained)
{
	struct sampled_event cycles;

	use_sampler("perf");
	cr_assert_eq(event_parse(&cycles, "cycles", NULL), 0);
	if (event_check(&cycles, NULL) == 0)
		cr_skip_test("this machine counts cycles");
	assert_status("grunning record -e cycles -- touch ran", 1);
	assert_says("no hardware counter");
	assert_says("page-faults");
	cr_assert_neq(access("ran", F_OK), 0);
}

Test(command, ctrl_c_still_writes_the_profile)
{
	int pid = start("exec $RECORD -- plain endless 100");

	await_output("warm");
	kill(-pid, SIGINT);
	cr_assert_eq(finish(pid), 128 + SIGINT, "%s", output());
	load_profile("grunning.pb.gz");
	cr_assert_geq(weight(.function = "hot"), 60 * MILLISECOND);
}

Test(command, a_duration_ends_the_recording_and_not_the_command)
{
	int pid = start("exec $RECORD -d 0.3s -- plain endless 1");

	await_output("waiting for plain to end");
	cr_assert_geq(load_profile("grunning.pb.gz")->duration_ns, 300 * MILLISECOND);
	kill(pid, SIGTERM); /* which is passed on */
	cr_assert_eq(finish(pid), 128 + SIGTERM, "%s", output());
}

Test(command, the_duration_is_the_time_spent_recording)
{
	cr_assert_geq(record("$RECORD -- sh -c 'plain burn 50; sleep 0.5'")->duration_ns,
		      550 * MILLISECOND);
}

Test(command, auto_says_what_it_took_and_why)
{
	drop_privileges();
	use_sampler("perf");
	record("grunning record -- green shares 200");
	assert_says("sampling with perf");
	assert_says("bpf: it needs root");
	cr_assert_gt(count(.account = "tenant/heavy"), 0);
}

Test(command, a_user_can_attach_unless_green_threads_would_go_unseen)
{
	drop_privileges();
	use_sampler("perf");
	record("plain endless 1 >/dev/null & grunning record -d 1s -p $!; status=$?; kill $!; exit "
	       "$status");
	cr_assert_gt(count(.function = "hot", .caller = "main"), 0);
	assert_status("mkfifo ready; green shares 60000 >ready & read -r line <ready;"
		      "grunning record -d 1s -p $!; status=$?; kill $!; exit $status",
		      1);
	assert_says("bpf: it needs root");
	assert_status("grunning record -- embedded-static junk 1", 1);
	assert_says("statically linked");
}

Test(command, recording_ends_with_the_process)
{
	use_sampler("perf");
	record("mkfifo go; cat go & pid=$!;"
	       "grunning record -p $pid 2>&1 | { read -r line; echo >go; cat; }");
	assert_says("wrote grunning.pb.gz");
	assert_status("true & wait; grunning record -p $!", 1);
	assert_says("no process");
}
