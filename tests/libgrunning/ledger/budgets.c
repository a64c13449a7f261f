/* The arithmetic of budgets, on the fake clock, and which account a weight comes from. */
#include "tests/libgrunning/ledger/fixture.h"

#define MS MILLISECOND

TestSuite(budgets, .init = attach_on_fake_clock, .timeout = TIMEOUT);

static int set_budget(grunning_account *account, int64_t limit, int64_t rate, int64_t burst)
{
	struct grunning_budget budget = { sizeof(budget), limit, rate, burst };

	return grunning_account_set_budget(account, &budget);
}

static void spend(grunning_account *account, int64_t nanos)
{
	grunning_task *task = running_task(account);

	advance(nanos);
	grunning_task_destroy(task);
}

static int64_t wait_in_ms(const grunning_account *account)
{
	int64_t answer = grunning_budget_check(account);

	cr_assert_geq(answer, 0);
	return (answer + MS / 2) / MS;
}

static struct grunning_policy policy_now(void)
{
	struct grunning_policy policy = { .size = sizeof(policy) };

	assert_equal(grunning_policy_read(&policy), 0);
	return policy;
}

Test(budgets, a_limit_counts_from_when_it_is_set_and_cancels_in_mid_slice)
{
	grunning_account *query = new_account(NULL, "query");

	spend(query, SECOND);
	assert_equal(set_budget(query, 50 * MS, 0, 0), 0);
	running_task(query);
	for (int used = 0; used < 50; used++) {
		assert_equal(grunning_budget_check(query), 0);
		advance(MS);
	}
	assert_equal(grunning_budget_check(query), -ECANCELED);
	grunning_switch(NULL, GRUNNING_RUNNABLE);
	advance(3600 * SECOND);
	assert_equal(grunning_budget_check(query), -ECANCELED);
	assert_equal(policy_now().exhaustions, 1);
}

Test(budgets, time_that_the_os_took_away_does_not_count)
{
	grunning_account *query = new_account(NULL, "query");

	assert_equal(set_budget(query, 50 * MS, 0, 0), 0);
	running_task(query);
	steal(SECOND);
	assert_equal(grunning_budget_check(query), 0);
}

Test(budgets, siblings_spend_their_ancestors_limit_together)
{
	grunning_account *tenant = new_account(NULL, "tenant"), *other = new_account(NULL, "other");
	grunning_account *first = new_account(tenant, "q1"), *second = new_account(tenant, "q2");
	grunning_account *deep = new_account(new_account(second, "join"), "scan");

	assert_equal(set_budget(tenant, 50 * MS, 0, 0), 0);
	assert_equal(set_budget(second, SECOND, 0, 0), 0);
	spend(first, 30 * MS);
	assert_equal(grunning_budget_check(deep), 0);
	spend(deep, 20 * MS);
	assert_equal(grunning_budget_check(deep), -ECANCELED);
	assert_equal(grunning_budget_check(first), -ECANCELED);
	assert_equal(grunning_budget_check(new_account(tenant, "q3")), -ECANCELED);
	assert_equal(grunning_budget_check(other), 0);
	assert_equal(grunning_budget_check(NULL), 0);

	assert_equal(grunning_account_set_budget(tenant, NULL), 0);
	assert_equal(grunning_budget_check(deep), 0);
}

Test(budgets, an_overrun_is_paid_back_at_the_rate)
{
	grunning_account *tenant = new_account(NULL, "tenant");

	assert_equal(set_budget(tenant, 0, 100 * MS, 10 * MS), 0);
	spend(tenant, 10 * MS); /* which earns 1 ms */
	assert_equal(grunning_budget_check(tenant), 0);
	spend(tenant, 100 * MS); /* It owes 89 ms, and resumes with 1 ms in hand. */
	assert_equal(wait_in_ms(tenant), 900);
	advance(880 * MS);
	assert_equal(wait_in_ms(tenant), 20);
	advance(21 * MS);
	assert_equal(grunning_budget_check(tenant), 0);
}

Test(budgets, no_more_than_the_burst_is_saved_up)
{
	grunning_account *tenant = new_account(NULL, "tenant");

	assert_equal(set_budget(tenant, 0, 100 * MS, 0), 0);
	advance(3600 * SECOND);
	assert_equal(grunning_budget_check(tenant), 0);
	spend(tenant, 20 * MS); /* of 10 ms saved, and 2 ms earned */
	assert_equal(wait_in_ms(tenant), 90);
}

Test(budgets, whoever_obeys_the_check_gets_the_rate)
{
	grunning_account *tenant = new_account(NULL, "tenant"), *query = new_account(tenant, "q");

	assert_equal(set_budget(NULL, 0, SECOND, 0), 0);
	assert_equal(set_budget(tenant, 0, 250 * MS, 20 * MS), 0);
	assert_equal(set_budget(query, 0, 500 * MS, 0), 0);
	for (int step = 0; step < 10000; step++) {
		if (grunning_budget_check(query))
			advance(MS);
		else
			spend(query, MS);
	}
	cr_assert_leq(grunning_difference(grunning_account_cpu_time(query), 2520 * MS), 2 * MS);
}

Test(budgets, the_largest_and_smallest_amounts_do_not_overflow)
{
	grunning_account *rich = new_account(NULL, "rich"), *poor = new_account(NULL, "poor");

	assert_equal(set_budget(rich, INT64_MAX / 4, INT64_MAX / 4, INT64_MAX / 4), 0);
	assert_equal(set_budget(poor, 0, 1, 1), 0);
	spend(rich, 3600 * SECOND);
	spend(poor, 3600 * SECOND);
	assert_equal(grunning_budget_check(rich), 0);
	cr_assert_geq(grunning_budget_check(poor), INT64_MAX / 4);
}

Test(budgets, bad_terms_are_refused_and_leave_the_old_ones)
{
	grunning_account *tenant = new_account(NULL, "tenant");

	assert_equal(set_budget(tenant, MS, 0, 0), 0);
	assert_equal(set_budget(tenant, -1, 0, 0), -EINVAL);
	assert_equal(set_budget(tenant, 0, -1, 0), -EINVAL);
	assert_equal(set_budget(tenant, 0, MS, -1), -EINVAL);
	assert_equal(set_budget(tenant, 0, 0, MS), -EINVAL);
	assert_equal(set_budget(tenant, INT64_MAX, 0, 0), -EINVAL);
	assert_equal(grunning_account_set_budget(tenant, &(struct grunning_budget){ 0 }), -EINVAL);
	assert_equal(grunning_account_set_weight(tenant, GRUNNING_WEIGHT_MAX + 1), -EINVAL);
	spend(tenant, MS);
	assert_equal(grunning_budget_check(tenant), -ECANCELED);
	assert_equal(policy_now().weights, 0);
}

Test(budgets, a_task_counts_for_its_nearest_weighted_account)
{
	grunning_account *tenant = new_account(NULL, "tenant"), *query = new_account(tenant, "q");
	unsigned weight;

	assert_equal(grunning_account_set_weight(tenant, 4), 0);

	void *share = grunning_task_share(new_task(query), &weight);

	assert_equal(weight, 4);
	cr_assert_eq(grunning_task_share(new_task(tenant), &weight), share);
	cr_assert_neq(grunning_task_share(new_task(NULL), &weight), share);
	assert_equal(weight, 1);
}

Test(budgets, an_account_takes_its_budget_and_weight_with_it)
{
	grunning_account *tenant = new_account(NULL, "tenant");

	for (unsigned twice = 1; twice <= 2; twice++) {
		assert_equal(set_budget(tenant, twice, 0, 0), 0);
		assert_equal(grunning_account_set_weight(tenant, twice), 0);
	}
	assert_equal(policy_now().budgets + policy_now().weights, 2);
	grunning_account_release(tenant);
	assert_equal(policy_now().budgets + policy_now().weights, 0);
}
