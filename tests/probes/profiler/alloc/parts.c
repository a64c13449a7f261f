/* The byte sampler, the rate controller, the live table and the heap, each alone and seeded. */
#include "probes/profiler/alloc/byte_sampler.h"
#include "probes/profiler/alloc/rate_controller.h"
#include "probes/profiler/record/heap.h"

#include <criterion/criterion.h>
#include <pthread.h>
#include <stdio.h>

#define COST (10 * MICROSECOND)

TestSuite(parts, .timeout = 120);

#define assert_near(seen, wanted, part)                                                 \
	cr_assert_float_eq((double)(seen), (double)(wanted), (double)(wanted) * (part), \
			   "%s is %.0f, not %.0f", #seen, (double)(seen), (double)(wanted))

static uint64_t weigh(struct byte_sampler *bytes, uint64_t size, uint64_t next)
{
	return byte_sampler_passes(bytes, size) ? 0 : byte_sampler_weigh(bytes, size, next);
}

Test(parts, a_loop_as_long_as_the_interval_has_no_bias)
{
	static const uint64_t sizes[] = { 24, 200, 800 };
	struct byte_sampler bytes = { 0 };
	uint64_t sums[3] = { 0 };

	byte_sampler_restart(&bytes, 1024);
	for (int i = 0; i < 1500000; i++)
		sums[i % 3] += weigh(&bytes, sizes[i % 3], 1024);
	for (int i = 0; i < 3; i++)
		assert_near(sums[i], sizes[i] * 500000, 0.03);
}

Test(parts, an_interval_that_follows_the_picks_adds_no_bias)
{
	static const uint64_t sizes[] = { 7, 300, 90, 2500 };
	struct byte_sampler bytes = { 0 };
	uint64_t sums[4] = { 0 }, next = 100;

	for (int i = 0; i < 4000000; i++) {
		if (i % 37 == 0)
			byte_sampler_restart(&bytes, next);

		uint64_t weight = weigh(&bytes, sizes[i % 4], next);

		sums[i % 4] += weight;
		if (weight)
			next = i % 4 == 1 ? 3000 : i % 4 == 3 ? 200 : 5;
	}
	for (int i = 0; i < 4; i++)
		assert_near(sums[i], sizes[i] * 1000000, 0.02);
}

Test(parts, a_large_allocation_stands_for_itself)
{
	struct byte_sampler bytes = { 0 };

	byte_sampler_restart(&bytes, 4096);
	for (uint64_t size = 4096; size < UINT64_C(1) << 62; size += size / 7) {
		weigh(&bytes, 100, 4096);
		cr_assert_eq(weigh(&bytes, size, 4096), size);
	}
}

Test(parts, a_spike_is_answered_within_a_batch_and_a_lull_within_seconds)
{
	struct rate_controller controller;
	int64_t now = 0;

	rate_controller_start(&controller, 0.01, now);
	for (int i = 0; i < 32; i++) {
		cr_assert_eq(controller.interval, 1);
		rate_controller_count(&controller, 100, 100, COST, now += COST);
	}
	cr_assert_gt(controller.interval, 5000);
	rate_controller_poll(&controller, now + SECOND - 1);
	cr_assert_gt(controller.interval, 5000);
	rate_controller_poll(&controller, now + SECOND);
	cr_assert_eq(controller.interval, 1);
}

Test(parts, huge_allocations_do_not_starve_small_ones)
{
	struct rate_controller controller;

	rate_controller_start(&controller, 0.01, 0);
	for (int i = 1; i <= 1000; i++) {
		uint64_t size = i % 10 ? 16 : 1 << 30;

		rate_controller_count(&controller, size, size, COST, i * (10 * MILLISECOND));
		cr_assert_eq(controller.interval, 1);
	}
}

Test(parts, only_a_lasting_cost_turns_sampling_off)
{
	struct rate_controller controller;
	int64_t now = 0;

	rate_controller_start(&controller, 0.01, now);
	for (int i = 0; i < 1000; i++)
		rate_controller_count(&controller, 8, 8, i % 100 ? COST : 60 * SECOND,
				      now += 60 * SECOND);
	cr_assert_eq(controller.interval, 1);
	for (int i = 0; i < 100; i++)
		rate_controller_count(&controller, 8, 8, 2 * MILLISECOND, now += SECOND);
	cr_assert_eq(controller.interval, 0);
	rate_controller_poll(&controller, now + 1000 * SECOND);
	cr_assert_eq(controller.interval, 0);
}

static struct live_table table;
static struct live_tags tags;
static uint64_t chance, serial;

static uint64_t address(uint64_t number)
{
	return 0x7f0000000000 + 48 * number;
}

static unsigned add(uint64_t key, uint64_t weight)
{
	return live_add(&table, &tags, (struct live_entry){ key, ++serial, weight }, &chance);
}

static void release(uint64_t key)
{
	if (live_may_hold(&tags, key))
		live_remove(&table, &tags, key);
}

static uint64_t live_total(void)
{
	uint64_t sum = 0;

	for (unsigned slot = 0; slot < LIVE_SLOTS; slot++)
		sum += live_weight(&table, slot, table.serials[slot]);
	return sum;
}

Test(parts, an_overfull_live_table_keeps_its_total_and_its_shares)
{
	const uint64_t huge = UINT64_C(1) << 40, count = 20 * LIVE_SLOTS;
	unsigned slot = add(address(count), huge);

	for (uint64_t i = 0; i < count; i++)
		add(address(i), i % 2 ? 300 : 100);
	cr_assert_eq(live_weight(&table, slot, 1), huge);
	release(address(count));
	cr_assert_eq(live_weight(&table, slot, 1), 0);
	cr_assert_eq(live_total(), count * 200);
	for (uint64_t i = 1; i < count; i += 2)
		release(address(i));
	assert_near(live_total(), count * 50, 0.05);
	for (uint64_t i = 0; i < count / 2; i += 2)
		release(address(i));
	assert_near(live_total(), count * 25, 0.08);
}

#define HANDED 200000

static uint64_t added;

static void *release_as_added(UNUSED void *arg)
{
	for (uint64_t i = 0; i < HANDED; i++) {
		while (load_acquire(added) <= i)
			sched_yield();
		release(address(i % 16));
	}
	return NULL;
}

/* So few keys that the two threads meet in their buckets all the time. */
Test(parts, frees_that_race_with_additions_leave_nothing)
{
	static const struct live_tags none;
	pthread_t thread;

	cr_assert_eq(pthread_create(&thread, NULL, release_as_added, NULL), 0);
	for (uint64_t i = 0; i < HANDED; i++) {
		add(address(i % 16), 1 + i % 5);
		store_release(added, i + 1);
	}
	pthread_join(thread, NULL);
	cr_assert_eq(live_total(), 0);
	cr_assert_arr_eq(&tags, &none, sizeof(none));
}

static void add_to_heap(struct heap *heap, uint64_t number, unsigned depth)
{
	static struct backtrace backtrace;
	struct sample sample = { .allocation = { .size = 10, .slot = add(address(number), 100) } };

	sample.allocation.serial = serial;
	snprintf(sample.account, sizeof(sample.account), "tenant/query-%lu", number);
	backtrace.depth = depth;
	cr_assert_eq(heap_add(heap, &table, &sample, &backtrace), 0);
}

static void assert_gathers(struct heap *heap, uint64_t weight)
{
	struct aggregate aggregate = { .memory_max = AGGREGATE_MEMORY_DEFAULT };

	cr_assert_eq(profile_create(&aggregate.profile, "heap"), 0);
	profile_add_type(aggregate.profile, "inuse_objects", "count");
	profile_add_type(aggregate.profile, "inuse_space", "bytes");
	heap_gather(heap, &table, &aggregate);
	cr_assert_eq(aggregate.weight, weight);
	profile_destroy(aggregate_finish(&aggregate));
}

Test(parts, the_sites_of_freed_blocks_do_not_pile_up)
{
	struct heap heap = { 0 };

	for (uint64_t i = 0; i < 20000; i++) {
		add_to_heap(&heap, i, 30);
		if (i % 100)
			release(address(i));
	}
	cr_assert_lt(heap.sites.bytes, 2 << 20);
	assert_gathers(&heap, 200 * 100);
	assert_gathers(&heap, 200 * 100);
	heap_clear(&heap);
}

Test(parts, deep_stacks_are_cut_at_the_memory_limit_and_no_bytes_are_lost)
{
	struct heap heap = { 0 };

	for (uint64_t i = 0; i < 5000; i++)
		add_to_heap(&heap, i, STACK_DEPTH_MAX);
	cr_assert_lt(heap.sites.bytes, HEAP_MEMORY_MAX + (2 << 20));
	assert_gathers(&heap, 5000 * 100);
	heap_clear(&heap);
}
