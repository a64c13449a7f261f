/* Load by key, on a clock that the tests move. */
#include "tests/libgrunning/ledger/fixture.h"

#include <grunning/load.h>
#include <math.h>
#include <stdlib.h>

TestSuite(load, .timeout = TIMEOUT);

#define WINDOW (8 * SECOND)

static int64_t time_now = 5;

static int64_t read_time(UNUSED void *arg)
{
	return load(time_now);
}

static grunning_load *new_tracker(size_t capacity)
{
	struct grunning_load_opts opts = {
		.size = sizeof(opts), .window_ns = WINDOW, .capacity = capacity, .now = read_time
	};
	grunning_load *tracker = NULL;

	assert_equal(grunning_load_create(&tracker, &opts), 0);
	return tracker;
}

static struct grunning_load_entry entry_of(grunning_load *tracker, uint64_t key)
{
	struct grunning_load_entry entry;

	assert_equal(grunning_load_read(tracker, key, &entry), 0);
	assert_equal(entry.key, key);
	return entry;
}

static int64_t exact_rate(grunning_load *tracker, uint64_t key)
{
	assert_equal(entry_of(tracker, key).error, 0);
	return entry_of(tracker, key).rate;
}

/* Each second, key 1 gets `nanos` and key 2 a third of that. */
static void run_for(grunning_load *tracker, int seconds, int64_t nanos)
{
	for (; seconds > 0; seconds--, time_now += SECOND) {
		assert_equal(grunning_load_add(tracker, 1, nanos), 0);
		assert_equal(grunning_load_add(tracker, 2, nanos / 3), 0);
	}
}

static uint64_t next_random(void)
{
	static uint64_t state = 1;

	state = state * UINT64_C(6364136223846793005) + 1442695040888963407;
	return state >> 33;
}

Test(load, a_steady_load_reads_right_before_and_after_the_window_fills)
{
	grunning_load *tracker = new_tracker(0);

	assert_equal(grunning_load_total(tracker), 0);
	for (int second = 0; second < 30; second++) {
		run_for(tracker, 1, 300);
		assert_equal(exact_rate(tracker, 1), 300);
		assert_equal(exact_rate(tracker, 2), 100);
		assert_equal(exact_rate(tracker, 3), 0);
		assert_equal(grunning_load_total(tracker), 400);
	}
	grunning_load_destroy(tracker);
}

Test(load, old_load_leaves_the_window)
{
	grunning_load *tracker = new_tracker(0);
	struct grunning_load_entry top[2];

	run_for(tracker, 20, 900);
	run_for(tracker, 4, 300);
	assert_equal(exact_rate(tracker, 1), 600);
	run_for(tracker, 4, 300);
	assert_equal(exact_rate(tracker, 1), 300);

	run_for(tracker, 1, 300); /* These lie in a lane while the window passes over them. */
	time_now += 1000 * WINDOW;
	assert_equal(grunning_load_total(tracker), 0);
	assert_equal(grunning_load_top(tracker, top, 2), 0);
	grunning_load_destroy(tracker);
}

Test(load, a_clock_that_goes_back_loses_nothing)
{
	grunning_load *tracker = new_tracker(0);

	time_now += 10 * WINDOW;
	assert_equal(grunning_load_total(tracker), 0);
	time_now -= 5 * WINDOW;
	assert_equal(grunning_load_add(tracker, 1, 800), 0);
	assert_equal(exact_rate(tracker, 1), 100);
	grunning_load_destroy(tracker);
}

Test(load, the_default_is_ten_seconds_of_the_wall_clock, .init = use_fake_clock)
{
	grunning_load *tracker;

	assert_equal(grunning_load_create(&tracker, NULL), 0);
	assert_equal(grunning_load_add(tracker, 0, SECOND), 0);
	advance(10 * SECOND);
	assert_equal(exact_rate(tracker, 0), SECOND / 10);
	advance(10 * SECOND / 8);
	assert_equal(exact_rate(tracker, 0), 0);
	grunning_load_destroy(tracker);
}

#define KEYS 100000
#define CAPACITY 256

static int64_t truth[KEYS]; /* amounts over one window */

/* Keys far apart, as the addresses or hashes of ranges would be. */
static uint64_t key_of(size_t index)
{
	return (uint64_t)index << 40;
}

static void add_truly(grunning_load *tracker, size_t index, int64_t nanos)
{
	truth[index] += nanos;
	if (grunning_load_add(tracker, key_of(index), nanos))
		cr_assert_fail("an addition failed");
}

/* Every key gets something, and a tenth of all additions go to a few by Zipf's law. */
static int64_t fill_window(grunning_load *tracker)
{
	int64_t total = 0;

	for (int second = 0; second < 8; second++, time_now += SECOND) {
		for (size_t index = 0; index < KEYS; index++) {
			add_truly(tracker, index, 8 * (int64_t)(1 + next_random() % 20));
			if (index % 10 == 0)
				add_truly(tracker,
					  (size_t)pow(500, (double)(next_random() % 4096) / 4096),
					  8 * (int64_t)(next_random() % 400));
		}
	}
	for (size_t index = 0; index < KEYS; index++)
		total += truth[index];
	return total / 8;
}

/* `slack` is for rounding. Returns the largest error. */
static int64_t assert_bounds_hold(grunning_load *tracker, int64_t slack)
{
	int64_t worst = 0;

	for (size_t index = 0; index < KEYS; index++) {
		struct grunning_load_entry entry = { 0 };
		int64_t rate = truth[index] / 8;

		if (grunning_load_read(tracker, key_of(index), &entry) ||
		    rate < entry.rate - slack || rate > entry.rate + entry.error + slack)
			cr_assert_fail("key %zu has %ld, not %ld + %ld", index, rate, entry.rate,
				       entry.error);
		worst = max64(worst, entry.error);
	}
	return worst;
}

Test(load, among_100000_keys_each_error_is_within_the_bound)
{
	grunning_load *tracker = new_tracker(CAPACITY);
	int64_t total = fill_window(tracker), worst = assert_bounds_hold(tracker, 0);

	assert_equal(grunning_load_total(tracker), total);
	cr_assert(worst > 0, "all keys were kept, so memory is not bounded");
	cr_assert(worst <= total / CAPACITY, "%ld exceeds %ld", worst, total / CAPACITY);
	grunning_load_destroy(tracker);
}

Test(load, among_100000_keys_the_top_ten_are_found_in_order)
{
	grunning_load *tracker = new_tracker(CAPACITY);
	struct grunning_load_entry top[10];

	fill_window(tracker);
	assert_equal(grunning_load_top(tracker, top, 10), 10);
	for (size_t rank = 0; rank < 10; rank++) {
		assert_equal(top[rank].key, key_of(rank + 1));
		assert_equal(top[rank].rate, entry_of(tracker, top[rank].key).rate);
		assert_equal(top[rank].error, entry_of(tracker, top[rank].key).error);
	}
	grunning_load_destroy(tracker);
}

Test(load, bounds_hold_through_splits_merges_and_moves_of_any_keys)
{
	grunning_load *tracker = new_tracker(CAPACITY);

	fill_window(tracker);
	for (int change = 0; change < 3000; change++) {
		size_t from = next_random() % (change % 2 ? 300 : KEYS), to = next_random() % 3000;
		int64_t moved = change % 3 ? truth[from] : truth[from] / 2;

		if (from == to)
			continue;
		if (change % 3 == 2) {
			assert_equal(grunning_load_set(tracker, key_of(from), 1000), 0);
			truth[from] = 8000;
			continue;
		}
		assert_equal(change % 3
				     ? grunning_load_merge(tracker, key_of(to), key_of(from))
				     : grunning_load_split(tracker, key_of(from), key_of(to), 0.5),
			     0);
		truth[from] -= moved;
		truth[to] += moved;
	}
	assert_bounds_hold(tracker, 4);
	grunning_load_destroy(tracker);
}

Test(load, rates_are_exact_up_to_twice_the_capacity)
{
	grunning_load *tracker = new_tracker(50);
	struct grunning_load_entry top[200];

	for (int key = 1; key <= 100; key++)
		assert_equal(grunning_load_add(tracker, key, key), 0);
	assert_equal(grunning_load_top(tracker, top, SIZE_MAX), 100);
	for (int rank = 0; rank < 100; rank++) {
		assert_equal(top[rank].rate, 100 - rank);
		assert_equal(top[rank].error, 0);
	}
	assert_equal(grunning_load_top(tracker, NULL, 0), 0);
	grunning_load_destroy(tracker);
}

Test(load, a_split_and_a_merge_take_effect_at_once_and_keep_the_total)
{
	grunning_load *tracker = new_tracker(0);
	struct grunning_load_entry top[4];

	run_for(tracker, 20, 1200);
	assert_equal(grunning_load_split(tracker, 1, 7, 0.25), 0);
	assert_equal(exact_rate(tracker, 1), 900);
	assert_equal(exact_rate(tracker, 7), 300);
	assert_equal(grunning_load_merge(tracker, 2, 1), 0);
	assert_equal(grunning_load_top(tracker, top, 4), 2);
	assert_equal(top[0].key, 2);
	assert_equal(top[0].rate, 1300);
	assert_equal(grunning_load_total(tracker), 1600);

	time_now += WINDOW / 2; /* What was given ages as it would have. */
	assert_equal(exact_rate(tracker, 7), 150);
	grunning_load_destroy(tracker);
}

Test(load, a_key_that_moves_takes_its_rate_along)
{
	grunning_load *from = new_tracker(0), *to = new_tracker(0);

	run_for(from, 20, 900);
	assert_equal(grunning_load_set(to, 1, exact_rate(from, 1)), 0);
	assert_equal(grunning_load_set(from, 1, 0), 0);
	assert_equal(grunning_load_total(from), 300);
	assert_equal(grunning_load_total(to), 900);
	for (int second = 0; second < 12; second++) {
		run_for(to, 1, 900);
		assert_equal(exact_rate(to, 1), 900);
	}
	grunning_load_destroy(from);
	grunning_load_destroy(to);
}

Test(load, huge_amounts_saturate)
{
	grunning_load *tracker = new_tracker(1);
	struct grunning_load_entry top[2];

	for (int i = 0; i < 50; i++, time_now += SECOND / 5)
		assert_equal(grunning_load_add(tracker, i % 7 ? 0 : i, INT64_MAX), 0);
	assert_equal(grunning_load_split(tracker, 0, 1, 0.999999), 0);
	assert_equal(grunning_load_set(tracker, 2, INT64_MAX), 0);
	cr_assert(grunning_load_total(tracker) > INT64_MAX / 10);
	cr_assert(grunning_load_top(tracker, top, 2) > 0 && top[0].rate > 0 && top[0].error >= 0);
	time_now = INT64_MAX;
	assert_equal(grunning_load_total(tracker), 0);
	grunning_load_destroy(tracker);
}

Test(load, bad_arguments_are_refused)
{
	struct grunning_load_opts opts = { .size = sizeof(opts), .window_ns = -1 };
	grunning_load *tracker = new_tracker(0), *other;

	assert_equal(grunning_load_create(&other, &opts), -EINVAL);
	opts = (struct grunning_load_opts){ .size = sizeof(opts), .capacity = SIZE_MAX };
	assert_equal(grunning_load_create(&other, &opts), -E2BIG);
	assert_equal(grunning_load_add(tracker, 1, -1), -EINVAL);
	assert_equal(grunning_load_set(tracker, 1, -1), -EINVAL);
	assert_equal(grunning_load_merge(tracker, 1, 1), -EINVAL);
	assert_equal(grunning_load_split(tracker, 1, 2, 1.5), -EINVAL);
	assert_equal(grunning_load_split(tracker, 1, 2, NAN), -EINVAL);
	assert_equal(grunning_load_top(tracker, NULL, 1), -EINVAL);
	grunning_load_destroy(tracker);
}

#define ADDERS 8
#define ADDITIONS 200000

static int adders_done;

static void *add_often(void *tracker)
{
	for (int i = 0; i < ADDITIONS; i++)
		grunning_load_add(tracker, i % 2 ? 0 : 2 + i, i % 2 ? 1000 : 1);
	add_fetch(adders_done, 1);
	return NULL;
}

Test(load, many_threads_lose_nothing_beside_a_reader)
{
	grunning_load *tracker = new_tracker(64);
	struct grunning_load_entry top;
	pthread_t adders[ADDERS];

	assert_equal(grunning_load_add(tracker, 0, SECOND), 0);
	for (int i = 0; i < ADDERS; i++)
		adders[i] = start_pthread(add_often, tracker);
	for (int round = 0; round < 2000 && load(adders_done) < ADDERS; round++) {
		assert_equal(grunning_load_top(tracker, &top, 1), 1);
		assert_equal(top.key, 0);
	}
	for (int i = 0; i < ADDERS; i++)
		pthread_join(adders[i], NULL);
	assert_equal(exact_rate(tracker, 0), SECOND + ADDERS * (ADDITIONS / 2) * INT64_C(1000));
	assert_equal(grunning_load_total(tracker),
		     SECOND + ADDERS * (ADDITIONS / 2) * INT64_C(1001));
	grunning_load_destroy(tracker);
}
