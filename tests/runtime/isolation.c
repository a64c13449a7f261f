/*
 * Tenants that try to get past the policy, and threads that must not wait for it. What can be exact
 * is in tests/libgrunning/control/. Here the bounds are on CPU time or on the order of events.
 */
#include "tests/runtime/harness.h"

#include <sys/prctl.h>

#define MS MILLISECOND
#define HOUR (3600 * SECOND)

static bool stop;
static grt_waitgroup crowd;

static grunning_account *new_share(grunning_account *parent, unsigned weight, int priority)
{
	struct grunning_scheduling how = { sizeof(how), weight, priority };
	grunning_account *account;

	equal(grunning_account_create(&account, parent, "tenant"), 0);
	equal(grunning_account_set_scheduling(account, &how), 0);
	return account;
}

static void set_rate(grunning_account *account, int64_t rate)
{
	struct grunning_budget budget = { sizeof(budget), 0, rate, rate ? MS : 0 };

	equal(grunning_account_set_budget(account, &budget), 0);
}

struct member {
	void (*role)(grunning_account *tenant);
	grunning_account *tenant;
};

static void member_main(void *arg)
{
	struct member *member = arg;

	while (!load(stop))
		member->role(member->tenant);
	free(member);
	equal(grt_waitgroup_add(&crowd, -1), 0);
}

/* Threads that live in `home`, and repeat `role` for `tenant` until disperse(). */
static void add_crowd(grunning_account *home, int count, void (*role)(grunning_account *),
		      grunning_account *tenant)
{
	equal(grt_waitgroup_add(&crowd, count), 0);
	while (count--) {
		struct member *member = malloc(sizeof(*member));

		check(member);
		*member = (struct member){ role, tenant };
		equal(grt_detach(spawn_as(NULL, home, member_main, member)), 0);
	}
}

static void disperse(grunning_account *throttled)
{
	store_release(stop, true);
	set_rate(throttled, 0);
	equal(grt_waitgroup_wait(&crowd, GRT_FOREVER), 0);
}

static void compute(UNUSED grunning_account *tenant)
{
	burn(20 * MICROSECOND);
	grt_checkpoint();
}

static void hog(UNUSED grunning_account *tenant)
{
	spin_until(&stop);
}

static void poll_often(UNUSED grunning_account *tenant)
{
	burn(200 * MICROSECOND);
	grt_sleep(20 * MICROSECOND);
}

static void burn_briefly(UNUSED void *unused)
{
	burn(20 * MICROSECOND);
}

/* Its slices are short and end in hand-offs, so it needs no checkpoint and never yields. */
static void relay(UNUSED grunning_account *tenant)
{
	join(spawn(burn_briefly, NULL));
}

static void handle_and_yield(grunning_account *tenant)
{
	grunning_account_enter(tenant);
	burn(200 * MICROSECOND);
	grunning_account_enter(NULL);
	grt_yield();
}

static void handle_and_sleep(grunning_account *tenant)
{
	grunning_account_enter(tenant);
	burn(200 * MICROSECOND);
	grunning_account_enter(NULL);
	grt_sleep(20 * MICROSECOND);
}

static void handle_in_turn(grunning_account *tenant)
{
	grunning_account *previous = grt_enter(tenant);

	burn(200 * MICROSECOND);
	grunning_account_enter(previous);
}

/* A busy machine delays the right share; a wrong policy never reaches it. */
static void expect_percent(const grunning_account *one, const grunning_account *other, int low,
			   int high)
{
	for (int64_t total = 0, percent = 0; total < 150 * MS || percent < low || percent > high;) {
		grt_sleep(10 * MS);

		int64_t used = grunning_account_cpu_time(one);

		total = 1 + used + grunning_account_cpu_time(other);
		percent = 100 * used / total;
		if (total > 5 * SECOND)
			within(percent, low, high);
	}
}

static void expect_weights_per_request(void (*role)(grunning_account *))
{
	grunning_account *light = new_share(NULL, 1, 0), *heavy = new_share(NULL, 9, 0);

	add_crowd(NULL, 8, role, light);
	add_crowd(NULL, 8, role, heavy);
	expect_percent(light, heavy, 7, 13);
	disperse(NULL);
}

GREEN_TEST(shares, hold_for_handlers_that_leave_before_they_yield, .workers = 1)
{
	expect_weights_per_request(handle_and_yield);
}

GREEN_TEST(shares, hold_for_handlers_that_enter_in_turn, .workers = 1)
{
	expect_weights_per_request(handle_in_turn);
}

GREEN_TEST(shares, sleeping_often_gains_nothing, .workers = 1, .quantum_ns = 2 * MS)
{
	grunning_account *light = new_share(NULL, 1, 0), *heavy = new_share(NULL, 9, 0);

	add_crowd(light, 8, poll_often, NULL);
	add_crowd(heavy, 1, compute, NULL);
	expect_percent(light, heavy, 7, 13);
	disperse(NULL);
}

GREEN_TEST(shares, handing_a_turn_on_gains_nothing, .workers = 1, .quantum_ns = 2 * MS)
{
	grunning_account *light = new_share(NULL, 1, 0), *heavy = new_share(NULL, 9, 0);

	add_crowd(light, 8, relay, NULL);
	add_crowd(heavy, 1, compute, NULL);
	expect_percent(light, heavy, 7, 13);
	disperse(NULL);
}

GREEN_TEST(shares, a_turn_is_not_handed_to_a_tenant_that_was_only_entered, .workers = 1,
	   .quantum_ns = HOUR, .flags = GRT_COOPERATIVE)
{
	grunning_account *ahead = new_share(NULL, 1, 0), *other = new_share(NULL, 1, 0);

	add_crowd(other, 1, handle_and_yield, other);
	join(spawn_as(NULL, ahead, burn_briefly, NULL));
	grt_sleep(MS);
	grt_yield();
	grunning_account_enter(ahead);
	burn(150 * MS); /* more than it can be owed */

	int64_t before = grunning_account_time(other);

	join(spawn(burn_briefly, NULL));
	check(grunning_account_time(other) > before);
	grunning_account_enter(NULL);
	disperse(NULL);
}

/* By its weight the other is due a turn after each, and gets one if the kernel blocks us. */
static void relay_while_another_waits(void *other)
{
	int interruptions = 0;

	add_crowd(other, 1, handle_and_yield, other);
	for (int i = 0; i < 100; i++) {
		int64_t before = grunning_account_time(other);

		relay(NULL);
		interruptions += grunning_account_time(other) != before;
	}
	within(interruptions, 0, 20);
}

GREEN_TEST(shares, a_joined_thread_of_the_same_tenant_runs_in_its_joiners_turn, .workers = 1,
	   .quantum_ns = HOUR, .flags = GRT_COOPERATIVE)
{
	join(spawn_as(NULL, new_share(NULL, 1, 0), relay_while_another_waits,
		      new_share(NULL, 99, 0)));
	disperse(NULL);
}

GREEN_TEST(shares, hold_at_each_level_across_processors, .workers = 2, .quantum_ns = MS)
{
	grunning_account *light = new_share(NULL, 1, 0), *heavy = new_share(NULL, 3, 0);
	grunning_account *big = new_share(light, 4000, 0), *small = new_share(light, 1000, 0);

	add_crowd(big, 3, compute, NULL);
	add_crowd(small, 30, compute, NULL);
	add_crowd(heavy, 6, compute, NULL);
	expect_percent(light, heavy, 20, 30);
	expect_percent(small, big, 14, 26);
	disperse(NULL);
}

static grt_thread *last_to_run;
static unsigned turns;

static void count_turns(grunning_account *tenant)
{
	if (exchange(last_to_run, grt_self()) != grt_self())
		add_fetch(turns, 1);
	compute(tenant);
}

/* A turn lasts until the monitor has a CPU, so they are counted and not timed. */
GREEN_TEST(shares, a_policy_reaches_threads_that_are_queued_already, .workers = 1, .quantum_ns = MS)
{
	grunning_account *tenant;

	equal(grunning_account_create(&tenant, NULL, "tenant"), 0);
	add_crowd(tenant, 200, count_turns, NULL);
	equal(grunning_account_set_scheduling(
		      tenant,
		      &(struct grunning_scheduling){ sizeof(struct grunning_scheduling), 1, -1 }),
	      0);
	store(turns, 0);
	for (int i = 0; i < 200; i++) {
		store(last_to_run, NULL);
		burn(100 * MICROSECOND);
		grt_yield();
	}
	within(load(turns), 0, 100);
	disperse(NULL);
}

GREEN_TEST(shares, short_sleepers_do_not_starve_a_thread_that_computes, .workers = 1)
{
	grunning_account *pollers;

	equal(grunning_account_create(&pollers, NULL, "no policy"), 0);
	add_crowd(pollers, 4, poll_often, NULL);
	while (grunning_cpu_time() < 100 * MS)
		compute(NULL);
	within(grunning_account_cpu_time(pollers), 0, SECOND);
	disperse(NULL);
}

static void expect_a_tenth(grunning_account *tenant, int64_t start)
{
	for (int64_t used = 0; used < 40 * MS || used > (grt_now() - start) / 10 + 10 * MS;) {
		grt_sleep(10 * MS);
		used = grunning_account_cpu_time(tenant);
		within(used, 0, SECOND);
	}
}

GREEN_TEST(rates, hold_for_handlers_that_leave_before_they_sleep, .workers = 1)
{
	grunning_account *tenant = new_share(NULL, 1, 0);

	set_rate(tenant, 100 * MS);
	add_crowd(NULL, 8, handle_and_sleep, tenant);
	expect_a_tenth(tenant, grt_now());
	disperse(tenant);
}

GREEN_TEST(rates, hold_for_threads_that_hand_their_turn_on, .workers = 1, .quantum_ns = HOUR)
{
	grunning_account *tenant = new_share(NULL, 1, 0);

	set_rate(tenant, 100 * MS);
	add_crowd(tenant, 2, relay, NULL);
	expect_a_tenth(tenant, grt_now());
	disperse(tenant);
}

static int ends[2];

static void read_unannounced(UNUSED void *unused)
{
	equal(read(ends[0], &(char){ 0 }, 1), 1);
}

static void throttle_beside_a_reader(UNUSED void *unused)
{
	grunning_account *tenant = new_share(NULL, 1, 0);
	grt_thread *reader = spawn(read_unannounced, NULL);

	set_rate(tenant, 100 * MS);
	if (stats_now().can_park) {
		add_crowd(tenant, 1, hog, NULL);
		expect_a_tenth(tenant, grt_now());
	}
	disperse(tenant);
	equal(write(ends[1], "", 1), 1);
	join(reader);
}

static void drop_privileges_and_throttle(void)
{
	if (getuid() || setuid(65534))
		equal(prctl(PR_SET_DUMPABLE, 0), 0);
	equal(pipe(ends), 0);
	equal(grt_run(throttle_beside_a_reader, NULL, NULL), 0);
}

TEST(rates, hold_where_proc_does_not_say_why_a_thread_is_blocked)
{
	char output[4096];

	need_bare_machine("the tool needs the privileges that this drops");
	if (run_child(drop_privileges_and_throttle, output, sizeof(output)))
		fail(__FILE__, __LINE__, "%s", output);
}

static void (*busy_role)(grunning_account *);

/* A new thread may preempt too, so the crowd comes once the reader waits, and it never sleeps. */
static void *write_slowly(void *reader)
{
	grunning_account *busy = new_share(NULL, 1, 0);

	while (snapshot_of(reader).state != GRUNNING_WAIT_IO)
		usleep(1000);
	add_crowd(busy, 2, busy_role, NULL);
	while (grunning_account_cpu_time(busy) < MS)
		usleep(1000);
	for (int i = 0; i < 20; i++) {
		usleep(2000);
		equal(write(ends[1], "", 1), 1);
	}
	return NULL;
}

/* The quantum never ends, so this hangs unless the wake-up preempts. */
static void read_beside(void (*role)(grunning_account *))
{
	grt_io *io;

	busy_role = role;
	equal(pipe(ends), 0);
	equal(grt_io_open(&io, ends[0]), 0);
	grunning_account_enter(new_share(NULL, GRUNNING_WEIGHT_MAX, 0)); /* so it is never ahead */

	pthread_t writer = start_pthread(write_slowly, grt_self());

	for (int i = 0; i < 20; i++)
		equal(grt_read(io, &(char){ 0 }, 1, GRT_FOREVER), 1);
	disperse(NULL);
	pthread_join(writer, NULL);
	grunning_account_enter(NULL);
	equal(grt_io_close(io), 0);
}

GREEN_TEST(waking, io_does_not_wait_for_another_tenants_quantum, .workers = 1, .quantum_ns = HOUR)
{
	read_beside(compute);
}

GREEN_TEST(waking, io_does_not_wait_for_another_tenants_hand_offs, .workers = 1, .quantum_ns = HOUR)
{
	read_beside(relay);
}

static grt_mutex outer, inner;
static bool released;

static void hold_inner(UNUSED void *unused)
{
	equal(grt_mutex_lock(&inner), 0);
	while (!load(released))
		grt_sleep(3 * MS);
	grt_yield();
	equal(grt_mutex_unlock(&inner), 0);
}

static void hold_outer(UNUSED void *unused)
{
	equal(grt_mutex_lock(&outer), 0);
	equal(grt_mutex_lock(&inner), 0);
	equal(grt_mutex_unlock(&inner), 0);
	equal(grt_mutex_unlock(&outer), 0);
}

/* By their own priority the holders would never run again. */
GREEN_TEST(waking, a_chain_of_holders_runs_for_a_better_waiter, .workers = 1)
{
	grunning_account *low = new_share(NULL, 1, -2);
	grt_thread *first = spawn_as("inner", low, hold_inner, NULL);

	await_state(first, GRUNNING_WAIT_SLEEP);

	grt_thread *second = spawn_as("outer", low, hold_outer, NULL);

	await_state(second, GRUNNING_WAIT_MUTEX);
	add_crowd(new_share(NULL, 1, -1), 1, compute, NULL);
	grt_sleep(2 * MS);
	store(released, true);
	equal(grt_mutex_lock(&outer), 0);
	equal(grt_mutex_unlock(&outer), 0);
	disperse(NULL);
	join(first);
	join(second);
}

static void wait_for_stop(void *reason)
{
	grt_chan *never = new_chan(0, 0);

	equal(grt_chan_recv(never, NULL, GRT_FOREVER), -ECANCELED);
	check(grt_cancelled());
	equal(grunning_account_stop_reason(grunning_account_current()), (intptr_t)reason);
	grt_chan_destroy(never);
}

GREEN_TEST(stops, a_cancellation_ends_the_waits_in_accounts_that_had_no_policy, .workers = 2)
{
	grunning_account *tenant, *query;

	equal(grunning_account_create(&tenant, NULL, "tenant"), 0);
	equal(grunning_account_create(&query, tenant, "query"), 0);

	grt_thread *waiter = spawn_as(NULL, query, wait_for_stop, (void *)GRUNNING_STOP_CANCELLED);

	await_state(waiter, GRUNNING_WAIT_CHANNEL);
	equal(grunning_account_cancel(tenant), 0);
	join(waiter);
	check(!grt_cancelled());
}

GREEN_TEST(stops, a_distant_deadline_is_no_deadlock, .flags = GRT_NO_FOREIGN_WAKERS)
{
	grunning_account *query = new_share(NULL, 1, 0);
	int64_t deadline = grt_now() + 400 * MS;

	equal(grunning_account_set_deadline(query, deadline), 0);
	join(spawn_as(NULL, query, wait_for_stop, (void *)GRUNNING_STOP_DEADLINE));
	check(grt_now() >= deadline);
}

GREEN_TEST(stops, the_root_can_have_a_deadline, .workers = 1)
{
	equal(grunning_account_set_deadline(NULL, soon()), 0);
	wait_for_stop((void *)GRUNNING_STOP_DEADLINE);
}
