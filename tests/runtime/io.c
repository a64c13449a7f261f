/* Sockets on loopback, and pipes. */
#include "tests/runtime/harness.h"

#include "runtime/io/poller.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>

#define CLIENTS 20
#define STREAM_BYTES (4 << 20)

static struct sockaddr_in address;
static grt_io *listener, *ends[2];

static grt_io *open_io(int fd)
{
	grt_io *io;

	equal(grt_io_open(&io, fd), 0);
	return io;
}

static void listen_on_loopback(void)
{
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	address = (struct sockaddr_in){ .sin_family = AF_INET,
					.sin_addr = { htonl(INADDR_LOOPBACK) } };
	check(!bind(fd, (struct sockaddr *)&address, sizeof(address)) && !listen(fd, 128));
	equal(getsockname(fd, (struct sockaddr *)&address, &(socklen_t){ sizeof(address) }), 0);
	listener = open_io(fd);
}

static grt_io *dial(void)
{
	grt_io *io = open_io(socket(AF_INET, SOCK_STREAM, 0));

	equal(grt_connect(io, (struct sockaddr *)&address, sizeof(address), GRT_FOREVER), 0);
	return io;
}

static void connect_the_ends(void)
{
	listen_on_loopback();
	ends[1] = dial();
	equal(grt_accept(&ends[0], listener, NULL, NULL, GRT_FOREVER), 0);
	grt_io_close(listener);
}

static void pipe_the_ends(void)
{
	int fds[2];

	equal(pipe(fds), 0);
	ends[0] = open_io(fds[0]);
	ends[1] = open_io(fds[1]);
}

static void serve_one(UNUSED void *unused)
{
	char buffer[64];
	grt_io *io;
	ssize_t got;

	equal(grt_accept(&io, listener, NULL, NULL, GRT_FOREVER), 0);
	check(fcntl(grt_io_fd(io), F_GETFD) & FD_CLOEXEC);
	while ((got = grt_read(io, buffer, sizeof(buffer), GRT_FOREVER)) > 0)
		equal(grt_write(io, buffer, got, GRT_FOREVER), got);
	equal(got, 0);
	equal(grt_io_close(io), 0);
}

static void be_a_client(void *index)
{
	grt_thread *server = spawn(serve_one, NULL);
	grt_io *io = dial();

	for (int i = 0; i < 50; i++) {
		char out = (char)(i + (uintptr_t)index), in[8];

		equal(grt_write(io, &out, 1, GRT_FOREVER), 1);
		equal(grt_read(io, in, sizeof(in), GRT_FOREVER), 1);
		equal(in[0], out);
	}
	grt_io_close(io);
	join(server);
}

GREEN_TEST(io, many_threads_accept_connect_and_echo, .workers = 2)
{
	listen_on_loopback();
	run_many(CLIENTS, be_a_client);
	grt_io_close(listener);
}

static void write_a_stream(UNUSED void *unused)
{
	unsigned char *bytes = malloc(STREAM_BYTES);

	for (int i = 0; i < STREAM_BYTES; i++)
		bytes[i] = i % 251;
	equal(grt_write(ends[1], bytes, STREAM_BYTES, GRT_FOREVER), STREAM_BYTES);
	grt_io_close(ends[1]);
	free(bytes);
}

static void read_a_stream(void)
{
	grt_thread *writer = spawn(write_a_stream, NULL);
	unsigned char buffer[30000];
	ssize_t got, total = 0;

	while ((got = grt_read(ends[0], buffer, sizeof(buffer), GRT_FOREVER)) > 0)
		for (ssize_t i = 0; i < got; i++)
			check(buffer[i] == total++ % 251);
	equal(got, 0);
	equal(total, STREAM_BYTES);
	join(writer);
	grt_io_close(ends[0]);
}

GREEN_TEST(io, a_long_write_arrives_whole_through_a_socket_and_a_pipe, .workers = 1)
{
	connect_the_ends();
	read_a_stream();
	pipe_the_ends();
	read_a_stream();
}

GREEN_TEST(io, an_end_that_came_with_the_last_bytes_is_seen, .workers = 1)
{
	char buffer[8];
	ssize_t put;

	connect_the_ends();
	equal(grt_write(ends[1], "abc", 3, GRT_FOREVER), 3);
	grt_io_close(ends[1]);
	grt_sleep(5 * MILLISECOND);
	equal(grt_read(ends[0], buffer, sizeof(buffer), GRT_FOREVER), 3);
	equal(grt_read(ends[0], buffer, sizeof(buffer), GRT_FOREVER), 0);
	while ((put = grt_write(ends[0], "x", 1, GRT_FOREVER)) == 1)
		continue;
	check(put == -EPIPE || put == -ECONNRESET); /* And no SIGPIPE. */
	grt_io_close(ends[0]);
}

static void fail_to_read(void *error)
{
	equal(grt_read(ends[0], &(char){ 0 }, 1, GRT_FOREVER), (intptr_t)error);
}

GREEN_TEST(io, a_deadline_a_cancel_and_a_close_each_end_a_wait, .workers = 2)
{
	static char filler[1 << 20];

	pipe_the_ends();
	equal(grt_read(ends[0], filler, 1, soon()), -ETIMEDOUT);

	grt_thread *cancelled = spawn(fail_to_read, (void *)-ECANCELED);
	grt_thread *closed = spawn(fail_to_read, (void *)-EBADF);

	await_state(cancelled, GRUNNING_WAIT_IO);
	await_state(closed, GRUNNING_WAIT_IO);
	grt_cancel(cancelled);
	join(cancelled);
	equal(grt_io_close(ends[0]), 0);
	join(closed);
	grt_io_close(ends[1]);

	pipe_the_ends();
	within(grt_write(ends[1], filler, sizeof(filler), soon()), 1, sizeof(filler) - 1);
	equal(grt_write(ends[1], filler, sizeof(filler), soon()), -ETIMEDOUT);
	grt_io_close(ends[0]);
	grt_io_close(ends[1]);
}

GREEN_TEST(io, errors_name_their_cause, .workers = 1)
{
	int unheard = socket(AF_INET, SOCK_STREAM, 0);
	FILE *file = tmpfile();
	grt_io *io;

	listen_on_loopback();
	equal(grt_accept(&io, listener, NULL, NULL, soon()), -ETIMEDOUT);
	grt_io_close(listener);

	/* A port that is ours, and on which nobody listens. */
	address.sin_port = 0;
	equal(bind(unheard, (struct sockaddr *)&address, sizeof(address)), 0);
	equal(getsockname(unheard, (struct sockaddr *)&address, &(socklen_t){ sizeof(address) }),
	      0);
	io = open_io(socket(AF_INET, SOCK_STREAM, 0));
	equal(grt_connect(io, (struct sockaddr *)&address, sizeof(address), GRT_FOREVER),
	      -ECONNREFUSED);
	grt_io_close(io);
	close(unheard);

	equal(grt_io_open(&io, fileno(file)), -EPERM);
	equal(grt_wait_fd(fileno(file), POLLIN, GRT_FOREVER), POLLIN);
	fclose(file);
	equal(grt_io_open(&io, 999), -EBADF);
	equal(grt_wait_fd(999, POLLIN, GRT_FOREVER), -EBADF);
}

static bool received;

static void await_readable(void *fd)
{
	equal(grt_wait_fd((int)(intptr_t)fd, POLLIN, GRT_FOREVER), POLLIN);
	store_release(received, true);
}

GREEN_TEST(io, is_noticed_while_the_only_worker_is_never_idle, .workers = 1)
{
	int fds[2];

	equal(pipe(fds), 0);
	equal(grt_wait_fd(fds[0], POLLIN, soon()), -ETIMEDOUT);

	grt_thread *waiters[] = { spawn(await_readable, (void *)(intptr_t)fds[0]),
				  spawn(await_readable, (void *)(intptr_t)fds[0]) };

	await_state(waiters[1], GRUNNING_WAIT_IO);
	equal(write(fds[1], "x", 1), 1);
	while (!load_acquire(received))
		grt_yield();
	join(waiters[0]);
	join(waiters[1]);
}

static void *outwait_the_runtime(void *fd)
{
	equal(grt_wait_fd(*(int *)fd, POLLIN, GRT_FOREVER), -ESRCH);
	return NULL;
}

static void leave_a_pthread_waiting(void *pthread)
{
	static int silent[2];

	equal(pipe(silent), 0);
	*(pthread_t *)pthread = start_pthread(outwait_the_runtime, &silent[0]);
	while (!load(rt_fd_waits))
		equal(grt_sleep(MILLISECOND), 0);
}

TEST(io, the_runtimes_end_ends_a_plain_pthreads_wait_for_a_descriptor)
{
	pthread_t pthread;

	equal(grt_run(leave_a_pthread_waiting, &pthread, NULL), 0);
	equal(pthread_join(pthread, NULL), 0);
}
