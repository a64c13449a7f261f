/*
 * Built with -O2 -flto together with the libraries' sources, so that the optimizer sees everything
 * and may keep a thread-local address across a switch, if it can find a way to.
 */
#include <grunning/rt.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define THREADS 8
#define MIGRATIONS 200

static int migrations;

static void require(bool condition, const char *what)
{
	if (!condition) {
		fprintf(stderr, "after a migration, %s\n", what);
		abort();
	}
}

static void migrate(void *unused)
{
	grt_thread *self = grt_self();
	grunning_task *task = grunning_task_self();

	(void)unused;
	while (__atomic_load_n(&migrations, __ATOMIC_RELAXED) < MIGRATIONS) {
		pid_t before = gettid();
		int64_t time = grunning_time();

		errno = 0;
		grt_sleep(1000);
		grt_yield();
		require(close(-1) == -1 && errno == EBADF, "errno is another thread's");
		require(grt_self() == self && grunning_task_self() == task,
			"self is another thread");
		require(grunning_time() >= time, "the clock is another thread's");
		__atomic_add_fetch(&migrations, gettid() != before, __ATOMIC_RELAXED);
	}
}

static void spawn_all(void *unused)
{
	for (int i = 0; i < THREADS; i++)
		require(!grt_spawn(NULL, migrate, unused, NULL), "a spawn failed");
}

int main(void)
{
	return grt_run(spawn_all, NULL,
		       &(struct grt_opts){ sizeof(struct grt_opts), .workers = 3 }) != 0;
}
