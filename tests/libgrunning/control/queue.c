/* The fair queue's bounds, expiry and waits. guarantees.c has its order. */
#include "tests/libgrunning/control/settings.h"

#include "base/time.h"

#include <grunning/queue.h>

TestSuite(queue, .init = use_fake_clock, .timeout = TIMEOUT);
TestSuite(queue_in_real_time, .timeout = TIMEOUT);

static grunning_queue *queue;

static void create(size_t capacity, size_t share_capacity)
{
	struct grunning_queue_opts opts = { sizeof(opts), capacity, share_capacity };

	assert_equal(grunning_queue_create(&queue, &opts), 0);
}

static int push(grunning_account *account, intptr_t data, int64_t expires)
{
	struct grunning_work work = {
		.size = sizeof(work), .data = (void *)data, .account = account, .expires = expires
	};

	return grunning_queue_push(queue, &work, 0);
}

/* Returns the work's status if it has one, and otherwise its data. */
static intptr_t pop_and_run(int64_t nanos)
{
	struct grunning_work work = { .size = sizeof(work) };
	int error = grunning_queue_pop(queue, &work, 0);

	if (error)
		return error == -ETIMEDOUT ? 0 : error;
	cr_assert_eq(grunning_account_current(), work.account);
	advance(nanos);
	grunning_queue_done(&work);
	cr_assert_null(grunning_account_current());
	return work.status ? work.status : (intptr_t)work.data;
}

Test(queue, one_share_is_first_in_first_out_and_a_close_drains_it)
{
	create(0, 0);
	for (int i = 1; i <= 3; i++)
		assert_equal(push(NULL, i, 0), 0);
	grunning_queue_close(queue);
	assert_equal(push(NULL, 4, 0), -EPIPE);
	for (int i = 1; i <= 3; i++)
		assert_equal(pop_and_run(MS), i);
	assert_equal(pop_and_run(0), -EPIPE);
	grunning_queue_destroy(queue);
}

Test(queue, a_tenant_cannot_take_all_the_room)
{
	grunning_account *greedy = new_share(NULL, 1, 0), *other = new_share(NULL, 1, 0);

	create(3, 2);
	assert_equal(push(greedy, 1, 0), 0);
	assert_equal(push(new_account(greedy, "request"), 1, 0), 0);
	assert_equal(push(greedy, 1, 0), -ETIMEDOUT);
	assert_equal(push(other, 1, 0), 0);
	assert_equal(push(other, 1, 0), -ETIMEDOUT);
	assert_equal(grunning_queue_length(queue), 3);
	grunning_queue_destroy(queue);
}

Test(queue, throttled_work_comes_out_when_it_expires_or_is_stopped)
{
	grunning_account *tenant = new_account(NULL, "t");
	grunning_account *cancelled = new_account(tenant, "q"), *late = new_account(tenant, "q");

	create(0, 0);
	give_budget(tenant, 0, 1, MS);
	assert_equal(grunning_account_set_deadline(late, fake_now() + 2 * SECOND), 0);
	assert_equal(push(tenant, 1, 0) | push(tenant, 2, 0) | push(late, 3, 0), 0);
	assert_equal(push(cancelled, 4, 0) | push(tenant, 5, fake_now() + SECOND), 0);
	assert_equal(pop_and_run(5 * MS), 1);
	assert_equal(pop_and_run(0), 0);

	assert_equal(grunning_account_cancel(cancelled), 0);
	assert_equal(push(cancelled, 6, 0), -ECANCELED);
	assert_equal(pop_and_run(SECOND), -ECANCELED);
	assert_equal(pop_and_run(SECOND), -ETIMEDOUT);
	assert_equal(pop_and_run(0), -ECANCELED);
	assert_equal(pop_and_run(0), 0);
	give_budget(tenant, 0, 0, 0);
	assert_equal(pop_and_run(0), 2);
	grunning_queue_destroy(queue);
}

Test(queue, throttled_work_comes_out_at_a_deadline_or_limit_that_came_after_its_push)
{
	grunning_account *tenant = new_account(NULL, "t");
	grunning_account *spent = new_account(tenant, "q"), *late = new_account(tenant, "q");

	create(0, 0);
	give_budget(tenant, 0, 1, MS);
	give_budget(spent, 2 * MS, 0, 0);
	assert_equal(push(spent, 1, 0) | push(spent, 2, 0) | push(late, 3, 0), 0);
	assert_equal(grunning_account_set_deadline(late, fake_now() + 2 * SECOND), 0);
	assert_equal(pop_and_run(5 * MS), 1);
	advance(SECOND);
	assert_equal(pop_and_run(0), -ECANCELED);
	assert_equal(pop_and_run(0), 0);
	advance(SECOND);
	assert_equal(pop_and_run(0), -ECANCELED);
	grunning_queue_destroy(queue);
}

Test(queue, a_rate_keeps_the_order)
{
	grunning_account *tenant = new_account(NULL, "t");

	create(0, 0);
	give_budget(tenant, 0, 100 * MS, 2 * MS);
	for (int i = 1; i <= 50; i++)
		assert_equal(push(tenant, i, 0), 0);
	for (intptr_t i = 1, data; i <= 100; i++) {
		while (!(data = pop_and_run(i % 7 * 100 * US)))
			advance(MS);
		assert_equal(data, i);
		assert_equal(push(tenant, i + 50, 0), 0);
	}
	grunning_queue_destroy(queue);
}

/* Pieces take a millisecond. A share of weight 1 competes with those that `push_piece` adds. */
static void expect_half(void (*push_piece)(void))
{
	grunning_account *steady = new_share(NULL, 1, 0);

	create(0, 0);
	assert_equal(push(steady, 1, 0), 0);
	push_piece();
	for (int i = 0; i < 1000; i++) {
		if (pop_and_run(MS) == 1)
			assert_equal(push(steady, 1, 0), 0);
		else
			push_piece();
	}

	int64_t used = grunning_account_cpu_time(steady);

	cr_assert_leq(grunning_difference(used, 500 * MS), 3 * MS, "%lld ns", (long long)used);
	grunning_queue_destroy(queue);
}

static void push_for_the_root(void)
{
	assert_equal(push(NULL, 2, 0), 0);
}

Test(queue, work_with_no_account_is_one_share)
{
	expect_half(push_for_the_root);
}

static void push_a_weighted_request(void)
{
	static grunning_account *tenant;

	if (!tenant)
		tenant = new_account(NULL, "given nothing");

	grunning_account *request = new_share(tenant, 1, 0);

	assert_equal(push(request, 2, 0), 0);
	grunning_account_release(request);
}

Test(queue, an_ancestor_that_was_given_nothing_owes_for_requests_that_have_ended)
{
	expect_half(push_a_weighted_request);
}

Test(queue, work_keeps_its_account_alive)
{
	grunning_account *request = new_share(NULL, 1, 0);

	create(0, 0);
	assert_equal(push(request, 1, 0) | push(request, 2, 0), 0);
	grunning_account_release(request);
	assert_equal(pop_and_run(MS), 1);
	assert_equal(stats_now().accounts, 1);
	grunning_queue_destroy(queue);
	assert_equal(stats_now().accounts, 0);
}

Test(queue, bad_arguments_are_refused)
{
	struct grunning_work unsized = { 0 };

	assert_equal(grunning_queue_create(NULL, NULL), -EINVAL);
	create(0, 0);
	assert_equal(grunning_queue_push(queue, NULL, 0), -EINVAL);
	assert_equal(grunning_queue_push(queue, &unsized, 0), -EINVAL);
	assert_equal(grunning_queue_pop(queue, &unsized, 0), -EINVAL);
	assert_equal(grunning_queue_pop(NULL, &unsized, 0), -EINVAL);
	grunning_queue_destroy(queue);
}

static int64_t sum;

static void *serve(UNUSED void *unused)
{
	struct grunning_work work = { .size = sizeof(work) };

	while (!grunning_queue_pop(queue, &work, INT64_MAX)) {
		for (int64_t end = grunning_cpu_time() + 50 * US; grunning_cpu_time() < end;)
			continue;
		add_fetch(sum, (intptr_t)work.data);
		grunning_queue_done(&work);
	}
	return NULL;
}

Test(queue_in_real_time, waiting_pushes_and_pops_lose_nothing_and_keep_the_rate)
{
	grunning_account *tenant = new_account(NULL, "tenant");
	int64_t start = read_clock(CLOCK_MONOTONIC);
	pthread_t pool[3];

	create(4, 0);
	give_budget(tenant, 0, 200 * MS, MS);
	for (size_t i = 0; i < ARRAY_SIZE(pool); i++)
		pool[i] = start_pthread(serve, NULL);
	for (intptr_t i = 1; i <= 1000; i++) {
		struct grunning_work work = { .size = sizeof(work),
					      .data = (void *)i,
					      .account = tenant };

		assert_equal(grunning_queue_push(queue, &work, INT64_MAX), 0);
	}
	grunning_queue_close(queue);
	for (size_t i = 0; i < ARRAY_SIZE(pool); i++)
		pthread_join(pool[i], NULL);
	assert_equal(sum, 500500);
	cr_assert_geq(read_clock(CLOCK_MONOTONIC) - start, 200 * MS);
	grunning_queue_destroy(queue);
}

Test(queue_in_real_time, a_pop_waits_until_its_deadline)
{
	struct grunning_work work = { .size = sizeof(work) };
	int64_t deadline = read_clock(CLOCK_MONOTONIC) + 5 * MS;

	create(0, 0);
	assert_equal(grunning_queue_pop(queue, &work, deadline), -ETIMEDOUT);
	cr_assert_geq(read_clock(CLOCK_MONOTONIC), deadline);
	grunning_queue_destroy(queue);
}
