/* Wait profiles and traces of a process that is already running. */
#include "base/attach.h"
#include "tests/tools/grunning/fixture.h"

#include <unistd.h>

#define HOST TOP_BUILDDIR "/tests/tools/grunning/attach-host"

/* A shell's way to wait, for 30 s at most. */
#define UNTIL(condition)                               \
	"end=$(($(date +%%s) + 30)); until " condition \
	"; do [ $(date +%%s) -lt $end ] || exit 9; sleep 0.05; done; "
#define CHANNELS "ls -l /proc/$p/fd | grep -e pipe: -e socket:"
#define ORDER_IT(word) "echo " word " >next; mv next order; " UNTIL("[ ! -e order ]")
#define IN_BACKGROUND(command) command " 2>log & " UNTIL("grep -qs 'is recording' log")

SUITE(attach);

static int channels_at_rest;

static int count_lines(const char *command, pid_t pid)
{
	return (int)strtol(run("p=%d; %s | wc -l", pid, command).out, NULL, 10);
}

static pid_t start_host(void)
{
	pid_t pid = start("env GRUNNING_ATTACH=1 " HOST);

	channels_at_rest = count_lines(CHANNELS, pid);
	return pid;
}

/* Only the listener is left of our threads, and only its socket of our descriptors. */
static void await_rest(pid_t pid)
{
	output(run("p=%d; " UNTIL("[ $(cat /proc/$p/task/*/comm | grep -c ^grunning-) = 1 ]"),
		   pid));
	cr_assert_eq(count_lines(CHANNELS, pid), channels_at_rest);
}

Test(attach, a_wait_profile_starts_and_stops_any_number_of_times)
{
	pid_t pid = start_host();

	for (int i = 0; i < 2; i++) {
		output(run("grunning record --wait -p %d -d 0.5s -o p", pid));

		const char *stacks = output(run("grunning report p --folded --by reason"));

		assert_has(stacks, "wait:sleep;");
		assert_has(stacks, ";nap_for_ever");
		assert_has(stacks, "runnable;[not started] ");
		await_rest(pid);
	}
}

Test(attach, a_trace_has_the_events_that_were_asked_for)
{
	pid_t pid = start_host();

	output(run("grunning trace record -p %d -d 0.5s --partition db1 -e 'wait:*' -o t", pid));
	assert_has(output(run("cat t")), ",db1,");
	assert_has(output(run("grunning trace summary t")), "wait:sleep");
	cr_assert_eq(count_lines("grep ',running,' t", pid), 0);
}

Test(attach, a_signal_ends_the_recording_and_keeps_it)
{
	output(run(IN_BACKGROUND("grunning record --wait -p %d -o p") "kill $!; wait $!",
		   start_host()));
	assert_has(output(run("cat log; grunning report p")), "wrote p: ");
}

static const char *listeners_switches(pid_t pid)
{
	output(run("p=%d; " UNTIL("grep -lx grunning-attach /proc/$p/task/*/comm >name"), pid));
	output(run(UNTIL("grep -q '^State:.S' $(dirname $(cat name))/status")));
	return output(run("grep ^voluntary $(dirname $(cat name))/status"));
}

Test(attach, the_host_loads_nothing_and_never_wakes_until_it_is_asked)
{
	pid_t pid = start_host();
	const char *before = listeners_switches(pid);

	usleep(1200000);
	cr_assert_str_eq(listeners_switches(pid), before);
	cr_assert_eq(count_lines("grep -e grunning-probes -e libdw /proc/$p/maps", pid), 0);
}

Test(attach, a_process_that_has_not_opted_in_is_left_alone)
{
	pid_t pid = start(HOST);

	output(run("echo old >t"));
	assert_fails(run("grunning record --wait -p %d", pid), 1, "GRUNNING_ATTACH=1");
	assert_fails(run("grunning trace record -p %d -o t", pid), 1, "GRUNNING_ATTACH=1");
	cr_assert_str_eq(output(run("cat t")), "old\n");
	cr_assert_eq(count_lines("grep ^grunning- /proc/$p/task/*/comm", pid), 0);
}

Test(attach, another_user_is_refused_even_root)
{
	if (geteuid())
		cr_skip_test("only root can start a process as another user");

	pid_t pid = start_host();

	output(run("echo change-user >next; mv next order; " UNTIL(
			   "grep -q '^Uid:.12345' /proc/%d/status"),
		   pid));
	assert_fails(run("grunning trace record -p %d -d 0.1s", pid), 1, "only its own user");
}

Test(attach, a_client_that_dies_ends_its_recording)
{
	pid_t pid = start_host();

	output(run(IN_BACKGROUND("grunning record --wait -p %d") "kill -KILL $!; rm log", pid));
	output(run(IN_BACKGROUND("grunning trace record -p %d") "kill -KILL $!", pid));
	await_rest(pid);
	output(run("grunning trace record -p %d -d 0.1s", pid));
}

Test(attach, a_client_that_is_stopped_does_not_outlast_its_duration)
{
	pid_t pid = start_host();

	output(run(
		"p=%d; " IN_BACKGROUND("grunning trace record -p $p -d 1s") "kill -STOP $!; " UNTIL(
			"! grep -qx grunning-trace /proc/$p/task/*/comm") "kill -CONT $!; wait $!",
		pid));
}

Test(attach, one_of_each_kind_runs_at_a_time)
{
	struct result result = run(
		"p=%d; " IN_BACKGROUND("grunning trace record -p $p -o first") //
		"! grunning trace record -p $p -o second && grunning record --wait -p $p -d 0.1s;"
		"status=$?; kill $!; wait $! && exit $status",
		start_host());

	output(result);
	assert_has(result.err, "a trace is running already");
}

Test(attach, a_trace_of_the_programs_own_is_not_stopped_for_it)
{
	output(run(IN_BACKGROUND("grunning trace record -p %d")
			   ORDER_IT("take-over") "kill $!; wait $!; " ORDER_IT("stop"),
		   start_host()));
	assert_has(output(run("cat log")), "the program ended the trace");
}

Test(attach, the_child_of_a_fork_has_a_listener_of_its_own_and_nothing_of_its_parents)
{
	output(run(IN_BACKGROUND("grunning trace record -p %d -o t")
			   ORDER_IT("fork") "kill $!; wait $!",
		   start_host()));

	pid_t child = (pid_t)strtol(output(run("cat child")), NULL, 10);

	await_rest(child);
	output(run("grunning trace record -p %d -d 0.1s --partition child -o t", child));
	assert_has(output(run("cat t")), ",child,");
}

Test(attach, a_host_that_closes_every_descriptor_gets_a_new_listener)
{
	pid_t pid = start("env GRUNNING_ATTACH=1 " HOST " close-all");

	output(run(UNTIL("grunning trace record -p %d -d 0.1s"), pid));
}

Test(attach, a_file_that_takes_the_pipes_number_is_not_written_to)
{
	output(run("echo precious >file"));
	output(run(IN_BACKGROUND("grunning record --wait -p %d")
			   ORDER_IT("reuse-pipe") "kill $!; ! wait $!",
		   start_host()));
	assert_has(output(run("cat log")), "the program closed");
	cr_assert_str_eq(output(run("cat file")), "precious\n");
}

Test(attach, a_host_with_libgrunning_linked_in_is_recorded_too)
{
	pid_t pid = start("env GRUNNING_ATTACH=1 LD_LIBRARY_PATH=" TOP_BUILDDIR
			  "/probes/.libs " SUBJECT "-static yield");

	output(run("grunning trace record -p %d -d 0.1s -q -o t", pid));
	assert_has(output(run("grunning trace summary t")), "runnable");
	output(run("grunning record --wait -p %d -d 0.3s -o p", pid));
	assert_has(output(run("grunning report p --folded")), "yield_for_ever");
}

Test(attach, nonsense_gets_an_error_and_does_no_harm)
{
	pid_t pid = start_host();
	const char *name = output(
		run("grep -o '@" ATTACH_SOCKET_PREFIX ".*' /proc/net/unix | tr -d '@\\n'", pid));
	struct attach_request requests[] = { { .version = 99 },
					     { ATTACH_VERSION, .kind = ATTACH_KINDS },
					     { ATTACH_VERSION, .kind = ATTACH_TRACE } };
	const int errors[] = { -EPROTO, -EPROTO, -EBADF };

	for (size_t i = 0; i < ARRAY_SIZE(requests); i++) {
		int fd = socket(AF_UNIX, SOCK_SEQPACKET, 0);
		struct sockaddr_un address;
		struct attach_reply reply;

		cr_assert(
			!connect(fd, (struct sockaddr *)&address, attach_address(&address, name)));
		cr_assert(send(fd, &requests[i], sizeof(*requests), 0) > 0);
		cr_assert_eq(recv(fd, &reply, sizeof(reply), 0), sizeof(reply));
		cr_assert_eq(reply.error, errors[i]);
		close(fd);
	}
	await_rest(pid);
}

Test(attach, the_listener_does_not_keep_a_process_alive)
{
	output(run("GRUNNING_ATTACH=1 timeout -s KILL 60 " HOST " pthread_exit"));
}

Test(attach, the_listener_does_not_hide_a_deadlock)
{
	assert_has(run("ulimit -c 0; GRUNNING_ATTACH=1 timeout -s KILL 60 " HOST " deadlock").err,
		   "deadlock: all threads");
}

Test(attach, options_that_cannot_apply_are_refused)
{
	assert_fails(run("grunning record --wait -p %d --to folder", getpid()), 2, "no --to");
	assert_fails(run("grunning trace record -p %d -- true", getpid()), 2, "not both");
	assert_fails(run("grunning trace record -d 1s -- true"), 2, "needs -p");
}
