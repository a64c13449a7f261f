/*
 * Limits, rates, weights and the pacer, as the scheduler enforces them. Bounds are on CPU time,
 * which a busy machine does not stretch; a thread that is stranded shows as a timeout.
 */
#include "tests/runtime/harness.h"

#include <grunning/embed.h>

#define MS MILLISECOND
#define HOUR (3600 * SECOND)
#define TRICKLE 1 /* a rate at which no debt is ever paid */

static bool stop;
static grt_waitgroup crowd;

static grunning_account *account_with(int64_t limit, int64_t rate, int64_t burst)
{
	struct grunning_budget budget = { sizeof(budget), limit, rate, burst };
	grunning_account *account;

	equal(grunning_account_create(&account, NULL, "tenant"), 0);
	equal(grunning_account_set_budget(account, &budget), 0);
	return account;
}

static void note_can_preempt(void *can_park)
{
	*(bool *)can_park = stats_now().can_park;
}

/* For tests whose threads reach no checkpoint. */
static void run_with_preemption(void (*fn)(void *), unsigned workers)
{
	struct grt_opts opts = { .size = sizeof(opts), .workers = workers, .quantum_ns = MS };
	bool can_park;

	need_signals();
	equal(grt_run(note_can_preempt, &can_park, NULL), 0);
	if (!can_park)
		skip("this kernel cannot preempt by force");
	stop = false;
	equal(grt_run(fn, NULL, &opts), 0);
}

static void member_main(void *role)
{
	while (!load(stop))
		((void (*)(void))role)();
	equal(grt_waitgroup_add(&crowd, -1), 0);
}

/* Each of them repeats `role` until disperse(). */
static void add_crowd(grunning_account *account, int count, void (*role)(void))
{
	equal(grt_waitgroup_add(&crowd, count), 0);
	while (count--)
		equal(grt_detach(spawn_as(NULL, account, member_main, (void *)role)), 0);
}

static void disperse(grunning_account *throttled)
{
	store_release(stop, true);
	equal(grunning_account_set_budget(throttled, NULL), 0);
	equal(grt_waitgroup_wait(&crowd, GRT_FOREVER), 0);
}

static void compute(void)
{
	burn(20 * MICROSECOND);
	grt_checkpoint();
}

static void hog(void)
{
	spin_until(&stop);
}

static void await_cpu_time(const grunning_account *account, int64_t nanos)
{
	while (grunning_account_cpu_time(account) < nanos)
		grt_sleep(2 * MS);
}

/*
 * Limits.
 */

static void run_until_cancelled(UNUSED void *unused)
{
	while (!grt_cancelled())
		grt_checkpoint();
}

static void wait_until_cancelled(void *chan)
{
	equal(chan ? grt_chan_recv(chan, NULL, GRT_FOREVER) : grt_sleep(HOUR), -ECANCELED);
}

GREEN_TEST(limits, a_spent_limit_cancels_all_below_it_and_nobody_else, .workers = 2)
{
	grunning_account *tenant = account_with(20 * MS, 0, 0), *query;

	equal(grunning_account_create(&query, tenant, "query"), 0);

	grt_thread *sleeper = spawn_as("sleeper", tenant, wait_until_cancelled, NULL);

	join(spawn_as("runaway", query, run_until_cancelled, NULL));
	join(sleeper);
	within(grunning_account_cpu_time(tenant), 20 * MS, 60 * MS);
	check(!grt_cancelled());

	grunning_account_enter(query);
	check(grt_cancelled());
	equal(grt_sleep(HOUR), -ECANCELED);
	grunning_account_enter(NULL);
	equal(grt_sleep(MS), 0);
}

GREEN_TEST(limits, a_waiter_is_told_while_a_hog_holds_the_only_processor, .workers = 1)
{
	grunning_account *query = account_with(5 * MS, 0, 0);

	add_crowd(query, 1, hog);
	join(spawn_as("watcher", query, wait_until_cancelled, NULL));
	disperse(query);
}

static void *spend_on_a_pthread(void *account)
{
	grunning_account_enter(account);
	burn(3 * MS);
	grunning_account_enter(NULL);
	return NULL;
}

GREEN_TEST(limits, a_limit_spent_out_of_sight_is_no_deadlock, .flags = GRT_NO_FOREIGN_WAKERS)
{
	grunning_account *query = account_with(2 * MS, 0, 0);
	grt_chan *never = new_chan(1, 0);
	grt_thread *waiter = spawn_as("waiter", query, wait_until_cancelled, never);

	grt_sleep(5 * MS);
	pthread_join(start_pthread(spend_on_a_pthread, query), NULL);
	join(waiter);
	grt_chan_destroy(never);
}

/*
 * Rates.
 */

/* An overshoot can be long on a busy machine, but it is paid back. Unthrottled, it only grows. */
static void expect_throttling(int threads, void (*role)(void))
{
	int64_t start = grt_now();
	grunning_account *tenant = account_with(0, 100 * MS, MS), *query;

	equal(grunning_account_create(&query, tenant, "query"), 0);
	add_crowd(query, threads, role);
	for (int64_t used = 0; used < 40 * MS || used > (grt_now() - start) / 10 + 10 * MS;) {
		grt_sleep(10 * MS);
		used = grunning_account_cpu_time(tenant);
		within(used, 0, SECOND);
	}
	disperse(tenant);
}

GREEN_TEST(rates, a_crowd_is_held_to_its_ancestors_rate, .workers = 2)
{
	expect_throttling(20, compute);
}

static void throttle_hogs(UNUSED void *unused)
{
	expect_throttling(1, hog);
}

TEST(rates, so_is_a_hog_that_reaches_no_checkpoint)
{
	run_with_preemption(throttle_hogs, 1);
}

static grt_mutex green_mutex;
static pthread_mutex_t plain_mutex = PTHREAD_MUTEX_INITIALIZER;

static void compute_in_green_mutex(void)
{
	equal(grt_mutex_lock(&green_mutex), 0);
	burn(200 * MICROSECOND);
	grt_yield();
	equal(grt_mutex_unlock(&green_mutex), 0);
}

static void compute_in_plain_mutex(void)
{
	pthread_mutex_lock(&plain_mutex);
	burn(200 * MICROSECOND);
	pthread_mutex_unlock(&plain_mutex);
}

GREEN_TEST(rates, fighting_over_its_own_mutex_is_no_way_out, .workers = 2)
{
	expect_throttling(8, compute_in_green_mutex);
}

static void throttle_plain_lockers(UNUSED void *unused)
{
	expect_throttling(2, compute_in_plain_mutex);
}

TEST(rates, nor_is_fighting_over_its_own_pthread_mutex)
{
	run_with_preemption(throttle_plain_lockers, 2);
}

static void hold_green_mutex(UNUSED void *unused)
{
	equal(grt_mutex_lock(&green_mutex), 0);
	while (!load(stop))
		compute();
	equal(grt_mutex_unlock(&green_mutex), 0);
	equal(grt_sleep(MS), 0);
}

GREEN_TEST(rates, the_holder_of_a_mutex_runs_for_those_who_wait, .workers = 1)
{
	grunning_account *tenant = account_with(0, TRICKLE, 20 * MS);
	grt_thread *holder = spawn_as("holder", tenant, hold_green_mutex, NULL);

	await_state(holder, GRUNNING_WAIT_THROTTLED);
	store(stop, true);
	equal(grt_mutex_lock(&green_mutex), 0);
	equal(grt_mutex_unlock(&green_mutex), 0);
	await_state(holder, GRUNNING_WAIT_THROTTLED); /* again, now that nobody needs it */
	disperse(tenant);
	join(holder);
}

static void hold_plain_mutex(UNUSED void *unused)
{
	pthread_mutex_lock(&plain_mutex);
	spin_until(&stop);
	pthread_mutex_unlock(&plain_mutex);
}

static void wait_for_preempted_holder(UNUSED void *unused)
{
	grunning_account *tenant = account_with(0, TRICKLE, 20 * MS);
	grt_thread *holder = spawn_as("holder", tenant, hold_plain_mutex, NULL);

	await_state(holder, GRUNNING_WAIT_THROTTLED);
	equal(pthread_mutex_trylock(&plain_mutex), EBUSY);
	store_release(stop, true);
	pthread_mutex_lock(&plain_mutex);
	pthread_mutex_unlock(&plain_mutex);
	disperse(tenant);
	join(holder);
}

TEST(rates, so_does_a_preempted_holder_of_a_pthread_mutex)
{
	if (under_emulator())
		skip("/proc shows the host's number for the call that a thread is blocked in");
	run_with_preemption(wait_for_preempted_holder, 1);
	run_with_preemption(wait_for_preempted_holder, 2);
}

/*
 * Weights.
 */

static grunning_account *account_weighing(unsigned weight)
{
	grunning_account *account = account_with(0, 0, 0);

	equal(grunning_account_set_weight(account, weight), 0);
	return account;
}

/* By its threads, the light one would get at least 75%. A busy machine delays the right share. */
static void expect_one_to_three(int light_threads, int heavy_threads, void (*role)(void),
				int64_t duration)
{
	grunning_account *light = account_weighing(1), *heavy = account_weighing(3), *query;

	equal(grunning_account_create(&query, light, "query"), 0);
	grt_sleep(5 * MS); /* for the monitor to notice */
	add_crowd(query, light_threads, role);
	add_crowd(heavy, heavy_threads, role);
	for (int64_t total = 0, percent = 0; total < duration || percent < 20 || percent > 30;) {
		grt_sleep(10 * MS);

		int64_t of_light = grunning_account_cpu_time(light);

		total = 1 + of_light + grunning_account_cpu_time(heavy);
		percent = 100 * of_light / total;
		if (total > 5 * SECOND)
			within(percent, 20, 30);
	}
	disperse(NULL);
}

GREEN_TEST(weights, shares_do_not_depend_on_the_number_of_threads, .workers = 1, .quantum_ns = MS)
{
	expect_one_to_three(100, 1, compute, 300 * MS);
}

static void compute_and_yield(void)
{
	burn(100 * MICROSECOND);
	grt_yield();
}

GREEN_TEST(weights, they_hold_for_threads_that_yield, .workers = 1, .quantum_ns = MS)
{
	expect_one_to_three(100, 1, compute_and_yield, 150 * MS);
}

static void share_among_hogs(UNUSED void *unused)
{
	expect_one_to_three(12, 4, hog, 500 * MS);
}

TEST(weights, they_hold_for_hogs)
{
	run_with_preemption(share_among_hogs, 1);
}

/*
 * It would get half at most if its two threads took turns on one processor. They may while the
 * monitor has no CPU, which delays the right share.
 */
GREEN_TEST(weights, the_heaviest_gets_more_than_one_processor, .workers = 2, .quantum_ns = MS)
{
	grunning_account *light = account_weighing(1), *heavy = account_weighing(100);

	add_crowd(light, 20, compute_and_yield);
	add_crowd(heavy, 2, compute_and_yield);
	await_cpu_time(heavy, 150 * MS);
	while (grunning_account_cpu_time(light) > grunning_account_cpu_time(heavy) / 5) {
		within(grunning_account_cpu_time(NULL), 0, 5 * SECOND);
		grt_sleep(10 * MS);
	}
	disperse(NULL);
}

static unsigned arrived;

/* With no checkpoint and no preemption, this takes as many processors as there are threads. */
static void meet(UNUSED void *unused)
{
	add_fetch(arrived, 1);
	while (load(arrived) < 3)
		sched_yield();
}

GREEN_TEST(weights, the_lightest_gets_all_that_others_leave, .workers = 3, .flags = GRT_COOPERATIVE)
{
	account_weighing(GRUNNING_WEIGHT_MAX);
	grunning_account_enter(account_weighing(1));
	grt_sleep(5 * MS);
	run_many(3, meet);
	grunning_account_enter(NULL);
}

GREEN_TEST(weights, removing_the_last_one_starves_nobody, .workers = 1, .quantum_ns = MS)
{
	grunning_account *tenant = account_weighing(1);

	equal(grunning_account_set_weight(NULL, 100), 0);
	add_crowd(NULL, 4, compute_and_yield);
	add_crowd(tenant, 4, compute_and_yield);
	await_cpu_time(NULL, 30 * MS);
	equal(grunning_account_set_weight(NULL, 0), 0);
	equal(grunning_account_set_weight(tenant, 0), 0);
	await_cpu_time(tenant, grunning_account_cpu_time(tenant) + 20 * MS);
	disperse(NULL);
}

/*
 * The pacer.
 */

static unsigned turns;

static void take_a_turn(void)
{
	turns++;
	grt_yield();
}

GREEN_TEST(pacer, it_yields_once_for_each_grant, .workers = 1, .quantum_ns = HOUR)
{
	int64_t began = grunning_cpu_time();
	grt_pacer pacer;

	add_crowd(NULL, 1, take_a_turn);
	equal(grt_pacer_init(&pacer, MS), 0);
	for (unsigned grants = 1; grants <= 10; grants++) {
		while (!grt_pace(&pacer))
			continue;
		equal(turns, grants);
		within(grunning_cpu_time() - began, grants * MS, HOUR);
	}
	disperse(NULL);
}

GREEN_TEST(pacer, only_cpu_time_spends_a_grant, .workers = 1)
{
	grt_pacer pacer;

	equal(grt_pacer_init(&pacer, 20 * MS), 0);
	grt_sleep(30 * MS);
	check(!grt_pacer_spent(&pacer));
	burn(20 * MS);
	check(grt_pacer_spent(&pacer));
	check(grt_pace(&pacer));
	check(!grt_pacer_spent(&pacer));
}

static void pace_null(UNUSED void *unused)
{
	grt_pace(NULL);
}

TEST(pacer, null_is_named)
{
	contains(dying_words(pace_null), "a NULL pacer");
}

TEST(pacer, bad_grants_are_refused)
{
	grt_pacer pacer;

	equal(grt_pacer_init(NULL, MS), -EINVAL);
	equal(grt_pacer_init(&pacer, 0), -EINVAL);
	equal(grt_pacer_init(&pacer, -1), -EINVAL);
	equal(grt_pacer_init(&pacer, INT64_MAX), -EINVAL);
}
