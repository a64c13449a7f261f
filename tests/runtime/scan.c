/* Suspending, stopping the world, backtraces and dumps. */
#include "tests/runtime/harness.h"

#include <sys/mman.h>

static bool stop;
static uint64_t progress[4];

enum manner {
	SPINS,
	YIELDS,
	SLEEPS,
	BLOCKS
};

static void make_progress(void *manner)
{
	while (!load(stop)) {
		add_fetch(progress[(uintptr_t)manner], 1);
		if ((uintptr_t)manner == YIELDS)
			grt_yield();
		else if ((uintptr_t)manner == SLEEPS)
			grt_sleep(20 * MICROSECOND);
		else if ((uintptr_t)manner == BLOCKS)
			usleep(200);
	}
}

static void await_progress(int manner)
{
	for (uint64_t before = load(progress[manner]); load(progress[manner]) == before;)
		grt_sleep(100 * MICROSECOND);
}

static void suspend_each_manner(UNUSED void *unused)
{
	for (uintptr_t manner = SPINS; manner <= BLOCKS; manner++) {
		grt_thread *thread = spawn(make_progress, (void *)manner);

		for (int round = 0; round < 10; round++) {
			await_progress((int)manner);
			equal(grt_suspend(thread), 0);
			equal(grt_suspend(thread), 0);

			uint64_t seen = load(progress[manner]);
			int64_t running = grt_thread_time(thread);

			equal(grt_resume(thread), 0);
			grt_sleep(MILLISECOND);
			equal(load(progress[manner]), seen);
			equal(grt_thread_time(thread), running);
			equal(grt_resume(thread), 0);
		}
		equal(grt_resume(thread), -EINVAL);
		store(stop, true);
		join(thread);
		store(stop, false);
	}
}

TEST(scan, a_suspended_thread_and_its_clock_stand_still_until_the_last_resume)
{
	need_signals();
	for (unsigned workers = 1; workers <= 2; workers++)
		equal(grt_run(suspend_each_manner, NULL,
			      &(struct grt_opts){ sizeof(struct grt_opts), .workers = workers }),
		      0);
}

GREEN_TEST(scan, the_caller_cannot_be_suspended_and_an_ended_thread_can, .workers = 1)
{
	grt_thread *thread = spawn(do_nothing, NULL);
	void *addresses[4];

	equal(grt_suspend(grt_self()), -EDEADLK);
	equal(grt_suspend(NULL), -EINVAL);
	equal(grt_backtrace(thread, addresses, 4), -EINVAL);
	equal(grt_wait(thread, GRT_FOREVER), 0);
	equal(grt_suspend(thread), 0);
	equal(grt_backtrace(thread, addresses, 4), 0);
	equal(grt_resume(thread), 0);
	join(thread);
	equal(grt_start_world(), -EPERM);
}

static grt_thread *pair[2];
static grt_waitgroup both;

static void suspend_the_other(void *index)
{
	grt_waitgroup_wait(&both, GRT_FOREVER);
	for (int i = 0; i < 2000; i++) {
		equal(grt_suspend(pair[!index]), 0);
		equal(grt_resume(pair[!index]), 0);
	}
}

static void run_a_pair(UNUSED void *unused)
{
	grt_waitgroup_add(&both, 1);
	for (uintptr_t i = 0; i < 2; i++)
		pair[i] = spawn(suspend_the_other, (void *)i);
	grt_waitgroup_add(&both, -1);
	equal(grt_wait(pair[0], GRT_FOREVER), 0);
	join(pair[1]);
	join(pair[0]);
}

TEST(scan, two_threads_can_suspend_each_other)
{
	need_signals();
	equal(grt_run(run_a_pair, NULL,
		      &(struct grt_opts){ sizeof(struct grt_opts), .workers = 2 }),
	      0);
}

static void *stop_the_world_often(UNUSED void *unused)
{
	for (int round = 0; round < 10; round++) {
		uint64_t seen[4];

		for (int manner = SPINS; manner <= BLOCKS; manner++)
			await_progress(manner);
		equal(grt_stop_world(), 0);
		equal(grt_stop_world(), -EDEADLK);
		for (int manner = SPINS; manner <= BLOCKS; manner++)
			seen[manner] = load(progress[manner]);
		grt_yield();
		grt_sleep(MILLISECOND);
		for (int manner = SPINS; manner <= BLOCKS; manner++)
			equal(load(progress[manner]), seen[manner]);
		equal(grt_start_world(), 0);
	}
	return NULL;
}

static void stop_from_inside_and_outside(UNUSED void *unused)
{
	grt_thread *threads[4];

	for (uintptr_t manner = SPINS; manner <= BLOCKS; manner++)
		threads[manner] = spawn(make_progress, (void *)manner);

	pthread_t pthread = start_pthread(stop_the_world_often, NULL);

	stop_the_world_often(NULL);
	pthread_join(pthread, NULL);
	store(stop, true);
	for (int manner = SPINS; manner <= BLOCKS; manner++)
		join(threads[manner]);
}

TEST(scan, a_stopped_world_runs_only_its_stopper)
{
	need_signals();
	equal(grt_stop_world(), -ESRCH);
	equal(grt_run(stop_from_inside_and_outside, NULL,
		      &(struct grt_opts){ sizeof(struct grt_opts), .workers = 2 }),
	      0);
}

static const char *dump_text(void)
{
	static char text[65536];
	int fd = memfd_create("dump", 0);

	equal(grt_dump(fd), 0);

	ssize_t length = pread(fd, text, sizeof(text) - 1, 0);

	check(length > 0 && !close(fd));
	text[length] = '\0';
	return text;
}

static int inside;

/* Called by libc's qsort(), which has no frame pointers. */
static int compare_slowly(const void *a, UNUSED const void *b)
{
	add_fetch(inside, 1);
	if (*(const int *)a == SLEEPS)
		grt_sleep(1000 * SECOND);
	else
		spin_until(&stop);
	return 0;
}

static void sort_slowly(void *manner)
{
	int items[] = { (int)(uintptr_t)manner, (int)(uintptr_t)manner };

	qsort(items, 2, sizeof(int), compare_slowly);
	check(load(stop)); /* Also keeps this frame on the stack. */
}

static void expect_entry(const char *dump, const char *heading)
{
	const char *start = strstr(dump, heading);
	char entry[4096];

	contains(dump, heading);
	snprintf(entry, sizeof(entry), "%.*s", (int)(strstr(start, "\n\n") - start), start);
	contains(entry, "cpu ");
	contains(entry, " compare_slowly");
	contains(entry, " sort_slowly");
	contains(entry, " rt_thread_main");
	check(!strstr(entry, "on_stop_signal"));
}

static void dump_a_sleeper(UNUSED void *unused)
{
	grunning_account *account;

	equal(grunning_account_create(&account, NULL, "a\nb"), 0);

	grt_thread *sleeper = spawn_as("sleeper", account, sort_slowly, (void *)SLEEPS);

	await_state(sleeper, GRUNNING_WAIT_SLEEP);
	expect_entry(dump_text(), "\"sleeper\" account \"a\\x0ab\" [wait:sleep]");
	contains(dump_text(), "\"main\" account \"\" [running]");
	equal(grt_dump(999), -EBADF);
	store(stop, true);
	grt_cancel(sleeper);
	join(sleeper);
	grunning_account_release(account);
}

TEST(dump, shows_a_waiting_thread_through_libc)
{
	equal(grt_run(dump_a_sleeper, NULL, NULL), 0);
}

static void dump_spinners(UNUSED void *unused)
{
	grt_thread *spinners[] = { spawn_as("one", NULL, sort_slowly, (void *)SPINS),
				   spawn_as("two", NULL, sort_slowly, (void *)SPINS),
				   spawn_as("three", NULL, sort_slowly, (void *)SPINS) };
	const char *dump;

	while (load(inside) < 3)
		grt_sleep(MILLISECOND);
	do {
		grt_sleep(MILLISECOND);
		dump = dump_text();
		expect_entry(dump, "\"one\"");
		expect_entry(dump, "\"two\"");
		expect_entry(dump, "\"three\"");
	} while (!strstr(dump, "[preempted]") || !stats_now().stops);
	store(stop, true);
	for (int i = 0; i < 3; i++)
		join(spinners[i]);
}

TEST(dump, shows_running_and_preempted_threads)
{
	need_signals();
	equal(grt_run(dump_spinners, NULL,
		      &(struct grt_opts){ sizeof(struct grt_opts), .workers = 2 }),
	      0);
}
