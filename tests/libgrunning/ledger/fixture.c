/* The helpers that fixture.h declares. */
#include "tests/libgrunning/ledger/fixture.h"

#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

void use_fake_clock(void)
{
	gr_seam.fake_clock = true;
	gr_seam.wall = 1000;
}

void attach_on_fake_clock(void)
{
	use_fake_clock();
	assert_equal(grunning_worker_attach(), 0);
}

void advance(int64_t nanos)
{
	add_fetch(gr_seam.wall, nanos);
}

void steal(int64_t nanos)
{
	add_fetch(gr_seam.stolen, nanos);
	advance(nanos);
}

void set_wall(int64_t nanos)
{
	steal(nanos - load(gr_seam.wall));
}

grunning_task *new_task(grunning_account *account)
{
	struct grunning_task_opts opts = { .size = sizeof(opts), .account = account };
	grunning_task *task = NULL;

	assert_equal(grunning_task_create(&task, &opts), 0);
	return task;
}

grunning_task *running_task(grunning_account *account)
{
	grunning_task *task = new_task(account);

	grunning_switch(task, GRUNNING_RUNNABLE);
	return task;
}

grunning_account *new_account(grunning_account *parent, const char *name)
{
	grunning_account *account = NULL;

	assert_equal(grunning_account_create(&account, parent, name), 0);
	return account;
}

pthread_t start_pthread(void *(*fn)(void *), void *arg)
{
	pthread_t thread;

	assert_equal(pthread_create(&thread, NULL, fn, arg), 0);
	return thread;
}

void on_another_pthread(void *(*fn)(void *), void *arg)
{
	assert_equal(pthread_join(start_pthread(fn, arg), NULL), 0);
}

struct grunning_snapshot snapshot_of(const grunning_task *task)
{
	struct grunning_snapshot snapshot = { .size = sizeof(snapshot) };
	int64_t sum = 0;

	assert_equal(grunning_task_snapshot(task, &snapshot), 0);
	for (int state = 0; state < GRUNNING_STATES; state++)
		sum += snapshot.state_ns[state];
	assert_equal(sum, snapshot.lifetime_ns);
	return snapshot;
}

struct grunning_stats stats_now(void)
{
	struct grunning_stats stats = { .size = sizeof(stats) };

	assert_equal(grunning_stats_read(&stats), 0);
	return stats;
}

void assert_misuse(void (*fn)(void), const char *message)
{
	char text[512] = "";
	int ends[2], status;

	assert_equal(pipe(ends), 0);

	pid_t child = fork();

	cr_assert(child >= 0);
	if (!child) {
		setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
		dup2(ends[1], STDERR_FILENO);
		fn();
		_exit(0);
	}
	close(ends[1]);
	cr_assert(read(ends[0], text, sizeof(text) - 1) >= 0);
	assert_equal(waitpid(child, &status, 0), child);
	close(ends[0]);
	cr_assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT, "no abort: %s", message);
	cr_assert(strstr(text, "grunning: misuse: ") && strstr(text, message), "it said: %s", text);
}
