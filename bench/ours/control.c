/* Tenants under weights or a rate, and the cost of asking a budget or a pacer. */
#include "bench/bench.h"

#include <grunning/rt.h>

#define TENANTS 3

static bool stop;
static bool checkpoints;
static char **arguments;

static void compute(UNUSED void *unused)
{
	while (!__atomic_load_n(&stop, __ATOMIC_RELAXED)) {
		burn(10000);
		if (checkpoints)
			grt_checkpoint();
	}
}

static grunning_account *new_account(grunning_account *parent)
{
	grunning_account *account;

	REQUIRE(grunning_account_create(&account, parent, "tenant") == 0);
	return account;
}

static void set_budget(grunning_account *account, int64_t limit, int64_t rate)
{
	struct grunning_budget budget = { sizeof(budget), limit, rate, 0 };

	REQUIRE(grunning_account_set_budget(account, &budget) == 0);
}

static void populate(grunning_account *account, long threads)
{
	struct grt_spawn_opts opts = { .size = sizeof(opts), .account = account };

	while (threads--)
		REQUIRE(grt_spawn(NULL, compute, NULL, &opts) == 0);
}

/* The arguments are the threads of the tenants that weigh 1, 2 and 4. Prints their percentages. */
static void share(void)
{
	grunning_account *tenants[TENANTS];
	int64_t used[TENANTS], total = 0;

	for (int i = 0; i < TENANTS; i++) {
		tenants[i] = new_account(NULL);
		REQUIRE(arguments[i] && grunning_account_set_weight(tenants[i], 1U << i) == 0);
		populate(tenants[i], parse_count(arguments[i]));
	}
	for (int i = 0; i < TENANTS; i++) /* The first has had a head start. */
		used[i] = grunning_account_cpu_time(tenants[i]);
	grt_sleep(2 * SECOND);
	for (int i = 0; i < TENANTS; i++)
		total += used[i] = grunning_account_cpu_time(tenants[i]) - used[i];
	for (int i = 0; i < TENANTS; i++)
		printf("%.1f%c", 100 * (double)used[i] / (double)total,
		       i + 1 < TENANTS ? ' ' : '\n');
}

/* Prints the percentage of one CPU that so many threads get at a rate of 25, after the burst. */
static void throttle(void)
{
	grunning_account *tenant = new_account(NULL);

	set_budget(tenant, 0, SECOND / 4);
	populate(tenant, parse_count(arguments[0]));
	grt_sleep(200 * MILLISECOND);

	int64_t start = grt_now(), before = grunning_account_cpu_time(tenant);

	grt_sleep(SECOND);
	printf("%.1f\n", 100 * (double)(grunning_account_cpu_time(tenant) - before) /
				 (double)(grt_now() - start));
}

static void check(void)
{
	grunning_account *account = NULL;

	for (long depth = parse_count(arguments[0]); depth > 0; depth--) {
		account = new_account(account);
		set_budget(account, 3600 * SECOND, 0);
	}
	grunning_account_enter(account);
	REQUIRE(arguments[1]);
	for (long count = parse_count(arguments[1]); count > 0; count--)
		REQUIRE(grunning_budget_check(account) == 0);
	grunning_account_enter(NULL);
}

static void pace(void)
{
	grt_pacer pacer;

	REQUIRE(grt_pacer_init(&pacer, MILLISECOND) == 0);
	for (long count = parse_count(arguments[0]); count > 0; count--)
		grt_pace(&pacer);
}

static void run(void *mode)
{
	checkpoints = !strstr(mode, "hogs");
	if (strstr(mode, "share"))
		share();
	else if (strstr(mode, "throttle"))
		throttle();
	else if (strcmp(mode, "check") == 0)
		check();
	else
		pace();
	__atomic_store_n(&stop, true, __ATOMIC_RELAXED);
}

int main(int argc, char **argv)
{
	REQUIRE(argc >= 3);
	arguments = &argv[2];
	REQUIRE(grt_run(run, argv[1], NULL) == 0);
	return 0;
}
