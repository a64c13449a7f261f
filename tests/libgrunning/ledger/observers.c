/* Observers that race with the owner. The fake clock makes every answer exact all the same. */
#include "base/time.h"
#include "tests/libgrunning/ledger/fixture.h"

#include <stdlib.h>

TestSuite(observers, .init = attach_on_fake_clock, .timeout = TIMEOUT);

static bool finished;
static uint64_t wrong; /* Criterion's assertions are too slow for these loops. */

/* Calls `step` for a quarter of a second of CPU time, while another pthread observes. */
static void race(void (*step)(void *), void *(*observer)(void *), void *arg)
{
	pthread_t thread = start_pthread(observer, arg);
	int64_t end = read_clock(CLOCK_THREAD_CPUTIME_ID) + 250 * MILLISECOND;

	while (read_clock(CLOCK_THREAD_CPUTIME_ID) < end)
		for (int i = 0; i < 100; i++)
			step(arg);
	store(finished, true);
	pthread_join(thread, NULL);
	assert_equal(wrong, 0);
	assert_equal(stats_now().observer_clamps, 0);
}

static void rename_twice(void *task)
{
	grunning_task_set_name(task, "aaaaaaaaaaaaaaaaaaaaaaaa");
	grunning_task_set_name(task, "bbbbbbbbbbbbbbbbbbbbbbbb");
}

static void *watch_renaming(void *task)
{
	struct grunning_snapshot seen = { .size = sizeof(seen) };

	while (!load(finished))
		if (grunning_task_time(task) != SECOND || grunning_task_cpu_time(task) != SECOND ||
		    grunning_task_snapshot(task, &seen) || seen.name[0] != seen.name[23])
			add_fetch(wrong, 1);
	return NULL;
}

Test(observers, renaming_hides_no_slice_and_tears_no_name)
{
	grunning_task *task = running_task(NULL);

	rename_twice(task);
	advance(SECOND);
	race(rename_twice, watch_renaming, task);
}

static void live_and_die(UNUSED void *arg)
{
	grunning_task *task;

	if (grunning_task_adopt(&task, NULL))
		abort();
	for (int i = 0; i < 4; i++)
		if (grunning_task_time(task) || grunning_task_cpu_time(task))
			add_fetch(wrong, 1);
	advance(SECOND);
	for (int i = 0; i < 16; i++)
		grunning_time();
	grunning_task_destroy(task);
}

static int take_snapshot(grunning_task *task, UNUSED void *arg)
{
	struct grunning_snapshot seen = { .size = sizeof(seen) };

	if (!grunning_task_snapshot(task, &seen) && seen.lifetime_ns > SECOND)
		add_fetch(wrong, 1);
	return 0;
}

static void *list_tasks(UNUSED void *arg)
{
	while (!load(finished))
		grunning_task_foreach(take_snapshot, NULL);
	return NULL;
}

Test(observers, a_late_observer_leaves_no_mark_on_the_next_task)
{
	race(live_and_die, list_tasks, NULL);
}

static void run_a_query(void *tenant)
{
	grunning_account *query;

	if (grunning_account_create(&query, tenant, "q"))
		abort();
	grunning_account_enter(query);
	advance(1);
	grunning_account_enter(tenant);
	grunning_account_release(query);
}

static void *watch_tenant(void *tenant)
{
	while (!load(finished)) {
		int64_t least = load_ordered(gr_seam.wall) - 1000;
		int64_t time = grunning_account_time(tenant);

		if (time < least - 1 || time > load_ordered(gr_seam.wall) - 1000)
			add_fetch(wrong, 1);
		grunning_task_foreach(take_snapshot, NULL);
	}
	return NULL;
}

Test(observers, an_account_is_up_to_date_while_its_children_come_and_go)
{
	grunning_account *tenant = new_account(NULL, "tenant");

	running_task(tenant);
	race(run_a_query, watch_tenant, tenant);
}

static uint64_t rounds_begun;

/* Each slice lands in another bucket than the one before it. */
static void run_short_and_long(void *task)
{
	add_fetch(rounds_begun, 1);
	for (int64_t nanos = 1; nanos <= 1024; nanos *= 1024) {
		grunning_switch(task, GRUNNING_RUNNABLE);
		advance(nanos);
		grunning_switch(NULL, GRUNNING_RUNNABLE);
	}
}

static void *watch_slices(UNUSED void *arg)
{
	struct grunning_stats before = { 0 }, now = { .size = sizeof(now) };

	for (; !load(finished); before = now) {
		if (grunning_stats_read(&now))
			abort();

		uint64_t most = load(rounds_begun);

		for (int bucket = 0; bucket < GRUNNING_BUCKETS; bucket++)
			if (now.slices.count[bucket] < before.slices.count[bucket] ||
			    now.slices.count[bucket] > (bucket == 1 || bucket == 11 ? most : 0))
				add_fetch(wrong, 1);
	}
	return NULL;
}

Test(observers, a_histogram_never_goes_back_and_never_runs_ahead)
{
	race(run_short_and_long, watch_slices, new_task(NULL));
	assert_equal(stats_now().slices.count[1], rounds_begun);
	assert_equal(stats_now().slices.count[11], rounds_begun);
}
