/* One short-lived account for each request: its time stays with its path, within bounds. */
#include "libgrunning/ledger/path.h"
#include "tests/libgrunning/metrics/scrape.h"

#include <malloc.h>
#include <stdio.h>

static grunning_metrics *metrics;

static void set_up(void)
{
	attach_on_fake_clock();
	metrics = new_metrics(0, 0);
}

static void tear_down(void)
{
	grunning_metrics_destroy(metrics);
}

TestSuite(requests, .init = set_up, .fini = tear_down, .timeout = TIMEOUT);

/* Without Criterion's assertions, which are slow. The caller is in a task. */
static grunning_account *begin(grunning_account *parent, const char *name, int64_t nanos)
{
	grunning_account *account;

	if (grunning_account_create(&account, parent, name))
		abort();
	grunning_account_enter(account);
	advance(nanos);
	grunning_account_enter(NULL);
	return account;
}

static void serve(grunning_account *parent, const char *name, int64_t nanos)
{
	grunning_account_release(begin(parent, name, nanos));
}

static const char *request_id(int number)
{
	static char name[32];

	snprintf(name, sizeof(name), "request-%d", number);
	return name;
}

Test(requests, a_kind_has_its_executions_their_sum_and_their_histogram)
{
	grunning_account *shop = new_account(NULL, "shop");

	running_task(NULL);
	for (int i = 0; i < 100; i++)
		serve(shop, "lookup", i < 99 ? 100 * MICROSECOND : 50 * MILLISECOND);
	begin(shop, "lookup", 7);

	const char *text = scrape(metrics);

	assert_equal(cpu_of(text, "shop/lookup"), 59900007);
	assert_equal(cpu_of(text, "shop"), 59900007);
	assert_equal(value_of(text, "grunning_account_executions_total{account=\"shop/lookup\"}"),
		     100 * SECOND);
	assert_equal(
		value_of(text,
			 "grunning_account_execution_cpu_seconds_sum{account=\"shop/lookup\"}"),
		59900000);
	assert_equal(count_of(text, "{account=\"shop/lookup\",le=\"0.000065535\"} 0\n"), 1);
	assert_equal(count_of(text, "{account=\"shop/lookup\",le=\"0.033554431\"} 99\n"), 1);
	assert_equal(count_of(text, "{account=\"shop/lookup\",le=\"0.067108863\"} 100\n"), 1);
}

Test(requests, ids_go_to_a_row_of_their_own_and_displace_no_tenant_or_kind)
{
	grunning_account *shop = new_account(NULL, "shop");
	size_t heap = mallinfo2().uordblks;

	running_task(NULL);
	serve(NULL, "quiet", 5);
	serve(shop, "lookup", 100);
	serve(shop, "lookup", 100);
	for (int i = 0; i < 50000; i++) {
		grunning_account *request = begin(shop, request_id(i), 1);

		serve(request, "scan", 1);
		serve(request, "scan", 1);
		grunning_account_release(request);
	}
	cr_assert(mallinfo2().uordblks < heap + 2000000, "paths are not bounded");

	const char *text = scrape(metrics);

	assert_equal(cpu_of(text, "quiet"), 5);
	assert_equal(cpu_of(text, "shop/lookup"), 200);
	assert_equal(cpu_of(text, "shop/(other)"), 150000);
	assert_equal(cpu_of(text, "shop"), 150200);
	assert_equal(value_of(text, "grunning_account_executions_total{account=\"shop/(other)\"}"),
		     50000 * SECOND);
	assert_equal(count_of(text, "request-"), 0);
}

Test(requests, sums_hold_past_the_limit_on_paths_that_recur)
{
	grunning_account *shop = new_account(NULL, "shop");
	int kinds = IDLE_PATHS_REUSED + 1000;

	running_task(NULL);
	for (int i = 0; i < 2 * kinds; i++)
		serve(shop, request_id(i / 2), 10);

	const char *text = scrape(metrics);

	assert_equal(count_of(text, "\ngrunning_account_cpu_seconds_total{account=\"shop/request-"),
		     999);
	assert_equal(cpu_of(text, "shop/(other)"), 20 * (kinds - 999));
}

Test(requests, waits_are_shown_by_state_while_they_last_and_after_the_request)
{
	const char *io =
		"grunning_account_off_cpu_seconds_total{account=\"shop/q\",state=\"wait:io\"}";
	grunning_account *query = new_account(new_account(NULL, "shop"), "q");
	grunning_task *task = running_task(query);

	steal(30);
	grunning_switch(NULL, GRUNNING_WAIT_IO);
	advance(400);
	assert_equal(value_of(scrape(metrics), io), 400);
	advance(100);
	grunning_task_destroy(task);
	assert_equal(value_of(scrape(metrics), io), 500);
	grunning_account_release(query);

	const char *text = scrape(metrics);

	assert_equal(value_of(text, io), 500);
	assert_equal(value_of(text, "grunning_account_off_cpu_seconds_total{account=\"shop\",state="
				    "\"stolen\"}"),
		     30);
}
