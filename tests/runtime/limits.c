/* At the system's limits: backlogs, descriptors and kernel threads. */
#include "libgrunning/seam.h"
#include "tests/runtime/harness.h"

#include <poll.h>
#include <sys/resource.h>
#include <sys/un.h>

#define CLIENTS 10
#define BLOCKERS 12

static struct sockaddr_un address = { .sun_family = AF_UNIX };
static socklen_t address_size = sizeof(address);
static int fds[2];
static bool stop;
static unsigned started;

static grt_io *open_io(int fd)
{
	grt_io *io;

	equal(grt_io_open(&io, fd), 0);
	return io;
}

static grt_io *unix_socket(void)
{
	return open_io(socket(AF_UNIX, SOCK_STREAM, 0));
}

static int dial(grt_io *io, int64_t deadline)
{
	return grt_connect(io, (struct sockaddr *)&address, address_size, deadline);
}

/* The kernel picks the name. Returns with one connection waiting, which fills the backlog. */
static grt_io *full_listener(void)
{
	grt_io *listener = unix_socket();
	int fd = grt_io_fd(listener);

	check(!bind(fd, (struct sockaddr *)&address, sizeof(sa_family_t)) && !listen(fd, 0));
	equal(getsockname(fd, (struct sockaddr *)&address, &address_size), 0);
	equal(dial(unix_socket(), GRT_NO_WAIT), 0);
	return listener;
}

static int expected;

static void connect_as_expected(void *io)
{
	equal(dial(io, GRT_FOREVER), expected);
}

static grt_thread *start_waiting(void (*fn)(void *), void *arg)
{
	grt_thread *thread = spawn(fn, arg);

	await_state(thread, GRUNNING_WAIT_IO);
	return thread;
}

GREEN_TEST(shortage, connecting_waits_for_room_in_a_unix_backlog, .workers = 1)
{
	grt_io *listener = full_listener(), *peer;
	grt_thread *clients[CLIENTS];

	for (int i = 0; i < CLIENTS; i++)
		clients[i] = start_waiting(connect_as_expected, unix_socket());
	for (int i = 0; i <= CLIENTS; i++)
		equal(grt_accept(&peer, listener, NULL, NULL, GRT_FOREVER), 0);
	for (int i = 0; i < CLIENTS; i++)
		join(clients[i]);
}

GREEN_TEST(shortage, a_wait_for_a_backlog_ends_as_other_waits_do, .workers = 1)
{
	grt_io *listener = full_listener(), *io = unix_socket();

	equal(dial(io, GRT_NO_WAIT), -ETIMEDOUT);
	equal(dial(io, soon()), -ETIMEDOUT);
	expected = -ECANCELED;

	grt_thread *client = start_waiting(connect_as_expected, io);

	grt_cancel(client);
	join(client);
	expected = -EBADF;
	client = start_waiting(connect_as_expected, io);
	grt_io_close(io);
	join(client);
	expected = -ECONNREFUSED;
	client = start_waiting(connect_as_expected, unix_socket());
	grt_io_close(listener);
	join(client);
}

static void await_input(UNUSED void *unused)
{
	equal(grt_wait_fd(fds[0], POLLIN, GRT_FOREVER), POLLIN);
}

GREEN_TEST(shortage, waiting_on_a_descriptor_needs_no_free_one, .workers = 1)
{
	struct rlimit limit;

	check(!pipe(fds) && !getrlimit(RLIMIT_NOFILE, &limit));
	equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 64, limit.rlim_max }), 0);
	while (dup(fds[1]) >= 0)
		continue;
	equal(grt_wait_fd(fds[0], POLLIN, soon()), -ETIMEDOUT);

	grt_thread *waiter = start_waiting(await_input, NULL);

	equal(grt_write(open_io(fds[1]), "x", 1, GRT_FOREVER), 1);
	join(waiter);
	equal(setrlimit(RLIMIT_NOFILE, &limit), 0);
}

static void block_on_pipe(UNUSED void *unused)
{
	char byte;

	add_fetch(started, 1);
	grt_blocking_begin();
	equal(read(fds[0], &byte, 1), 1);
	grt_blocking_end();
}

static void block_all_at_once(void)
{
	static const char bytes[BLOCKERS];
	grt_thread *threads[BLOCKERS];

	store(started, 0);
	for (int i = 0; i < BLOCKERS; i++)
		threads[i] = spawn(block_on_pipe, NULL);
	while (load(started) < BLOCKERS)
		grt_sleep(MILLISECOND);
	check(stats_now().kernel_threads >= BLOCKERS);
	equal(write(fds[1], bytes, BLOCKERS), BLOCKERS);
	for (int i = 0; i < BLOCKERS; i++)
		join(threads[i]);
}

GREEN_TEST(shortage, spare_kernel_threads_retire_and_come_back, .workers = 1)
{
	equal(pipe(fds), 0);
	block_all_at_once();
	while (stats_now().kernel_threads > 3)
		grt_sleep(100 * MILLISECOND);
	block_all_at_once();
}

static void spin_until_stopped(UNUSED void *unused)
{
	add_fetch(started, 1);
	spin_until(&stop);
}

/* Each of the threads would keep a kernel thread, and there are four. */
static void sleep_beside(void *fn)
{
	static const char bytes[BLOCKERS];
	grt_thread *threads[BLOCKERS];

	equal(pipe(fds), 0);
	while (stats_now().kernel_threads < 4)
		grt_sleep(MILLISECOND);
	store(gr_seam.fault, FAULT_NO_KERNEL_THREADS);
	for (int i = 0; i < BLOCKERS; i++)
		threads[i] = spawn(*(void (**)(void *))fn, NULL);
	while (!stats_now().cap_hits)
		grt_sleep(MILLISECOND);
	for (int i = 0; i < 10; i++)
		grt_sleep(5 * MILLISECOND);
	check(load(started) < BLOCKERS);
	store(gr_seam.fault, FAULT_NONE);
	while (load(started) < 6)
		grt_sleep(MILLISECOND);
	store(stop, true);
	equal(write(fds[1], bytes, BLOCKERS), BLOCKERS);
	for (int i = 0; i < BLOCKERS; i++)
		join(threads[i]);
}

static void run_refused(void (*fn)(void *))
{
	struct grt_opts opts = { .size = sizeof(opts), .workers = 2, .quantum_ns = MILLISECOND };

	equal(grt_run(sleep_beside, &fn, &opts), 0);
}

TEST(shortage, refused_kernel_threads_are_counted_and_timers_fire_beside_hogs)
{
	need_signals();
	run_refused(spin_until_stopped);
}

TEST(shortage, refused_kernel_threads_are_counted_and_timers_fire_beside_blocked_calls)
{
	run_refused(block_on_pipe);
}
