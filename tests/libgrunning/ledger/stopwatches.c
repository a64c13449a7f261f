/* Stopwatches: inclusive and exclusive time of nested laps. */
#include "tests/libgrunning/ledger/fixture.h"

#include <stdio.h>

static grunning_stopwatch *outer, *inner;

static void make_watches(void)
{
	attach_on_fake_clock();
	running_task(NULL);
	assert_equal(grunning_stopwatch_create(&outer), 0);
	assert_equal(grunning_stopwatch_create(&inner), 0);
}

static void destroy_watches(void)
{
	grunning_stopwatch_destroy(inner);
	grunning_stopwatch_destroy(outer);
}

TestSuite(stopwatches, .init = make_watches, .fini = destroy_watches, .timeout = TIMEOUT);

static struct grunning_stopwatch_times times_of(const grunning_stopwatch *watch)
{
	struct grunning_stopwatch_times times = { .size = sizeof(times) };

	assert_equal(grunning_stopwatch_read(watch, &times), 0);
	return times;
}

Test(stopwatches, a_parents_exclusive_time_leaves_out_its_children)
{
	assert_equal(grunning_stopwatch_start(outer), 0);
	for (int lap = 0; lap < 2; lap++) {
		advance(1);
		assert_equal(grunning_stopwatch_start(inner), 0);
		advance(20);
		steal(300);
		assert_equal(grunning_stopwatch_stop(inner), 0);
	}
	assert_equal(times_of(outer).inclusive_ns, 0);
	assert_equal(grunning_stopwatch_stop(outer), 0);

	assert_equal(times_of(inner).laps, 2);
	assert_equal(times_of(inner).inclusive_ns, 640);
	assert_equal(times_of(inner).exclusive_cpu_ns, 40);
	assert_equal(times_of(outer).inclusive_ns, 642);
	assert_equal(times_of(outer).exclusive_ns, 2);
	assert_equal(times_of(outer).inclusive_cpu_ns, 42);
	assert_equal(times_of(outer).exclusive_cpu_ns, 2);
}

Test(stopwatches, a_child_stays_within_its_parent_when_the_clock_steps_back)
{
	grunning_stopwatch_start(outer);
	grunning_stopwatch_start(inner);
	set_wall(1500);
	grunning_stopwatch_stop(inner);
	set_wall(200);
	grunning_stopwatch_stop(outer);
	assert_equal(times_of(inner).inclusive_ns, 500);
	assert_equal(times_of(outer).inclusive_ns, 500);
	assert_equal(times_of(outer).exclusive_ns, 0);
}

Test(stopwatches, another_tasks_lap_is_no_child)
{
	grunning_task *first = grunning_task_self();

	grunning_stopwatch_start(outer);
	advance(1);
	running_task(NULL);
	assert_equal(grunning_stopwatch_stop(outer), -EINVAL);
	grunning_stopwatch_start(inner);
	advance(20);
	grunning_stopwatch_stop(inner);
	grunning_switch(first, GRUNNING_RUNNABLE);
	assert_equal(grunning_stopwatch_stop(outer), 0);
	assert_equal(times_of(outer).inclusive_ns, 1);
	assert_equal(times_of(outer).exclusive_ns, 1);
}

static void destroy_running(void)
{
	grunning_stopwatch_destroy(outer);
}

Test(stopwatches, laps_must_nest)
{
	assert_equal(grunning_stopwatch_stop(outer), -EINVAL);
	assert_equal(grunning_stopwatch_start(NULL), -EINVAL);
	assert_equal(grunning_stopwatch_start(outer), 0);
	assert_equal(grunning_stopwatch_start(outer), -EBUSY);
	assert_equal(grunning_stopwatch_start(inner), 0);
	assert_equal(grunning_stopwatch_stop(outer), -EINVAL);
	assert_misuse(destroy_running, "destroyed while it runs");
	assert_equal(grunning_stopwatch_stop(inner), 0);
	assert_equal(grunning_stopwatch_stop(outer), 0);
}

Test(stopwatches, one_with_a_name_starts_from_zero_whoever_had_that_before)
{
	grunning_stopwatch *watch, *other;

	for (int round = 1; round <= 3; round++) {
		assert_equal(grunning_stopwatch_create_named(&watch, "join"), 0);
		assert_equal(grunning_stopwatch_create_named(&other, "join"), 0);
		grunning_stopwatch_start(watch);
		advance(round);
		grunning_stopwatch_stop(watch);
		assert_equal(times_of(watch).laps, 1);
		assert_equal(times_of(watch).exclusive_ns, round);
		assert_equal(times_of(other).laps, 0);
		grunning_stopwatch_destroy(watch);
		grunning_stopwatch_destroy(other);
	}
}

Test(stopwatches, names_are_limited_in_length_and_number)
{
	char name[GRUNNING_STOPWATCH_NAME_MAX + 2] = "";
	grunning_stopwatch *watch;

	assert_equal(grunning_stopwatch_create_named(&watch, name), -EINVAL);
	memset(name, 'x', sizeof(name) - 1);
	assert_equal(grunning_stopwatch_create_named(&watch, name), -ENAMETOOLONG);
	for (int i = 0; i <= GRUNNING_STOPWATCH_NAMES_MAX; i++) {
		snprintf(name, sizeof(name), "%063d", i);
		assert_equal(grunning_stopwatch_create_named(&watch, name),
			     i < GRUNNING_STOPWATCH_NAMES_MAX ? 0 : -ENOSPC);
	}
	snprintf(name, sizeof(name), "%063d", 0);
	assert_equal(grunning_stopwatch_create_named(&watch, name), 0);
}
