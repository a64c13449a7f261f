/* The order of one run queue, and the calls that set it, on the fake clock. */
#include "tests/libgrunning/control/settings.h"

TestSuite(runqueue, .init = attach_on_fake_clock, .timeout = TIMEOUT);

static struct grunning_runqueue queue = { .quantum_ns = 10 * MS };

static grunning_task *queued(grunning_account *account)
{
	grunning_task *task = new_thread(account);

	assert_equal(grunning_runqueue_push(&queue, task, GRUNNING_PUSH_NEW, NULL),
		     GRUNNING_PUSHED);
	return task;
}

static grunning_task *begin_turn(void)
{
	grunning_task *task = grunning_runqueue_pop(&queue, false);

	grunning_switch(task, GRUNNING_RUNNABLE);
	return task;
}

static void yield(grunning_task *task)
{
	assert_equal(grunning_runqueue_push(&queue, task, GRUNNING_PUSH_YIELDED, NULL),
		     GRUNNING_PUSHED);
	grunning_switch(NULL, grunning_sched_is_throttled(task) ? GRUNNING_WAIT_THROTTLED
								: GRUNNING_RUNNABLE);
}

/* Runs turns of a millisecond, and returns how many went to `task`. */
static int turns_of(const grunning_task *task, int turns)
{
	int count = 0;

	while (turns--) {
		grunning_task *running = begin_turn();

		advance(MS);
		if (running)
			yield(running);
		count += running == task;
	}
	return count;
}

static void assert_about(int64_t actual, int64_t expected)
{
	cr_assert_leq(grunning_difference(actual, expected), 3, "%lld, and not about %lld",
		      (long long)actual, (long long)expected);
}

Test(runqueue, a_flat_weight_competes_with_its_ancestors)
{
	grunning_account *tenant = new_account(NULL, "t"), *query = new_account(tenant, "q");
	grunning_account *other = new_account(NULL, "other");

	assert_equal(grunning_account_set_weight(tenant, 1), 0);
	assert_equal(grunning_account_set_weight(query, 6), 0);
	assert_equal(grunning_account_set_weight(other, 3), 0);
	queued(tenant);
	queued(other);
	assert_about(turns_of(queued(query), 1000), 600);
}

Test(runqueue, but_not_past_one_that_has_a_scheduling)
{
	grunning_account *query = new_account(new_share(NULL, 1, 0), "q");

	assert_equal(grunning_account_set_weight(query, 1000), 0);
	queued(new_share(NULL, 3, 0));
	assert_about(turns_of(queued(query), 1000), 250);
}

Test(runqueue, an_ancestor_that_was_given_nothing_weighs_one)
{
	queued(new_share(NULL, 3, 0));
	assert_about(turns_of(queued(new_share(new_account(NULL, "t"), 1000, 5)), 1000), 250);
}

Test(runqueue, a_priority_is_strict_and_a_change_reaches_those_that_wait)
{
	grunning_account *low = new_share(NULL, 1000, -1);
	grunning_task *task = queued(low);

	queued(new_share(NULL, 1, 0));
	assert_equal(turns_of(task, 100), 0);
	assert_equal(set_scheduling(low, 1, 7), 0);
	assert_equal(turns_of(task, 100), 100);
	assert_equal(set_scheduling(low, 1, 0), 0);
	assert_about(turns_of(task, 100), 50);
}

Test(runqueue, a_share_that_is_ahead_when_the_last_weight_goes_is_not_starved)
{
	grunning_account *tenant = new_account(NULL, "tenant");

	assert_equal(grunning_account_set_weight(tenant, 2), 0);

	grunning_task *task = queued(tenant);

	grunning_runqueue_preempts(&queue, NULL, true); /* The root's own threads compete. */
	assert_equal(turns_of(task, 5), 5);
	assert_equal(grunning_account_set_weight(tenant, 0), 0);

	grunning_task *first = grunning_runqueue_pop(&queue, true);

	cr_assert_eq(first ? first : grunning_runqueue_pop(&queue, true), task);
}

Test(runqueue, neither_idling_nor_running_alone_is_remembered)
{
	grunning_account *idle = new_share(NULL, 1, 0);
	grunning_task *task = queued(idle);

	turns_of(task, 1);
	grunning_runqueue_remove(&queue, task);
	queued(new_share(NULL, 1, 0));
	turns_of(NULL, 5000);
	assert_about(turns_of(queued(idle), 100), 60); /* It has 20 ms of credit. */
}

Test(runqueue, a_series_of_new_accounts_starves_nobody)
{
	grunning_task *old = queued(new_share(NULL, 1, 0));
	int turns = 0;

	for (int i = 0; i < 1000; i++) {
		grunning_account *account = new_share(NULL, 1, 0);
		grunning_task *young = queued(account);

		grunning_account_release(account);
		for (; begin_turn() == old; turns++) {
			advance(MS);
			yield(old);
		}
		advance(MS);
		grunning_task_destroy(young);
	}
	cr_assert_geq(turns, 40);
}

Test(runqueue, a_woken_task_preempts_only_while_it_is_under_its_share)
{
	grunning_task *heavy = queued(new_share(NULL, 1, 0));
	grunning_task *light = new_thread(new_share(NULL, 1, 0));

	begin_turn();
	advance(5 * MS);
	grunning_sched_tick(heavy, 1, 0);
	assert_equal(grunning_runqueue_push(&queue, light, GRUNNING_PUSH_WOKEN, heavy),
		     GRUNNING_PUSHED_FIRST);
	yield(heavy);
	cr_assert_eq(begin_turn(), light);
	advance(10 * MS);
	grunning_switch(NULL, GRUNNING_WAIT_SLEEP);
	cr_assert_eq(begin_turn(), heavy);
	assert_equal(grunning_runqueue_push(&queue, light, GRUNNING_PUSH_WOKEN, heavy),
		     GRUNNING_PUSHED);
}

Test(runqueue, woken_tasks_leave_half_to_those_that_compute)
{
	grunning_account *tenant = new_share(NULL, 1, 0);
	grunning_task *computes = queued(tenant);

	queued(tenant);
	for (int i = 0; i < 1000; i++) {
		grunning_task *task = begin_turn();

		advance(MS);
		grunning_runqueue_push(
			&queue, task,
			task == computes ? GRUNNING_PUSH_YIELDED : GRUNNING_PUSH_WOKEN, NULL);
		grunning_switch(NULL, GRUNNING_RUNNABLE);
	}
	assert_about(grunning_task_cpu_time(computes) / MS, 495);
}

Test(runqueue, throttled_tasks_take_turns_and_their_ledgers_say_why_they_wait)
{
	grunning_account *tenant = new_account(NULL, "tenant");
	grunning_task *tasks[6];

	give_budget(tenant, 0, 60 * MS, MS);
	for (size_t i = 0; i < ARRAY_SIZE(tasks); i++)
		tasks[i] = queued(tenant);
	turns_of(NULL, 10000);
	for (size_t i = 0; i < ARRAY_SIZE(tasks); i++) {
		assert_about(grunning_task_cpu_time(tasks[i]) / MS, 100);
		cr_assert_geq(snapshot_of(tasks[i]).state_ns[GRUNNING_WAIT_THROTTLED], 8 * SECOND);
	}
}

Test(runqueue, a_holder_runs_in_its_waiters_turns_at_its_own_cost)
{
	grunning_account *low = new_share(NULL, 1, -1), *high = new_share(NULL, 1, 1);
	grunning_task *holder = new_thread(low);

	queued(new_share(NULL, 1, 0));
	cr_assert(grunning_sched_inherit(holder, new_thread(high)));
	grunning_runqueue_push(&queue, holder, GRUNNING_PUSH_NEW, NULL);
	assert_equal(turns_of(holder, 10), 10);
	assert_equal(grunning_account_cpu_time(low), 10 * MS);
	grunning_sched_disinherit(holder);
	assert_equal(turns_of(holder, 10), 1); /* It was queued already. */
}

Test(runqueue, a_task_that_waited_at_the_entrance_owes_nothing_after_it_leaves)
{
	grunning_account *tenant = new_account(NULL, "tenant");
	grunning_task *task = new_thread(NULL);

	give_budget(tenant, 0, 1, MS);
	grunning_switch(task, GRUNNING_RUNNABLE);
	grunning_account_enter(tenant);
	grunning_runqueue_push(&queue, task, GRUNNING_PUSH_ENTERED, NULL);
	cr_assert_eq(begin_turn(), task);
	advance(5 * MS);
	grunning_account_enter(NULL);
	assert_equal(grunning_runqueue_push(&queue, task, GRUNNING_PUSH_YIELDED, NULL),
		     GRUNNING_NOT_PUSHED);

	grunning_account_enter(tenant);
	advance(MS);
	grunning_account_enter(NULL);
	yield(task);
	cr_assert(grunning_sched_is_throttled(task));
}

Test(runqueue, without_memory_for_its_share_a_task_still_runs)
{
	grunning_task *first = queued(new_share(NULL, 1, 0));
	grunning_task *task = new_thread(new_share(NULL, 1, 0));
	grunning_account *bare = new_account(NULL, "bare");

	grunning_runqueue_remove(&queue, first);
	gr_seam.fault = FAULT_NO_POOL_MEMORY;
	assert_equal(set_scheduling(bare, 1, 0), -ENOMEM);
	grunning_runqueue_push(&queue, task, GRUNNING_PUSH_NEW, NULL);
	cr_assert_eq(grunning_runqueue_pop(&queue, false), task);
}

Test(runqueue, bad_schedulings_are_refused)
{
	grunning_account *tenant = new_account(NULL, "tenant"), *last = NULL;

	assert_equal(set_scheduling(NULL, 1, 0), -EINVAL);
	assert_equal(set_scheduling(tenant, GRUNNING_WEIGHT_MAX + 1, 0), -EINVAL);
	assert_equal(grunning_account_set_scheduling(tenant, &(struct grunning_scheduling){ 0 }),
		     -EINVAL);
	for (int priority = 1; priority < GRUNNING_PRIORITIES_MAX; priority++)
		last = new_share(NULL, 1, priority * 1000);
	assert_equal(set_scheduling(tenant, 1, INT32_MIN), -E2BIG);
	assert_equal(set_scheduling(last, 1, INT32_MAX), 0);
	grunning_account_release(last);
	assert_equal(set_scheduling(tenant, 1, INT32_MIN), 0);
}
