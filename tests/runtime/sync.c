/* Mutexes, conditions, wait groups, channels and select. */
#include "tests/runtime/harness.h"

static grt_mutex mutex;
static grt_cond cond;
static grt_waitgroup group;
static grt_chan *chans[3];
static int64_t total;
static bool flag;

static void add_under_lock(UNUSED void *unused)
{
	for (int i = 0; i < 1000; i++) {
		while (i % 3 ? grt_mutex_lock(&mutex)
			     : grt_mutex_lock_until(&mutex, grt_now() + 20000))
			continue;

		int64_t seen = total;

		if (i % 7 == 0)
			grt_yield();
		total = seen + 1;
		equal(grt_mutex_unlock(&mutex), 0);
	}
}

GREEN_TEST(mutex, excludes_through_yields_and_timeouts, .workers = 3)
{
	run_many(8, add_under_lock);
	equal(total, 8000);
}

static void fail_to_lock(UNUSED void *unused)
{
	equal(grt_mutex_unlock(&mutex), -EPERM);
	equal(grt_cond_wait(&cond, &mutex, GRT_FOREVER), -EPERM);
	equal(grt_mutex_lock_until(&mutex, GRT_NO_WAIT), -ETIMEDOUT);
	equal(grt_mutex_lock_until(&mutex, soon()), -ETIMEDOUT);
	grt_cancel(grt_self());
	equal(grt_mutex_lock_until(&mutex, GRT_FOREVER), -ECANCELED);
}

GREEN_TEST(mutex, misuse_and_deadlines_are_errors, .workers = 1)
{
	equal(grt_mutex_lock(&mutex), 0);
	equal(grt_mutex_lock(&mutex), -EDEADLK);
	join(spawn(fail_to_lock, NULL));
	equal(grt_mutex_unlock(&mutex), 0);
	equal(grt_mutex_unlock(&mutex), -EPERM);
}

static void lock_and_flag(UNUSED void *unused)
{
	grt_mutex_lock(&mutex);
	flag = true;
	grt_mutex_unlock(&mutex);
}

GREEN_TEST(mutex, a_greedy_owner_cannot_starve_a_waiter, .workers = 1, .quantum_ns = 100 * SECOND,
	   .max_kernel_threads = 1)
{
	int rounds = 0;

	grt_mutex_lock(&mutex);

	grt_thread *waiter = spawn(lock_and_flag, NULL);

	for (; !flag; rounds++) {
		grt_yield();
		grt_mutex_unlock(&mutex);
		grt_mutex_lock(&mutex);
	}
	grt_mutex_unlock(&mutex);
	equal(rounds, 2);
	join(waiter);
}

static void await_turn(void *index)
{
	for (int64_t turn = (int64_t)(uintptr_t)index; turn < 1000; turn += 5) {
		grt_mutex_lock(&mutex);
		while (total != turn)
			equal(grt_cond_wait(&cond, &mutex, GRT_FOREVER), 0);
		total++;
		grt_cond_broadcast(&cond);
		grt_mutex_unlock(&mutex);
	}
}

GREEN_TEST(cond, loses_no_wake_up, .workers = 3)
{
	run_many(5, await_turn);
	equal(total, 1000);
}

static void wait_once(UNUSED void *unused)
{
	grt_mutex_lock(&mutex);
	equal(grt_cond_wait(&cond, &mutex, GRT_FOREVER), 0);
	equal(grt_mutex_unlock(&mutex), 0);
}

GREEN_TEST(cond, signal_wakes_one_and_a_timeout_keeps_the_mutex, .workers = 2)
{
	grt_thread *waiters[2];

	grt_mutex_lock(&mutex);
	equal(grt_cond_wait(&cond, &mutex, soon()), -ETIMEDOUT);
	equal(grt_mutex_unlock(&mutex), 0);
	for (int i = 0; i < 2; i++) {
		waiters[i] = spawn(wait_once, NULL);
		await_state(waiters[i], GRUNNING_WAIT_COND);
	}
	grt_cond_signal(&cond);
	join(waiters[0]);
	equal(snapshot_of(waiters[1]).state, GRUNNING_WAIT_COND);
	grt_cond_signal(&cond);
	join(waiters[1]);
}

static void finish_one(UNUSED void *unused)
{
	grt_yield();
	add_fetch(total, 1);
	equal(grt_waitgroup_add(&group, -1), 0);
}

GREEN_TEST(waitgroup, waits_for_zero_and_stays_in_range, .workers = 2)
{
	equal(grt_waitgroup_wait(&group, GRT_NO_WAIT), 0);
	equal(grt_waitgroup_add(&group, -1), -ERANGE);
	equal(grt_waitgroup_add(&group, 100), 0);
	equal(grt_waitgroup_add(&group, INT64_MAX), -ERANGE);
	equal(grt_waitgroup_wait(&group, soon()), -ETIMEDOUT);
	for (int i = 0; i < 100; i++)
		equal(grt_spawn(NULL, finish_one, NULL, NULL), 0);
	equal(grt_waitgroup_wait(&group, GRT_FOREVER), 0);
	equal(total, 100);
}

struct test_item {
	int sequence;
	char padding[9];
};

static void send_in_order(void *chan)
{
	for (int i = 0; i < 2000; i++)
		equal(grt_chan_send(chan, &(struct test_item){ i, "intact" }, GRT_FOREVER), 0);
	equal(grt_chan_close(chan), 0);
}

GREEN_TEST(chan, keeps_order_at_any_capacity_and_drains_after_close, .workers = 2)
{
	for (size_t capacity = 0; capacity < 30; capacity = 3 * capacity + 1) {
		grt_chan *chan = new_chan(sizeof(struct test_item), capacity);
		grt_thread *sender = spawn(send_in_order, chan);
		struct test_item message;

		for (int i = 0; i < 2000; i++) {
			equal(grt_chan_recv(chan, &message, GRT_FOREVER), 0);
			check(message.sequence == i && !strcmp(message.padding, "intact"));
		}
		equal(grt_chan_recv(chan, &message, GRT_FOREVER), -EPIPE);
		equal(grt_chan_send(chan, &message, GRT_FOREVER), -EPIPE);
		equal(grt_chan_close(chan), -EPIPE);
		join(sender);
		grt_chan_destroy(chan);
	}
}

static void send_until_closed(void *chan)
{
	equal(grt_chan_send(chan, NULL, GRT_FOREVER), -EPIPE);
}

GREEN_TEST(chan, waits_only_when_it_must_and_close_wakes_senders, .workers = 1)
{
	grt_chan *chan = new_chan(0, 1);

	equal(grt_chan_recv(chan, NULL, GRT_NO_WAIT), -ETIMEDOUT);
	equal(grt_chan_send(chan, NULL, GRT_NO_WAIT), 0);
	equal(grt_chan_send(chan, NULL, soon()), -ETIMEDOUT);

	grt_thread *sender = spawn(send_until_closed, chan);

	await_state(sender, GRUNNING_WAIT_CHANNEL);
	equal(grt_chan_close(chan), 0);
	join(sender);
	equal(grt_chan_recv(chan, NULL, GRT_NO_WAIT), 0);
	grt_chan_destroy(chan);
	equal(grt_chan_create(&chan, SIZE_MAX / 2, 4), -ENOMEM);
}

GREEN_TEST(select, is_fair_among_ready_cases_and_reports_the_rest, .workers = 1)
{
	struct grt_select_case cases[GRT_SELECT_MAX + 1] = {
		{ .chan = NULL },
		{ .chan = new_chan(0, 1000), .send = true },
		{ .chan = new_chan(0, 1000), .send = true },
		{ .chan = new_chan(0, 0) },
	};
	int picks[4] = { 0 };
	size_t chosen;

	for (int i = 0; i < 1000; i++) {
		equal(grt_select(cases, 4, &chosen, GRT_FOREVER), 0);
		picks[chosen]++;
	}
	within(picks[1], 400, 600);
	equal(picks[1] + picks[2], 1000);
	equal(grt_select(cases + 3, 2, &chosen, soon()), -ETIMEDOUT);
	equal(grt_select(NULL, 0, &chosen, soon()), -ETIMEDOUT);
	equal(grt_select(cases, ARRAY_SIZE(cases), &chosen, GRT_FOREVER), -E2BIG);
	grt_chan_close(cases[3].chan);
	equal(grt_select(cases + 3, 2, &chosen, GRT_FOREVER), -EPIPE);
	equal(chosen, 0);
	for (int i = 1; i < 4; i++)
		grt_chan_destroy(cases[i].chan);
}

/* Even threads send 1..500 and odd ones receive as many, through whichever channel is ready. */
static void trade(void *index)
{
	bool send = (uintptr_t)index % 2 == 0;
	int64_t value;
	struct grt_select_case cases[4];
	size_t chosen;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		cases[i] =
			(struct grt_select_case){ chans[(i + (uintptr_t)index) % 3], &value, send };
	for (int i = 1; i <= 500; i++) {
		int result;

		value = i;
		do
			result = grt_select(cases, 4, &chosen,
					    grt_now() + 50 * MICROSECOND * (i % 9 + 1));
		while (result == -ETIMEDOUT);
		equal(result, 0);
		add_fetch(total, send ? 0 : value);
	}
}

GREEN_TEST(select, delivers_each_item_once_while_timeouts_race, .workers = 3)
{
	for (int i = 0; i < 3; i++)
		chans[i] = new_chan(sizeof(int64_t), i / 2);
	run_many(8, trade);
	equal(total, 4 * 500 * 501 / 2);
	for (int i = 0; i < 3; i++)
		grt_chan_destroy(chans[i]);
}

static void bounce(UNUSED void *unused)
{
	while (!grt_chan_recv(chans[0], NULL, GRT_FOREVER))
		grt_chan_send(chans[1], NULL, GRT_FOREVER);
}

GREEN_TEST(chan, a_pair_that_wakes_each_other_does_not_starve_a_third, .workers = 1,
	   .flags = GRT_COOPERATIVE)
{
	chans[0] = new_chan(0, 0);
	chans[1] = new_chan(0, 0);

	grt_thread *partner = spawn(bounce, NULL), *third = spawn(lock_and_flag, NULL);

	while (grt_wait(third, GRT_NO_WAIT)) {
		equal(grt_chan_send(chans[0], NULL, GRT_FOREVER), 0);
		equal(grt_chan_recv(chans[1], NULL, GRT_FOREVER), 0);
	}
	check(flag);
	grt_chan_close(chans[0]);
	join(partner);
	join(third);
	grt_chan_destroy(chans[0]);
	grt_chan_destroy(chans[1]);
}

#define INTRUSIONS 20

static int64_t passes;

/* Leaves the worker alone for long enough to bias the channel's lock, and then uses it too. */
static void *intrude(UNUSED void *unused)
{
	for (int i = 0; i < INTRUSIONS; i++) {
		for (int64_t until = load(passes) + 6000; load(passes) < until;)
			usleep(100);
		for (int64_t value, left = 200; left; left--) {
			equal(grt_chan_recv(chans[0], &value, GRT_FOREVER), 0);
			value++;
			equal(grt_chan_send(chans[0], &value, GRT_FOREVER), 0);
		}
	}
	store_release(flag, true);
	return NULL;
}

GREEN_TEST(chan, one_biased_towards_a_worker_still_excludes_others, .workers = 1)
{
	int64_t value = 0, sum = 0;

	chans[0] = new_chan(sizeof(value), 3);
	for (int i = 0; i < 3; i++)
		equal(grt_chan_send(chans[0], &value, GRT_NO_WAIT), 0);

	pthread_t intruder = start_pthread(intrude, NULL);

	for (; !load_acquire(flag); store(passes, passes + 1)) {
		equal(grt_chan_recv(chans[0], &value, GRT_NO_WAIT), 0);
		value++;
		equal(grt_chan_send(chans[0], &value, GRT_NO_WAIT), 0);
	}
	pthread_join(intruder, NULL);
	while (!grt_chan_recv(chans[0], &value, GRT_NO_WAIT))
		sum += value;
	equal(sum, passes + INTRUSIONS * 200);
	grt_chan_destroy(chans[0]);
}

static void signal_null(UNUSED void *unused)
{
	grt_cond_signal(NULL);
}

static void time_null(UNUSED void *unused)
{
	grunning_task_time(NULL);
}

TEST(sync, null_is_an_error_or_is_named)
{
	equal(grt_mutex_lock(NULL), -EINVAL);
	equal(grt_mutex_unlock(NULL), -EINVAL);
	equal(grt_cond_wait(NULL, &(grt_mutex){ 0 }, GRT_FOREVER), -EINVAL);
	equal(grt_cond_wait(&(grt_cond){ 0 }, NULL, GRT_FOREVER), -EINVAL);
	equal(grt_waitgroup_add(NULL, 1), -EINVAL);
	equal(grt_waitgroup_wait(NULL, GRT_FOREVER), -EINVAL);
	contains(dying_words(signal_null), "a NULL condition");
	contains(dying_words(time_null), "a NULL task");
}
