/* Tenants with hostile habits under shares or a rate, and what the policy costs. */
#include "bench/bench.h"

#include <grunning/embed.h>
#include <grunning/rt.h>

#define WARM_UP (300 * MILLISECOND)
#define WORK 100000 /* steps, in one request */

static char **arguments;
static grunning_account *rich;

static grunning_account *new_account(grunning_account *parent, unsigned weight)
{
	struct grunning_scheduling how = { sizeof(how), weight, 0 };
	grunning_account *account;

	REQUIRE(grunning_account_create(&account, parent, "tenant") == 0);
	REQUIRE(!weight || grunning_account_set_scheduling(account, &how) == 0);
	return account;
}

static void set_budget(grunning_account *account, int64_t limit, int64_t rate)
{
	struct grunning_budget budget = { sizeof(budget), limit, rate, 0 };

	REQUIRE(grunning_account_set_budget(account, &budget) == 0);
}

static void populate(grunning_account *account, long threads, void (*fn)(void *), void *arg)
{
	struct grt_spawn_opts opts = { .size = sizeof(opts),
				       .account = account,
				       .stack_size = 16384 };

	while (threads--)
		REQUIRE(grt_spawn(NULL, fn, arg, &opts) == 0);
}

static void computes(UNUSED void *tenant)
{
	for (;;) {
		burn(WORK / 10);
		grt_checkpoint();
	}
}

static void hogs(UNUSED void *tenant)
{
	for (;;)
		burn(WORK);
}

static void sleeps(UNUSED void *tenant)
{
	for (;;) {
		burn(WORK);
		grt_sleep(20 * MICROSECOND);
	}
}

static void spawns(void *tenant)
{
	burn(WORK);
	populate(tenant, 1, spawns, tenant);
}

static void works(UNUSED void *unused)
{
	burn(WORK);
}

static void joins(UNUSED void *tenant)
{
	for (grt_thread *thread;;)
		REQUIRE(grt_spawn(&thread, works, NULL, NULL) == 0 && grt_join(thread) == 0);
}

static void enters(void *tenant)
{
	for (;;) {
		grunning_account *request = new_account(tenant, 0);

		grunning_account_enter(request);
		burn(WORK);
		grunning_account_enter(NULL);
		grunning_account_release(request);
		grt_yield();
	}
}

static void hops(void *tenant)
{
	for (;;) {
		grunning_account_enter(tenant);
		burn(WORK);
		grunning_account_enter(rich);
		grt_yield();
	}
}

static void locks(UNUSED void *tenant)
{
	static grt_mutex mutexes[2];
	static unsigned arrived;
	grt_mutex *mutex = &mutexes[__atomic_fetch_add(&arrived, 1, __ATOMIC_RELAXED) % 2];

	for (;;) {
		REQUIRE(grt_mutex_lock(mutex) == 0);
		burn(WORK);
		grt_yield();
		REQUIRE(grt_mutex_unlock(mutex) == 0);
	}
}

static const struct habit {
	const char *name;
	void (*fn)(void *tenant);
	long threads;
} habits[] = {
	{ "computing", computes, 8 }, { "hogging", hogs, 8 },	 { "sleeping", sleeps, 8 },
	{ "spawning", spawns, 8 },    { "entering", enters, 8 }, { "hopping", hops, 8 },
	{ "locking", locks, 8 },      { "joining", joins, 8 },	 { "crowding", computes, 100000 },
};

static void take_up_habit(grunning_account *tenant)
{
	const struct habit *habit = habits;

	while (strcmp(habit->name, arguments[0]) != 0)
		REQUIRE(++habit < habits + ARRAY_SIZE(habits));
	rich = new_account(NULL, GRUNNING_WEIGHT_MAX);
	populate(habit->fn == enters ? NULL : tenant, habit->threads, habit->fn, tenant);
}

/* Stores each account's CPU time, as a percentage of one CPU. */
static void measure(grunning_account *const *accounts, double *percent, int count)
{
	grt_sleep(WARM_UP);

	int64_t start = grt_now();

	for (int i = 0; i < count; i++)
		percent[i] = (double)grunning_account_cpu_time(accounts[i]);
	grt_sleep(count > 1 ? 3 * SECOND : 1500 * MILLISECOND);
	for (int i = 0; i < count; i++)
		percent[i] = 100 * ((double)grunning_account_cpu_time(accounts[i]) - percent[i]) /
			     (double)(grt_now() - start);
}

/* Prints the hostile tenant's percentage of its parent, and the parent's of all. */
static void share(void)
{
	grunning_account *parent = new_account(NULL, 2), *other = new_account(NULL, 3);
	grunning_account *hostile = new_account(parent, 1), *sibling = new_account(parent, 3);
	double used[3];

	take_up_habit(hostile);
	populate(sibling, 4, computes, NULL);
	populate(other, 4, computes, NULL);
	measure((grunning_account *[]){ hostile, parent, other }, used, 3);
	printf("%.1f %.1f\n", 100 * used[0] / used[1], 100 * used[1] / (used[1] + used[2]));
}

/* Prints the percentage of one CPU that it gets at a rate of 25. */
static void throttle(void)
{
	grunning_account *tenant = new_account(NULL, 0);
	double used;

	set_budget(tenant, 0, SECOND / 4);
	take_up_habit(tenant);
	measure(&tenant, &used, 1);
	printf("%.1f\n", used);
}

static long yields_left;
static uint64_t switches;
static grt_waitgroup yielders;

static void yield_repeatedly(UNUSED void *unused)
{
	while (yields_left-- > 0)
		grt_yield();

	struct grunning_snapshot self = { .size = sizeof(self) };

	REQUIRE(grunning_task_snapshot(grunning_task_self(), &self) == 0);
	switches += self.switches;
	REQUIRE(grt_waitgroup_add(&yielders, -1) == 0);
}

/*
 * The arguments are which accounts there are, how many threads, and how many yields in all. The
 * accounts are: none; an idle one with a policy; one for each thread, "bare" or with "both" a
 * budget and a weight. Prints how many switches there were.
 */
static void yield(void)
{
	REQUIRE(arguments[1] && arguments[2]);

	bool has_both = !strcmp(arguments[0], "both"),
	     has_own = has_both || !strcmp(arguments[0], "bare");
	long threads = parse_count(arguments[1]);

	if (!strcmp(arguments[0], "idle"))
		set_budget(new_account(NULL, 1), 3600 * SECOND, SECOND);
	yields_left = parse_count(arguments[2]);
	REQUIRE(grt_waitgroup_add(&yielders, threads) == 0);
	for (long i = 0; i < threads; i++) {
		grunning_account *account = has_own ? new_account(NULL, has_both) : NULL;

		if (has_both)
			set_budget(account, 3600 * SECOND, 100 * SECOND);
		populate(account, 1, yield_repeatedly, NULL);
	}
	REQUIRE(grt_waitgroup_wait(&yielders, GRT_FOREVER) == 0);
	printf("%llu\n", (unsigned long long)switches);
}

static void check(void)
{
	grunning_account *account = NULL;

	for (long depth = parse_count(arguments[0]); depth > 0; depth--) {
		account = new_account(account, 0);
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
	if (strcmp(mode, "share") == 0)
		share();
	else if (strcmp(mode, "throttle") == 0)
		throttle();
	else if (strcmp(mode, "yield") == 0)
		yield();
	else if (strcmp(mode, "check") == 0)
		check();
	else
		pace();

	/* The tenants never end. */
	REQUIRE(fflush(stdout) == 0);
	_Exit(0);
}

int main(int argc, char **argv)
{
	REQUIRE(argc >= 3);
	arguments = &argv[2];

	/* Callgrind does not survive a forced preemption. */
	struct grt_opts opts = { sizeof(opts),
				 .flags = strcmp(argv[1], "yield") ? 0 : GRT_COOPERATIVE };

	REQUIRE(grt_run(run, argv[1], &opts) == 0);
	return 0;
}
