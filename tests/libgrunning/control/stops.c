/* Cancellation, deadlines and their reasons, and whom a stop visits, on the fake clock. */
#include "tests/libgrunning/control/settings.h"

#include <grunning/metrics.h>
#include <stdlib.h>
#include <string.h>

TestSuite(stops, .init = attach_on_fake_clock, .timeout = TIMEOUT);

static unsigned notices, visits;

static void notice(void)
{
	notices++;
}

static void visit(UNUSED grunning_task *const *tasks, unsigned count)
{
	visits += count;
}

static void add_waiters(grunning_account *account, int count)
{
	while (count--)
		cr_assert(!grunning_sched_is_stopped(new_thread(account)));
}

Test(stops, a_cancellation_binds_all_below_it_for_good)
{
	grunning_account *tenant = new_account(NULL, "t"), *query = new_account(tenant, "q");

	assert_equal(grunning_account_cancel(tenant), 0);
	give_budget(tenant, SECOND, 0, 0);
	assert_equal(grunning_budget_check(query), -ECANCELED);
	assert_equal(grunning_account_stop_reason(query), GRUNNING_STOP_CANCELLED);
	assert_equal(grunning_account_stop_reason(new_account(query, "later")),
		     GRUNNING_STOP_CANCELLED);
	assert_equal(grunning_account_stop_reason(NULL), GRUNNING_STOP_NONE);
}

Test(stops, a_deadline_comes_on_time_and_can_be_moved)
{
	grunning_account *tenant = new_account(NULL, "t"), *query = new_account(tenant, "q");

	assert_equal(grunning_account_set_deadline(tenant, fake_now() + 25 * MS), 0);
	advance(25 * MS - 1);
	assert_equal(grunning_budget_check(query), 0);
	advance(1);
	assert_equal(grunning_account_stop_reason(query), GRUNNING_STOP_DEADLINE);
	assert_equal(grunning_account_set_deadline(tenant, INT64_MAX), 0);
	assert_equal(grunning_budget_check(query), 0);
	assert_equal(grunning_account_set_deadline(tenant, INT64_MIN), 0);
	assert_equal(grunning_budget_check(query), -ECANCELED);
}

Test(stops, the_first_reason_stays_until_it_is_lifted)
{
	grunning_account *query = new_account(NULL, "q");

	give_budget(query, MS, 0, 0);
	running_task(query);
	advance(MS);
	assert_equal(grunning_account_stop_reason(query), GRUNNING_STOP_LIMIT);
	assert_equal(grunning_account_cancel(query), 0);
	assert_equal(grunning_account_stop_reason(query), GRUNNING_STOP_LIMIT);
	give_budget(query, 0, 0, 0);
	assert_equal(grunning_account_stop_reason(query), GRUNNING_STOP_CANCELLED);
}

Test(stops, a_stop_visits_only_the_waiters_below_it)
{
	grunning_account *tenant = new_account(NULL, "t"), *query = new_account(tenant, "q");
	grunning_task *leaver = new_thread(query);

	grunning_sched_watch(notice);
	add_waiters(NULL, 1000);
	add_waiters(tenant, 1000);
	add_waiters(query, 300);
	add_waiters(new_account(query, "operator"), 5);
	cr_assert(!grunning_sched_is_stopped(leaver));
	grunning_switch(leaver, GRUNNING_RUNNABLE);
	grunning_account_enter(NULL);

	assert_equal(grunning_account_set_deadline(query, fake_now() + SECOND), 0);
	assert_equal(notices, 1);
	assert_equal(grunning_sched_wake_stopped(visit), SECOND);
	assert_equal(visits, 0);
	advance(SECOND);
	assert_equal(grunning_sched_wake_stopped(visit), INT64_MAX);
	assert_equal(visits, 305);
}

Test(stops, they_are_in_the_metrics_with_the_queues)
{
	grunning_metrics *metrics;
	char *text;

	assert_equal(grunning_account_cancel(new_account(NULL, "q")), 0);
	grunning_set_processors(3);
	grunning_sched_publish(5, 7);
	assert_equal(grunning_metrics_create(&metrics, NULL), 0);
	assert_equal(grunning_metrics_text(metrics, &text), 0);
	cr_assert(strstr(text, "\ngrunning_cancellations_total{reason=\"cancelled\"} 1\n"));
	cr_assert(strstr(text, "\ngrunning_cancellations_total{reason=\"limit\"} 0\n"));
	cr_assert(strstr(text, "\ngrunning_queue_length{queue=\"throttled\"} 7\n"));
	cr_assert(strstr(text, "\ngrunning_processors 3\n"));
	free(text);
	grunning_metrics_destroy(metrics);
}
