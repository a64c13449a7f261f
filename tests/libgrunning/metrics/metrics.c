/* The text of a scrape, on the fake clock. */
#include "tests/libgrunning/metrics/scrape.h"

#include <stdio.h>
#include <string.h>

static grunning_metrics *metrics;

static void tear_down(void)
{
	grunning_metrics_destroy(metrics);
}

TestSuite(metrics, .init = attach_on_fake_clock, .fini = tear_down, .timeout = TIMEOUT);

Test(metrics, accounts_workers_histograms_and_guards_are_exact)
{
	grunning_account *tenant = new_account(NULL, "tenant"), *query = new_account(tenant, "q1");
	grunning_task *task = new_task(query);

	metrics = new_metrics(0, 0);
	advance(1000);
	grunning_switch(task, GRUNNING_RUNNABLE);
	advance(3 * SECOND);
	steal(SECOND);
	grunning_task_destroy(task);
	spend(tenant, 1023);
	grunning_worker_idle(true);
	steal(2 * SECOND);
	grunning_worker_idle(false);
	set_wall(500);
	grunning_worker_idle(true);

	const char *text = scrape(metrics);

	assert_equal(cpu_of(text, "tenant/q1"), 3 * SECOND);
	assert_equal(cpu_of(text, "tenant"), 3 * SECOND + 1023);
	assert_equal(value_of(text, "grunning_cpu_seconds_total"), 3 * SECOND + 1023);
	assert_equal(
		value_of(text, "grunning_account_running_seconds_total{account=\"tenant/q1\"}"),
		4 * SECOND);
	assert_equal(value_of(text, "grunning_worker_seconds_total{worker=\"0\",state=\"idle\"}"),
		     2 * SECOND);
	assert_equal(
		value_of(text, "grunning_worker_seconds_total{worker=\"0\",state=\"running\"}"),
		4 * SECOND + 1023);
	assert_equal(value_of(text, "grunning_slice_seconds_bucket{le=\"0.000000511\"}"), 0);
	assert_equal(value_of(text, "grunning_slice_seconds_bucket{le=\"0.000001023\"}"), SECOND);
	assert_equal(value_of(text, "grunning_slice_seconds_bucket{le=\"+Inf\"}"), 2 * SECOND);
	assert_equal(value_of(text, "grunning_slice_seconds_count"), 2 * SECOND);
	assert_equal(value_of(text, "grunning_slice_seconds_sum"), 4 * SECOND + 1023);
	assert_equal(value_of(text, "grunning_scheduling_latency_seconds_sum"), 1000);
	assert_equal(value_of(text, "grunning_guard_events_total{guard=\"clock_step\"}"), SECOND);
}

Test(metrics, any_name_is_one_line_of_valid_utf8)
{
	static const char *const cases[][2] = {
		{ "a\"b\\c\nd", "a\\\"b\\\\c\\nd" },
		{ "\xc3\xa9\xe2\x82\xac\xf0\x9f\x98\x80", "\xc3\xa9\xe2\x82\xac\xf0\x9f\x98\x80" },
		{ "\xff\x80", "\\\\xff\\\\x80" },
		{ "cut\xe2\x82", "cut\\\\xe2\\\\x82" },
		{ "\xc0\xaf", "\\\\xc0\\\\xaf" },			    /* overlong */
		{ "\xed\xa0\x80", "\\\\xed\\\\xa0\\\\x80" },		    /* a surrogate */
		{ "\xf4\x90\x80\x80", "\\\\xf4\\\\x90\\\\x80\\\\x80" },	    /* past Unicode */
		{ "\x1b[2J\r\xc2\x9b", "\\\\x1b[2J\\\\x0d\\\\xc2\\\\x9b" }, /* controls */
	};

	metrics = new_metrics(0, 0);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		spend(new_account(NULL, cases[i][0]), 7);
		cr_assert(cpu_of(scrape(metrics), cases[i][1]) == 7, "case %zu", i);
	}
}

Test(metrics, accounts_with_one_label_are_one_series)
{
	metrics = new_metrics(0, 0);
	spend(new_account(new_account(NULL, "a"), "b"), 1);
	spend(new_account(new_account(NULL, "a"), "b"), 10);
	spend(new_account(NULL, "a/b"), 100);
	spend(new_account(NULL, "\xff"), 2);
	spend(new_account(NULL, "\\xff"), 20);
	assert_equal(cpu_of(scrape(metrics), "a/b"), 11);
	assert_equal(cpu_of(scrape(metrics), "a%2Fb"), 100);
	assert_equal(cpu_of(scrape(metrics), "a"), 11);
	assert_equal(cpu_of(scrape(metrics), "\\\\xff"), 22);
}

Test(metrics, a_counter_keeps_the_time_of_accounts_that_end)
{
	grunning_account *first = new_account(NULL, "t"), *second = new_account(NULL, "t");

	metrics = new_metrics(0, 0);
	spend(first, 100);
	spend(second, 10);
	assert_equal(cpu_of(scrape(metrics), "t"), 110);
	grunning_account_release(first);
	spend(second, 1);
	assert_equal(cpu_of(scrape(metrics), "t"), 111);
	grunning_account_release(second);
	assert_equal(cpu_of(scrape(metrics), "t"), 111);

	first = new_account(NULL, "t");
	spend(first, 5);
	assert_equal(cpu_of(scrape(metrics), "t"), 116);
	grunning_account_release(first);
	advance(3600 * SECOND);
	assert_equal(cpu_of(scrape(metrics), "t"), 116);
}

Test(metrics, a_worker_that_attaches_again_counts_on)
{
	const char *running = "grunning_worker_seconds_total{worker=\"0\",state=\"running\"}";

	metrics = new_metrics(0, 0);
	spend(NULL, 100);
	assert_equal(value_of(scrape(metrics), running), 100);
	assert_equal(grunning_worker_detach(), 0);
	assert_equal(grunning_worker_attach(), 0);
	spend(NULL, 5);
	assert_equal(value_of(scrape(metrics), running), 105);
	assert_equal(grunning_worker_detach(), 0);
	assert_equal(value_of(scrape(metrics), running), 105);
	assert_equal(value_of(scrape(metrics), "grunning_workers"), 0);
}

Test(metrics, the_limit_holds_is_visible_and_prefers_tenants)
{
	grunning_account *tenant = new_account(NULL, "old"), *first = new_account(tenant, "z");
	char name[16];

	metrics = new_metrics(3, 0);
	scrape(metrics);
	for (int i = 0; i < 20000; i++) {
		snprintf(name, sizeof(name), "q%d", i);
		new_account(tenant, name);
	}
	new_account(NULL, "new");

	const char *text = scrape(metrics);

	assert_equal(count_of(text, "cpu_seconds_total{account="), 3 + 1);
	assert_equal(cpu_of(text, "old/(other)"), 0);
	cr_assert(cpu_of(text, "old") == 0 && cpu_of(text, "new") == 0 &&
		  cpu_of(text, "old/z") == 0);
	assert_equal(value_of(text, "grunning_accounts_omitted"), 20000 * SECOND);
	assert_equal(value_of(text, "grunning_account_paths_limit"), 3 * SECOND);

	grunning_account_release(first); /* A live account gets its place. */
	text = scrape(metrics);
	cr_assert(cpu_of(text, "old/z") == -1 && cpu_of(text, "old/q0") == 0);
	assert_equal(value_of(text, "grunning_accounts_omitted"), 19999 * SECOND);
}

Test(metrics, deep_accounts_are_left_to_their_ancestors)
{
	grunning_account *account = new_account(NULL, "t");
	grunning_metrics *shallow = new_metrics(0, 1);
	char name[GRUNNING_ACCOUNT_NAME_MAX + 1] = "";

	metrics = new_metrics(0, 0);
	memset(name, 0xff, GRUNNING_ACCOUNT_NAME_MAX);
	for (int depth = 0; depth < 5; depth++)
		account = new_account(account, name);
	spend(account, 9);
	assert_equal(count_of(scrape(shallow), "{account="), 2);
	assert_equal(cpu_of(scrape(shallow), "t"), 9);
	assert_equal(value_of(scrape(metrics), "grunning_accounts_omitted"), 2 * SECOND);
	grunning_metrics_destroy(shallow);
}

static pthread_barrier_t scraped;

static void *attach_and_wait(UNUSED void *arg)
{
	grunning_worker_attach();
	pthread_barrier_wait(&scraped);
	pthread_barrier_wait(&scraped);
	return NULL;
}

Test(metrics, workers_past_256_are_one_series)
{
	pthread_t threads[259];

	metrics = new_metrics(0, 0);
	pthread_barrier_init(&scraped, NULL, ARRAY_SIZE(threads) + 1);
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		threads[i] = start_pthread(attach_and_wait, NULL);
	pthread_barrier_wait(&scraped);
	advance(10);

	const char *text = scrape(metrics);

	assert_equal(count_of(text, "{worker="), 4 * 257);
	assert_equal(
		value_of(text,
			 "grunning_worker_seconds_total{worker=\"other\",state=\"scheduler\"}"),
		40);
	pthread_barrier_wait(&scraped);
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		pthread_join(threads[i], NULL);
}

static bool stop_churning;

static void *churn(UNUSED void *arg)
{
	while (!load(stop_churning)) {
		grunning_account *account;

		if (grunning_account_create(&account, NULL, "t"))
			abort();
		grunning_account_enter(account);
		for (volatile int spin = 0; spin < 1000; spin++)
			continue;
		grunning_account_enter(NULL);
		grunning_account_release(account);
	}
	return NULL;
}

Test(metrics_on_the_real_clock, counters_never_go_back_while_accounts_come_and_go,
     .fini = tear_down, .timeout = TIMEOUT)
{
	pthread_t threads[] = { start_pthread(churn, NULL), start_pthread(churn, NULL) };
	int64_t last = -1;

	metrics = new_metrics(0, 0);
	for (int round = 0; round < 2000 || last <= 0; round++) {
		const char *text = scrape(metrics);

		cr_assert(cpu_of(text, "t") >= last);
		last = cpu_of(text, "t");
	}
	store(stop_churning, true);
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		pthread_join(threads[i], NULL);
	cr_assert(last <= grunning_account_cpu_time(NULL));
}
