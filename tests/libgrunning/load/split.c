/* Where to split a range. The sample is random, so bounds are six standard errors or more. */
#include "tests/libgrunning/ledger/fixture.h"

#include <endian.h>
#include <grunning/load.h>
#include <math.h>

static grunning_load *tracker;
static struct grunning_split_point point = { .size = sizeof(point) };
static int64_t time_now;

static int64_t read_time(UNUSED void *arg)
{
	return load(time_now);
}

static void create_tracker(void)
{
	struct grunning_load_opts opts = { .size = sizeof(opts),
					   .window_ns = 8 * SECOND,
					   .now = read_time };

	assert_equal(grunning_load_create(&tracker, &opts), 0);
}

static void destroy_tracker(void)
{
	grunning_load_destroy(tracker);
}

TestSuite(split, .init = create_tracker, .fini = destroy_tracker, .timeout = TIMEOUT);

static void add_row(uint64_t key, uint32_t row, int64_t nanos)
{
	uint32_t position = htobe32(row);

	if (grunning_load_add_at(tracker, key, nanos, &position, sizeof(position)))
		cr_assert_fail("an addition failed");
}

static void add_rows(uint64_t key, uint32_t first, uint32_t count, int64_t nanos)
{
	for (uint32_t row = first; row < first + count; row++)
		add_row(key, row, nanos);
}

static uint32_t split_row(uint64_t key)
{
	uint32_t position;

	assert_equal(grunning_load_find_split(tracker, key, &point), 0);
	assert_equal(point.length, sizeof(position));
	memcpy(&position, point.position, sizeof(position));
	return be32toh(position);
}

Test(split, halves_time_and_not_requests)
{
	add_rows(1, 0, 900, 1000);
	add_rows(1, 900, 100, 45000);
	assert_equal(split_row(1), 940);
	cr_assert(point.share == 0.5);
	assert_equal(grunning_load_total(tracker), 5400000);
}

/* Row r costs r + 1, so those below r have (r / 1000)^2 of the time. */
Test(split, finds_the_median_of_one_range_among_many)
{
	for (uint32_t i = 0; i < 400000; i++, time_now += 20 * MICROSECOND) {
		add_row(1, i % 1000, i % 1000 + 1);
		add_row(2 + i % 5000, i, 1500);
	}

	double left = pow(split_row(1) / 1000.0, 2);

	cr_assert(fabs(left - 0.5) < 0.05, "the left has %f", left);
	cr_assert(fabs(point.share - 0.5) < 0.01);
	assert_equal(grunning_load_find_split(tracker, 2, &point), -EAGAIN);
}

Test(split, a_busy_second_counts_for_more_than_a_quiet_one)
{
	add_rows(1, 0, 2000, 1000);
	time_now += SECOND;
	for (int i = 0; i < 100; i++)
		add_rows(1, 2000, 1000, 1000);
	cr_assert(abs((int)split_row(1) - 2490) < 80);
}

Test(split, follows_the_window)
{
	add_rows(1, 0, 1000, SECOND);
	time_now += 9 * SECOND;
	assert_equal(grunning_load_find_split(tracker, 1, &point), -EAGAIN);
	add_rows(1, 5000, 100, 1);
	assert_equal(split_row(1), 5050);
}

Test(split, one_hot_row_is_not_split)
{
	for (int i = 0; i < 900; i++)
		add_row(1, 50, 1000);
	add_rows(1, 0, 100, 1000);
	assert_equal(grunning_load_find_split(tracker, 1, &point), -ENOENT);
}

Test(split, appends_are_not_split)
{
	for (uint32_t row = 0; row < 8000; row++, time_now += MILLISECOND)
		add_row(1, row, 1000);
	assert_equal(grunning_load_find_split(tracker, 1, &point), -ENOENT);
}

Test(split, a_merge_keeps_positions_and_a_split_or_set_forgets_them)
{
	add_rows(1, 0, 100, 1000);
	add_rows(2, 100, 300, 1000);
	add_rows(3, 400, 100, 1000);
	assert_equal(grunning_load_merge(tracker, 1, 2), 0);
	assert_equal(split_row(1), 200);
	assert_equal(grunning_load_split(tracker, 1, 2, point.share), 0);
	assert_equal(grunning_load_find_split(tracker, 1, &point), -EAGAIN);
	assert_equal(grunning_load_find_split(tracker, 2, &point), -EAGAIN);
	assert_equal(split_row(3), 450);
	assert_equal(grunning_load_set(tracker, 3, 0), 0);
	assert_equal(grunning_load_find_split(tracker, 3, &point), -EAGAIN);
}

Test(split, a_prefix_comes_first_and_long_positions_are_cut)
{
	static const char zeros[1000];

	for (int i = 0; i < 50; i++) {
		assert_equal(grunning_load_add_at(tracker, 1, 1, NULL, 0), 0);
		assert_equal(grunning_load_add_at(tracker, 1, 1, zeros, 1), 0);
		assert_equal(grunning_load_add_at(tracker, 1, 2, zeros, sizeof(zeros) - i), 0);
	}
	assert_equal(grunning_load_find_split(tracker, 1, &point), 0);
	assert_equal(point.length, GRUNNING_LOAD_POSITION_MAX);
	cr_assert(point.share == 0.5);
}

static void *add_many(UNUSED void *arg)
{
	for (int i = 0; i < 50; i++) {
		add_rows(1, 0, 1000, INT64_MAX >> 20);
		add_fetch(time_now, 20 * MILLISECOND);
	}
	return NULL;
}

Test(split, threads_add_at_once)
{
	pthread_t other = start_pthread(add_many, NULL);

	add_many(NULL);
	pthread_join(other, NULL);
	cr_assert(abs((int)split_row(1) - 500) < 80);
}

Test(split, bad_arguments_are_refused)
{
	assert_equal(grunning_load_find_split(tracker, 1, &point), -EAGAIN);
	assert_equal(grunning_load_add_at(NULL, 1, 1, "a", 1), -EINVAL);
	assert_equal(grunning_load_add_at(tracker, 1, -1, "a", 1), -EINVAL);
	assert_equal(grunning_load_add_at(tracker, 1, 1, NULL, 1), -EINVAL);
	assert_equal(grunning_load_find_split(NULL, 1, &point), -EINVAL);
	assert_equal(grunning_load_find_split(tracker, 1, NULL), -EINVAL);
	point.size = 0;
	assert_equal(grunning_load_find_split(tracker, 1, &point), -EINVAL);
	assert_equal(grunning_load_total(tracker), 0);
}
