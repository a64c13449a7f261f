/*
 * Blocking calls, announced and not, with sockets and pinning, beside a hog that keeps the monitor
 * busy. Nobody scans here, so no call may see EINTR.
 */
#include "stress/harness/scenario.h"

#include <poll.h>
#include <time.h>

static grt_io *sockets[2];

static void sleep_in_kernel(struct actor *self)
{
	struct timespec time = { .tv_nsec = pick(self, 1 << (12 + pick(self, 11))) };
	int result = pick(self, 4) ? nanosleep(&time, NULL) : poll(NULL, 0, 1);

	expect(self, !result, "a blocking call was interrupted");
}

static void run_announcer(struct actor *self)
{
	while (keep_running()) {
		work(self, 256);
		grt_blocking_begin();

		int64_t before = grunning_time();

		sleep_in_kernel(self);
		expect(self, grunning_time() == before, "an announced call was billed as running");
		grt_blocking_end();
		count_event(self, SYSCALLS, 1);
		step(self, "made a blocking call");
	}
}

/* Computes for long enough to be preempted, and blocks at any moment of that. */
static void run_blocker(struct actor *self)
{
	while (keep_running()) {
		work(self, 1 << pick(self, 18));
		sleep_in_kernel(self);
		if (!pick(self, 4))
			yield(self);
	}
}

static void run_pinner(struct actor *self)
{
	while (keep_running()) {
		bool noswitch = pick(self, 2);

		must(self, noswitch ? grt_noswitch_begin() : grt_pin());

		const void *home = kernel_thread();

		for (unsigned left = pick(self, 8); left; left--) {
			if (pick(self, 2))
				yield(self);
			else
				sleep_up_to(self, 100 * MICROSECOND);
			expect(self, kernel_thread() == home, "it moved while it was pinned");
		}
		must(self, noswitch ? grt_noswitch_end() : grt_unpin());
		count_event(self, PINS, 1);
		yield(self);
	}
}

static void run_client(struct actor *self)
{
	for (unsigned char sent = 0, echoed; keep_running(); sent++) {
		int64_t deadline;
		ssize_t result;

		expect(self, grt_write(sockets[0], &sent, 1, GRT_FOREVER) == 1, "a write failed");
		do {
			deadline = pick_deadline(self);
			result = grt_read(sockets[0], &echoed, 1, deadline);
		} while (result < 0 && timed_out(self, (int)result, deadline));
		expect(self, result == 1 && echoed == sent, "the echo was wrong");
		count_event(self, MESSAGES, 1);
		step(self, "read a socket");
	}
	must(self, grt_io_close(sockets[0]));
}

static void run_server(struct actor *self)
{
	ssize_t result;

	for (char byte; (result = grt_read(sockets[1], &byte, 1, GRT_FOREVER)) == 1;) {
		step(self, "read a socket");
		expect(self, grt_write(sockets[1], &byte, 1, GRT_FOREVER) == 1, "a write failed");
	}
	expect(self, !result, "a read returned %zd", result);
	must(self, grt_io_close(sockets[1]));
}

static void set_up_blocking(struct actor *coordinator)
{
	int fds[2];

	must(coordinator, socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds));
	for (int i = 0; i < 2; i++)
		must(coordinator, grt_io_open(&sockets[i], fds[i]));
	add_actors(2 * shm->workers, "announcer", run_announcer, WATCHED);
	add_actors(shm->workers, "blocker", run_blocker, WATCHED);
	add_actors(2, "pinner", run_pinner, WATCHED);
	add_actors(1, "client", run_client, WATCHED);
	add_actors(1, "server", run_server, WATCHED);
	add_actors(1, "hog", run_hog, WATCHED);
	add_actors(1, "observer", run_observer, 0);
}

const struct scenario blocking_scenario = {
	.name = "blocking",
	.about = "blocking calls, announced and not, sockets and pinning, with no EINTR",
	.paths = BIT(SYSCALLS) | BIT(HANDOFFS) | BIT(MESSAGES) | BIT(PINS),
	.quantum_ns = 500 * MICROSECOND,
	.set_up = set_up_blocking,
};
