/*
 * The process that the tests look at. It sets up the scene that its argument names, prints a line,
 * and stays until its standard input closes.
 */
#include "base/time.h"
#include "libgrunning/ledger/task.h"

#include <grunning/rt.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <unistd.h>

#define HOSTILE "</script><b>\"\\\033[31m;\n\xff"

static volatile bool forever = true;
static int arrived, expected;

static void must(int error)
{
	if (error)
		abort();
}

static void arrive(void)
{
	add_fetch(arrived, 1);
}

static grunning_account *account(grunning_account *parent, const char *name)
{
	grunning_account *made;

	must(grunning_account_create(&made, parent, name));
	return made;
}

static void spawn(void (*fn)(void *), const char *name, grunning_account *home)
{
	must(grt_spawn(NULL, fn, NULL,
		       &(struct grt_spawn_opts){ sizeof(struct grt_spawn_opts), name, home, 0 }));
}

/* Each is a loop, so that no frame is lost to a tail call. */

static NOINLINE void sleep_for_ever(void *arg UNUSED)
{
	arrive();
	while (forever)
		grt_sleep(1000 * SECOND);
}

static NOINLINE void burn_then_sleep(void *arg UNUSED)
{
	/* As an observer reads it, which leaves a mark on the task. */
	while (grunning_task_cpu_time(grunning_task_self()) < 51 * MILLISECOND)
		continue;
	while (forever)
		sleep_for_ever(NULL);
}

static NOINLINE void spin_for_ever(void *arg UNUSED)
{
	arrive();
	while (forever)
		continue;
}

static NOINLINE void yield_for_ever(void *arg UNUSED)
{
	arrive();
	while (forever)
		grt_yield();
}

/* A ptrace stop would make this call fail with EINTR. */
static NOINLINE void poll_for_ever(void *arg UNUSED)
{
	int fd = epoll_create1(0);

	grt_blocking_begin();
	arrive();
	epoll_wait(fd, &(struct epoll_event){ 0 }, 1, -1);
	abort();
}

static NOINLINE void churn_accounts(void *arg UNUSED)
{
	grunning_account *ring[64] = { 0 };
	char name[32];

	arrive();
	for (unsigned i = 0; forever; i++) {
		grunning_account **slot = &ring[i * 37 % ARRAY_SIZE(ring)];

		grunning_account_release(*slot);
		*slot = account(NULL, "brief");
		grunning_account_enter(*slot);
		grunning_account_enter(NULL);
		if (i % 16 == 0 && i < 16 * 200) { /* Lasting ones, in among the rest. */
			snprintf(name, sizeof(name), "lasting-%u", i / 16);
			account(NULL, name);
		}
		if (i == 16 * 200)
			arrive();
	}
}

/* Each request has an account of its own, and two stopwatches of which one is inside the other. */
static NOINLINE void serve_requests(void *arg UNUSED)
{
	grunning_account *tenant = grunning_account_current();

	for (unsigned i = 0; forever; i++) {
		grunning_account *request = account(tenant, "request");
		grunning_stopwatch *outer, *inner;

		must(grunning_stopwatch_create_named(&outer, "join") ||
		     grunning_stopwatch_create_named(&inner, HOSTILE));
		grunning_account_enter(request);
		must(grunning_stopwatch_start(outer) || grunning_stopwatch_start(inner));
		for (int64_t end = grunning_cpu_time() + MILLISECOND; grunning_cpu_time() < end;)
			continue;
		must(grunning_stopwatch_stop(inner) || grunning_stopwatch_stop(outer));
		grt_sleep(MILLISECOND);
		grunning_account_enter(tenant);
		grunning_account_release(request);
		grunning_stopwatch_destroy(outer);
		grunning_stopwatch_destroy(inner);
		if (!i)
			arrive();
	}
}

/* Each leaves a spare worker behind. */
static NOINLINE void block_briefly(void *arg UNUSED)
{
	grt_blocking_begin();
	usleep(200000);
	grt_blocking_end();
	arrive();
}

static void set_scene(void *name)
{
	grunning_account *tenant = account(NULL, "tenant");

	if (!strcmp(name, "quiet")) {
		expected = 3;
		spawn(burn_then_sleep, "burner", account(tenant, "q1"));
		spawn(sleep_for_ever, HOSTILE, account(NULL, HOSTILE));
		spawn(poll_for_ever, "poller", account(tenant, "q2"));
	} else if (!strcmp(name, "spin")) {
		expected = 1;
		spawn(spin_for_ever, "spinner", account(tenant, "q1"));
	} else if (!strcmp(name, "hogs") || !strcmp(name, "yield")) {
		expected = 3;
		for (int i = 0; i < expected; i++)
			spawn(strcmp(name, "hogs") ? yield_for_ever : spin_for_ever, name, tenant);
	} else if (!strcmp(name, "requests")) {
		expected = 2;
		spawn(serve_requests, "server", tenant);
		spawn(sleep_for_ever, "sleeper", account(NULL, "idle"));
	} else if (!strcmp(name, "saturated")) {
		expected = 11;
		for (int i = 0; i < 10; i++)
			spawn(block_briefly, "caller", NULL);
		spawn(yield_for_ever, "spinner", tenant);
	} else if (!strcmp(name, "budget")) {
		expected = 1;
		must(grunning_account_set_weight(tenant, 3));
		must(grunning_account_set_budget(
			tenant, &(struct grunning_budget){ .size = sizeof(struct grunning_budget),
							   .rate_ns = 10 * MILLISECOND,
							   .burst_ns = MILLISECOND }));
		spawn(yield_for_ever, "spinner", tenant);
	} else if (!strcmp(name, "crowd") || !strcmp(name, "multitude")) {
		expected = strcmp(name, "crowd") ? 200000 : 5000;
		for (int i = 0; i < expected; i++)
			spawn(sleep_for_ever, "sleeper", tenant);
	} else {
		expected = 2;
		spawn(churn_accounts, "churner", NULL);
	}
}

/* The faults that a reader must survive. With no runtime, nothing here trips over them. */
static bool corrupt_ledger(const char *how)
{
	if (strncmp(how, "bad-", 4) != 0)
		return false;

	grunning_account *first = account(NULL, "first"), *second = account(NULL, "second");
	grunning_task *task;

	must(grunning_worker_attach());
	must(grunning_task_adopt(&task, NULL));
	grunning_account_enter(first);
	if (!strcmp(how, "bad-version"))
		grunning_debug.version = GRUNNING_DEBUG_VERSION + 1;
	else if (!strcmp(how, "bad-offset"))
		grunning_debug.offsets.task.name = grunning_debug.offsets.task.size - 1;
	else if (!strcmp(how, "bad-size"))
		grunning_debug.offsets.worker.size = 1 << 30;
	else if (!strcmp(how, "bad-table"))
		grunning_debug.offsets.size = offsetof(struct grunning_offsets, slab);
	else if (!strcmp(how, "bad-workers"))
		(*grunning_debug.workers)->next = *grunning_debug.workers;
	else if (!strcmp(how, "bad-accounts"))
		second->link.next = &first->link;
	else if (!strcmp(how, "bad-pointer"))
		first->link.next = (void *)8;
	else if (!strcmp(how, "bad-path"))
		first->path_length = UINT32_MAX;
	else if (!strcmp(how, "bad-cells"))
		first->cells->next = first->cells;
	else if (!strcmp(how, "bad-slabs"))
		grunning_debug.tasks->slabs->next = grunning_debug.tasks->slabs;
	else if (!strcmp(how, "bad-state"))
		task->ledger.state = 1000;
	else if (!strcmp(how, "bad-permission"))
		prctl(PR_SET_DUMPABLE, 0);
	expected = 1;
	arrive();
	return true;
}

/* The threads do not print the line themselves, or a test could catch one still in write(). */
static void *report_and_stay(void *arg UNUSED)
{
	char byte;

	while (!load_acquire(arrived) || load(arrived) < expected)
		usleep(1000);
	must(write(STDOUT_FILENO, "ready\n", 6) != 6);
	while (read(STDIN_FILENO, &byte, 1) > 0)
		continue;
	_exit(EXIT_SUCCESS);
}

int main(int argc, char **argv)
{
	pthread_t watcher;

	must(argc != 2);
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	if (corrupt_ledger(argv[1]))
		report_and_stay(NULL);
	must(pthread_create(&watcher, NULL, report_and_stay, NULL));
	return grt_run(set_scene, argv[1],
		       &(struct grt_opts){ .size = sizeof(struct grt_opts), .workers = 1 });
}
