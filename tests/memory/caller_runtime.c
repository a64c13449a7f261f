/* The scenes of libgrunning-rt. */
#include "tests/memory/caller.h"

#include <fcntl.h>
#include <grunning/rt.h>
#include <netinet/in.h>
#include <poll.h>

#define KERNEL_THREADS 4

static unsigned key;
static int values_set, values_destroyed;
static bool has_run;

static void destroy_value(UNUSED void *value)
{
	values_destroyed++;
}

static void ignore_stall(UNUSED const struct grunning_snapshot *thread, UNUSED int64_t ran_ns,
			 UNUSED void *arg)
{
}

/* The runtime keeps a record for each kernel thread that it ever had, so let it have them all. */
static void begin_main(void)
{
	struct grt_stats stats = { .size = sizeof(stats) };

	has_run = true;
	while (!is_short && !grt_stats_read(&stats) && stats.kernel_threads < KERNEL_THREADS)
		grt_sleep(50 * MICROSECOND);
}

static void run(void (*main_fn)(void *))
{
	struct grt_opts opts = { .size = sizeof(opts),
				 .max_kernel_threads = KERNEL_THREADS,
				 .on_stall = ignore_stall };

	has_run = false;

	bool has_worked = worked(grt_run(main_fn, NULL, &opts));

	invariant(has_worked == has_run);
}

static void send_number(void *chan)
{
	values_set += worked(grt_key_set(key, chan));
	invariant(!grt_chan_send(chan, &(int){ 17 }, GRT_FOREVER));
}

static void hear_from_thread(grt_chan *chan, size_t stack_size)
{
	struct grt_spawn_opts opts = { .size = sizeof(opts), .stack_size = stack_size };
	grt_thread *thread;
	int number, null = open("/dev/null", O_WRONLY | O_CLOEXEC);

	if (worked(grt_spawn(&thread, send_number, chan, &opts))) {
		worked(grt_dump(null));
		invariant(!grt_chan_recv(chan, &number, GRT_FOREVER) && number == 17);
		invariant(!grt_join(thread));
	}
	close(null);
}

static void use_threads(UNUSED void *arg)
{
	grt_chan *chan;

	begin_main();
	if (!worked(grt_chan_create(&chan, sizeof(int), 0)))
		return;
	hear_from_thread(chan, 0);

	/* With no spare kernel thread to take over, this has to work all the same. */
	invariant(!grt_pin());
	hear_from_thread(chan, 1 << 20);
	invariant(!grt_unpin());
	grt_chan_destroy(chan);
}

void scene_threads(void)
{
	invariant(!grt_key_create(&key, destroy_value));
	run(use_threads);
	invariant(values_destroyed == values_set);
}

static void talk(grt_io *listener, grt_io *client)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) }, { 0 } };
	struct sockaddr *any = (struct sockaddr *)&address;
	socklen_t size = sizeof(address);
	int fd = grt_io_fd(listener);
	grt_io *server;
	char byte;

	invariant(!bind(fd, any, size) && !listen(fd, 1) && !getsockname(fd, any, &size));
	if (!worked(grt_connect(client, any, size, GRT_FOREVER)) ||
	    !worked(grt_accept(&server, listener, NULL, NULL, GRT_FOREVER)))
		return;
	invariant(grt_write(client, "x", 1, GRT_FOREVER) == 1);
	invariant(grt_read(server, &byte, 1, GRT_FOREVER) == 1 && byte == 'x');
	invariant(!grt_io_close(server));
}

static grt_io *open_socket(void)
{
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	grt_io *io;

	if (worked(grt_io_open(&io, fd)))
		return io;
	invariant(!close(fd));
	return NULL;
}

static void use_io(UNUSED void *arg)
{
	grt_io *listener = open_socket(), *client = open_socket();
	int ends[2];

	begin_main();
	if (listener && client)
		talk(listener, client);
	invariant(!listener || !grt_io_close(listener));
	invariant(!client || !grt_io_close(client));
	invariant(!pipe2(ends, O_CLOEXEC));

	int result = grt_wait_fd(ends[0], POLLIN, grt_now() + 100 * MICROSECOND);

	invariant(result == -ETIMEDOUT || !worked(result));
	close(ends[0]);
	close(ends[1]);
}

void scene_io(void)
{
	run(use_io);
}
