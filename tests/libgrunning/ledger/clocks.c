/* A task's two clocks, to the nanosecond, on the fake clock. */
#include "tests/libgrunning/ledger/fixture.h"

TestSuite(clocks, .init = attach_on_fake_clock, .timeout = TIMEOUT);

Test(clocks, no_way_off_the_cpu_is_billed)
{
	for (enum grunning_state way = GRUNNING_RUNNABLE; grunning_state_name(way); way++) {
		if (way == GRUNNING_DEAD)
			continue;

		grunning_account *account = new_account(NULL, "tenant");
		grunning_task *task = running_task(account);

		advance(5 * MILLISECOND);
		grunning_switch(NULL, way);
		advance(100 * MILLISECOND);
		assert_equal(snapshot_of(task).state, way);
		grunning_switch(task, GRUNNING_RUNNABLE);
		advance(MILLISECOND);

		assert_equal(grunning_time(), 6 * MILLISECOND);
		assert_equal(grunning_cpu_time(), 6 * MILLISECOND);
		assert_equal(grunning_task_time(task), 6 * MILLISECOND);
		assert_equal(grunning_task_cpu_time(task), 6 * MILLISECOND);
		assert_equal(grunning_account_time(account), 6 * MILLISECOND);
		assert_equal(grunning_account_cpu_time(account), 6 * MILLISECOND);
		assert_equal(snapshot_of(task).state_ns[way], 100 * MILLISECOND);
		assert_equal(snapshot_of(task).preemptions, way == GRUNNING_PREEMPTED);
		grunning_task_destroy(task);
		grunning_account_release(account);
	}
}

Test(clocks, a_syscall_is_charged_its_cpu_time_and_not_its_wall_time)
{
	grunning_task *task = running_task(NULL);

	advance(5 * MILLISECOND);
	grunning_syscall_begin();
	steal(98 * MILLISECOND);
	advance(2 * MILLISECOND);
	assert_equal(grunning_time(), 5 * MILLISECOND);
	assert_equal(grunning_task_cpu_time(task), 7 * MILLISECOND);
	grunning_syscall_end();
	advance(MILLISECOND);

	assert_equal(grunning_time(), 6 * MILLISECOND);
	assert_equal(grunning_cpu_time(), 8 * MILLISECOND);
	assert_equal(grunning_account_time(NULL), 6 * MILLISECOND);
	assert_equal(grunning_account_cpu_time(NULL), 8 * MILLISECOND);
	assert_equal(snapshot_of(task).state_ns[GRUNNING_SYSCALL], 100 * MILLISECOND);
	assert_equal(snapshot_of(task).switches, 1);
}

Test(clocks, time_that_the_os_gave_away_is_running_time_but_not_cpu_time)
{
	grunning_task *task = running_task(NULL);

	advance(3 * MILLISECOND);
	steal(4 * MILLISECOND);
	assert_equal(grunning_task_cpu_time(task), 3 * MILLISECOND);
	assert_equal(grunning_cpu_time(), 3 * MILLISECOND);
	assert_equal(grunning_time(), 7 * MILLISECOND);
}

Test(clocks, a_step_backwards_adds_zero_and_time_goes_on)
{
	static const int64_t readings[] = { 1000, 1500, 200, 300 }, times[] = { 0, 500, 500, 600 };
	grunning_task *task = running_task(NULL);

	for (size_t i = 0; i < ARRAY_SIZE(readings); i++) {
		set_wall(readings[i]);
		assert_equal(grunning_time(), times[i]);
		assert_equal(grunning_task_time(task), times[i]);
	}
	assert_equal(stats_now().clock_steps, 1);
	assert_equal(snapshot_of(task).lifetime_ns, 600);
}

Test(clocks, a_task_born_just_after_a_step_backwards_is_not_older_for_it)
{
	running_task(NULL);
	set_wall(200);

	grunning_task *newborn = new_task(NULL);

	set_wall(300);
	grunning_switch(newborn, GRUNNING_RUNNABLE);
	assert_equal(snapshot_of(newborn).lifetime_ns, 100);
}

Test(clocks, an_observer_is_held_at_the_mark_and_the_guard_counts_it)
{
	grunning_task *task = running_task(NULL);

	set_wall(1500);
	assert_equal(grunning_task_time(task), 500);
	set_wall(1200); /* Only the observer saw 1500, so the owner notices no step. */
	grunning_switch(NULL, GRUNNING_WAIT_IO);
	assert_equal(stats_now().observer_clamps, 0);
	assert_equal(grunning_task_time(task), 500);
	assert_equal(stats_now().observer_clamps, 1);
	assert_equal(snapshot_of(task).state_ns[GRUNNING_RUNNING], 500);
}

Test(clocks, a_cpu_clock_that_outruns_the_wall_clock_makes_nothing_go_down)
{
	grunning_task *task = running_task(NULL);

	advance(100 * MILLISECOND);
	steal(-40 * MILLISECOND); /* Wall time has gained 60, and the CPU clock 100. */
	assert_equal(grunning_time(), 60 * MILLISECOND);
	assert_equal(grunning_cpu_time(), 60 * MILLISECOND);

	advance(90 * MILLISECOND);
	steal(10 * MILLISECOND);
	assert_equal(grunning_time(), 160 * MILLISECOND);
	assert_equal(grunning_cpu_time(), 150 * MILLISECOND);
	assert_equal(grunning_task_cpu_time(task), 150 * MILLISECOND);
	assert_equal(stats_now().cpu_corrections, 1);
}

Test(clocks, cpu_time_that_was_too_high_is_repaid_from_later_time)
{
	running_task(NULL);
	advance(10 * MILLISECOND);
	assert_equal(grunning_cpu_time(), 10 * MILLISECOND);
	gr_seam.stolen += 3 * MILLISECOND;
	advance(2 * MILLISECOND);
	assert_equal(grunning_cpu_time(), 10 * MILLISECOND);
	advance(2 * MILLISECOND);
	assert_equal(grunning_cpu_time(), 11 * MILLISECOND);
}

static void *watch_three_seconds(void *task)
{
	for (int second = 1; second <= 3; second++) {
		advance(SECOND);
		assert_equal(grunning_task_time(task), second * SECOND);
		assert_equal(grunning_task_cpu_time(task), second * SECOND);
		assert_equal(grunning_account_time(NULL), second * SECOND);
		assert_equal(grunning_account_cpu_time(NULL), second * SECOND);
		assert_equal(snapshot_of(task).longest_slice_ns, second * SECOND);
	}
	return NULL;
}

Test(clocks, one_long_slice_is_seen_from_outside_as_it_passes)
{
	on_another_pthread(watch_three_seconds, running_task(NULL));
}

static void *wake(void *task)
{
	grunning_task_ready(task);
	return NULL;
}

Test(clocks, work_after_each_kind_of_wake_up_is_billed_in_full)
{
	grunning_task *task = running_task(NULL);
	int64_t wakes = 0;

	for (enum grunning_state wait = GRUNNING_WAIT_OTHER; grunning_state_name(wait); wait++) {
		int64_t before = grunning_time();

		grunning_switch(NULL, wait);
		advance(7 * MILLISECOND);
		on_another_pthread(wake, task);
		wakes++;
		advance(MILLISECOND);
		grunning_switch(task, GRUNNING_RUNNABLE);
		advance(20 * MILLISECOND);
		assert_equal(grunning_time() - before, 20 * MILLISECOND);
		assert_equal(snapshot_of(task).state_ns[wait], 7 * MILLISECOND);
	}
	cr_assert(wakes >= 10);
	assert_equal(snapshot_of(task).state_ns[GRUNNING_RUNNABLE], wakes * MILLISECOND);
}

static void share_out(int64_t step)
{
	grunning_task *tasks[10];

	for (int i = 0; i < 10; i++)
		tasks[i] = new_task(NULL);
	for (int turn = 0; turn < 1000; turn++) {
		grunning_switch(tasks[turn % 10], GRUNNING_RUNNABLE);
		advance(1000 + step * (turn % 10));
	}
	for (int i = 0; i < 10; i++) {
		assert_equal(grunning_task_time(tasks[i]), 100 * (1000 + step * i));
		assert_equal(grunning_task_cpu_time(tasks[i]), 100 * (1000 + step * i));
	}
}

Test(clocks, equal_work_gets_equal_shares)
{
	share_out(0);
}

Test(clocks, work_of_one_to_ten_gets_shares_of_one_to_ten)
{
	share_out(1000);
}

static void *run_two_milliseconds(void *task)
{
	assert_equal(grunning_worker_attach(), 0);
	grunning_switch(task, GRUNNING_RUNNABLE);
	advance(2 * MILLISECOND);
	return NULL; /* The kernel thread ends inside the task. */
}

Test(clocks, a_task_takes_its_clocks_from_worker_to_worker)
{
	grunning_account *account = new_account(NULL, "tenant");
	grunning_task *task = running_task(account);

	advance(MILLISECOND);
	grunning_switch(NULL, GRUNNING_RUNNABLE);
	steal(SECOND);
	on_another_pthread(run_two_milliseconds, task);
	on_another_pthread(run_two_milliseconds, task);
	grunning_switch(task, GRUNNING_RUNNABLE);
	assert_equal(grunning_time(), 5 * MILLISECOND);
	assert_equal(grunning_cpu_time(), 5 * MILLISECOND);
	assert_equal(grunning_account_cpu_time(account), 5 * MILLISECOND);
}

Test(clocks, differences_are_never_negative_and_saturate)
{
	assert_equal(grunning_elapsed(3, 10), 7);
	assert_equal(grunning_elapsed(10, 3), 0);
	assert_equal(grunning_elapsed(INT64_MIN, INT64_MAX), INT64_MAX);
	assert_equal(grunning_difference(10, 3), 7);
	assert_equal(grunning_difference(3, 10), 7);
	assert_equal(grunning_difference(INT64_MAX, INT64_MIN), INT64_MAX);
}
