/* The elastic controller, with a pool of one thread and with a scheduler, on the fake clock. */
#include "tests/libgrunning/control/settings.h"

#include <grunning/queue.h>

TestSuite(elastic, .init = use_fake_clock, .timeout = TIMEOUT);

#define TARGET (INT64_C(1) << 20)
#define FLOOR (SECOND / 1000)

static grunning_account *background;
static grunning_elastic *elastic;
static grunning_queue *queue;

static void create(void)
{
	struct grunning_elastic_opts opts = { sizeof(opts), TARGET, FLOOR, SECOND };

	if (!background)
		background = new_share(NULL, 1, -1);
	assert_equal(grunning_elastic_create(&elastic, background, &opts), 0);
	assert_equal(grunning_queue_create(&queue, NULL), 0);
}

/* Its data is the time of the push. */
static void push(grunning_account *account)
{
	struct grunning_work work = { sizeof(work), .data = (void *)fake_now(),
				      .account = account };

	if (grunning_queue_push(queue, &work, 0))
		cr_assert_fail("a push failed");
}

/* Background work that never runs out, and requests of 20 us that come at random. */
static struct pool {
	int64_t mean_gap; /* between requests; 0 for none */
	int64_t next_request;
	unsigned seed;
	int64_t requests, late;
} pool;

static void pass(int64_t nanos, void (*move_clock)(int64_t))
{
	int64_t end = fake_now() + nanos;

	while (pool.mean_gap && pool.next_request <= end) {
		move_clock(max64(pool.next_request - fake_now(), 0));
		push(NULL);
		pool.next_request = fake_now() + rand_r(&pool.seed) % (2 * pool.mean_gap);
	}
	move_clock(end - fake_now());
}

/* Returns the background's share of the time. */
static double serve(int64_t duration, int64_t piece)
{
	int64_t end = fake_now() + duration, cpu = grunning_account_cpu_time(background);
	struct grunning_work work = { .size = sizeof(work) };

	pool.requests = pool.late = 0;
	while (fake_now() < end) {
		grunning_elastic_update(elastic);
		if (grunning_queue_pop(queue, &work, 0)) {
			pass(200 * US, steal);
			continue;
		}
		if (!work.account) {
			pool.requests++;
			pool.late += fake_now() - (int64_t)work.data > TARGET;
		}
		pass(work.account ? piece : 20 * US, advance);
		grunning_queue_done(&work);
		if (work.account)
			push(work.account);
	}
	return (double)(grunning_account_cpu_time(background) - cpu) / (double)duration;
}

static void assert_held(void)
{
	double late = (double)pool.late / (double)pool.requests;

	cr_assert(late > 0.005 && late <= 0.01, "%f of the requests were late", late);
}

/* A request is late if it comes in the first part of a piece: a tenth of 1.16 ms, or half of 2. */
Test(elastic, holds_the_99th_percentile_as_the_work_changes)
{
	create();
	push(new_account(background, "compaction"));
	pool.mean_gap = MS;
	serve(10 * SECOND, 1160 * US);

	double with_short_pieces = serve(30 * SECOND, 1160 * US);

	assert_held();
	serve(5 * SECOND, 2 * MS);

	double with_long_pieces = serve(30 * SECOND, 2 * MS);

	assert_held();
	cr_assert(with_short_pieces > 3 * with_long_pieces && with_long_pieces > 0.01, "%f and %f",
		  with_short_pieces, with_long_pieces);
}

Test(elastic, takes_an_idle_pool_and_gives_it_back_within_two_seconds)
{
	create();
	push(background);
	assert_equal(grunning_elastic_update(elastic), FLOOR);
	serve(25 * SECOND, 5 * MS);
	assert_equal(grunning_elastic_update(elastic), SECOND);
	cr_assert(serve(SECOND, 5 * MS) > 0.99);
	pool.mean_gap = MS;
	serve(2 * SECOND, 5 * MS);
	cr_assert(grunning_elastic_update(elastic) < SECOND / 20);
}

Test(elastic, a_rate_that_is_not_used_sinks)
{
	struct grunning_work work = { .size = sizeof(work) };

	create();
	push(background);
	serve(10 * SECOND, MS);
	cr_assert(grunning_elastic_update(elastic) > SECOND / 3);
	steal(SECOND);
	assert_equal(grunning_queue_pop(queue, &work, 0), 0);
	grunning_queue_done(&work);
	serve(12 * SECOND, MS);
	assert_equal(grunning_elastic_update(elastic), FLOOR);
}

Test(elastic, a_new_rate_forgives_no_overrun_and_keeps_the_limit)
{
	background = new_account(NULL, "background");
	give_budget(background, 2 * SECOND, 0, 0);
	create();
	grunning_account_enter(background);
	advance(SECOND);
	cr_assert(grunning_elastic_update(elastic) > FLOOR);
	cr_assert(grunning_budget_check(background) > 10 * SECOND);
	advance(SECOND);
	assert_equal(grunning_budget_check(background), -ECANCELED);
}

static uint64_t waits_counted(void)
{
	struct grunning_stats stats = stats_now();
	uint64_t waits = 0;

	for (int i = 0; i < GRUNNING_BUCKETS; i++)
		waits += stats.latencies.count[i];
	return waits;
}

Test(elastic, a_wait_for_a_tenants_own_rate_is_no_latency)
{
	grunning_account *tenant = new_account(NULL, "tenant");
	struct grunning_work work = { .size = sizeof(work) };

	create();
	give_budget(tenant, 0, 100 * MS, MS);
	for (int i = 0; i < 2; i++) {
		push(tenant);
		while (grunning_queue_pop(queue, &work, 0))
			steal(MS);
		advance(10 * MS);
		grunning_queue_done(&work);
		assert_equal(waits_counted(), 1);
	}
}

/* Two tasks of one account take turns for a second. */
static int64_t rate_after_turns(grunning_task *const *tasks)
{
	for (int i = 0; i < 100; i++) {
		grunning_switch(tasks[i % 2], GRUNNING_RUNNABLE);
		advance(10 * MS);
		grunning_elastic_update(elastic);
	}
	grunning_switch(NULL, GRUNNING_WAIT_SLEEP);
	return grunning_elastic_update(elastic);
}

Test(elastic, only_the_waits_of_foreground_tasks_lower_the_rate)
{
	assert_equal(grunning_worker_attach(), 0);
	background = new_account(NULL, "background");

	grunning_account *child = new_account(background, "older than the controller");
	grunning_task *behind[] = { new_task(child), new_task(child) };
	grunning_task *in_front[] = { new_task(NULL), new_task(NULL) };

	create();
	assert_equal(rate_after_turns(behind), FLOOR + SECOND / 20);
	assert_equal(waits_counted(), 0);
	assert_equal(rate_after_turns(in_front), FLOOR);

	uint64_t before = waits_counted();

	grunning_elastic_destroy(elastic);
	grunning_switch(behind[0], GRUNNING_RUNNABLE);
	assert_equal(waits_counted(), before + 1);
}

Test(elastic, defaults_follow_the_processors_and_bad_options_are_refused)
{
	const struct grunning_elastic_opts bad[] = {
		{ sizeof(*bad), .target_ns = -1 },
		{ sizeof(*bad), .min_rate_ns = -1 },
		{ sizeof(*bad), .max_rate_ns = -1 },
		{ sizeof(*bad), .max_rate_ns = INT64_MAX },
		{ sizeof(*bad), .min_rate_ns = 2, .max_rate_ns = 1 },
		{ 0 },
	};

	background = new_account(NULL, "background");
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_equal(grunning_elastic_create(&elastic, background, &bad[i]), -EINVAL);
	assert_equal(grunning_elastic_create(&elastic, NULL, NULL), -EINVAL);
	assert_equal(grunning_elastic_update(NULL), -EINVAL);
	grunning_set_processors(4);
	assert_equal(grunning_elastic_create(&elastic, background, NULL), 0);
	assert_equal(grunning_elastic_update(elastic), SECOND / 5);
	grunning_elastic_destroy(elastic);
}
