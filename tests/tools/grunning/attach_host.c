/*
 * A server that misbehaves: one green thread sleeps and wakes all the time. It prints a line, and
 * then obeys the file "order" until its standard input closes. It removes the file when done.
 */
#include "base/file.h"
#include "base/time.h"

#include <grunning/embed.h>
#include <grunning/rt.h>
#include <grunning/trace.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

static volatile bool forever = true;

static void must(int error)
{
	if (error)
		abort();
}

static void quit(UNUSED void *arg)
{
}

static NOINLINE void nap_for_ever(UNUSED void *arg)
{
	while (forever) {
		must(grt_spawn(NULL, quit, NULL, NULL));
		grt_sleep(2 * MILLISECOND);
	}
}

static void use_the_ledger(void)
{
	must(grunning_worker_attach());
}

static void await_end_of_input(void)
{
	while (read(STDIN_FILENO, &(char){ 0 }, 1) > 0)
		continue;
}

static void fork_a_worker(void)
{
	int ready[2];

	must(pipe(ready));
	if (!fork()) {
		FILE *file = fopen("child", "we");

		use_the_ledger();
		fprintf(file, "%d\n", getpid());
		fclose(file);
		close(ready[0]);
		close(ready[1]);
		await_end_of_input();
		_exit(EXIT_SUCCESS);
	}
	close(ready[1]);
	must(read(ready[0], &(char){ 0 }, 1) != 0);
	close(ready[0]);
}

static void reuse_the_pipes_number(void)
{
	int file = open("file", O_WRONLY | O_CLOEXEC);
	struct stat status;

	for (int fd = STDERR_FILENO + 1; fd < 256; fd++)
		if (!fstat(fd, &status) && S_ISFIFO(status.st_mode) &&
		    fcntl(fd, F_GETFL) & O_NONBLOCK)
			dup2(file, fd);
	close(file);
}

static void *obey(UNUSED void *arg)
{
	char order[32];

	must(write(STDOUT_FILENO, "ready\n", 6) != 6);
	while (poll(&(struct pollfd){ STDIN_FILENO, POLLIN, 0 }, 1, 10) <= 0) {
		if (!read_small_file("order", order, sizeof(order)))
			continue;
		if (!strcmp(order, "fork\n"))
			fork_a_worker();
		else if (!strcmp(order, "take-over\n"))
			must(grunning_trace_stop(NULL) || grunning_trace_start("own", NULL));
		else if (!strcmp(order, "reuse-pipe\n"))
			reuse_the_pipes_number();
		else if (!strcmp(order, "stop\n"))
			must(grunning_trace_stop(NULL));
		else if (!strcmp(order, "change-user\n"))
			must(setuid(12345));
		must(unlink("order") && strcmp(order, "change-user\n") != 0);
	}
	while (wait(NULL) > 0)
		continue;
	_exit(EXIT_SUCCESS);
}

static void serve(UNUSED void *arg)
{
	pthread_t thread;

	must(pthread_create(&thread, NULL, obey, NULL));
	nap_for_ever(NULL);
}

static void wait_for_ever(UNUSED void *arg)
{
	grt_cond never = { 0 };
	grt_mutex mutex = { 0 };

	grt_mutex_lock(&mutex);
	grt_cond_wait(&never, &mutex, GRT_FOREVER);
}

int main(int argc, char **argv)
{
	const char *scene = argc > 1 ? argv[1] : "";

	if (!strcmp(scene, "pthread_exit")) {
		use_the_ledger();
		pthread_exit(NULL);
	}
	if (!strcmp(scene, "close-all")) {
		use_the_ledger();
		usleep(50000);
		closefrom(STDERR_FILENO + 1);
		obey(NULL);
	}
	return grt_run(strcmp(scene, "deadlock") ? serve : wait_for_ever, NULL,
		       &(struct grt_opts){ .size = sizeof(struct grt_opts), .workers = 1 });
}
