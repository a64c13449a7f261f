/* The queue, with a transport that does as the test says. Payload n has 1 << n samples. */
#include "probes/profiler/export/sender.h"
#include "base/time.h"

#include <criterion/criterion.h>
#include <semaphore.h>

static struct sender sender;
static sem_t called, may_return;
static enum delivery_status status;
static int64_t retry_after_ns;
static unsigned calls;

static enum delivery_status deliver(UNUSED void *transport, UNUSED const struct payload *payload,
				    struct delivery_attempt *attempt)
{
	calls++;
	sem_post(&called);
	sem_wait(&may_return);
	attempt->retry_after_ns = retry_after_ns;
	problem_set(&attempt->why, "as told");
	return status;
}

static void begin(void)
{
	sem_init(&called, 0, 0);
	sem_init(&may_return, 0, 0);
	sender = (struct sender){ .deliver = deliver, .capacity = 3 };
	cr_assert_eq(sender_start(&sender), 0);
}

TestSuite(sender, .init = begin, .timeout = 120);

static void put(unsigned n, size_t bytes, unsigned attempts)
{
	struct payload *payload = calloc(1, sizeof(*payload));

	*payload = (struct payload){ .samples = 1U << n, .attempts = attempts };
	buffer_reserve(&payload->body, bytes);
	sender_put(&sender, payload);
}

static void let_go(void)
{
	for (int i = 0; i < 100; i++)
		sem_post(&may_return);
}

static void assert_totals(uint64_t delivered, uint64_t dropped)
{
	struct sender_totals totals = sender_totals(&sender);

	cr_assert_eq(totals.delivered, delivered);
	cr_assert_eq(totals.dropped, dropped);
	cr_assert_eq(totals.profiles_delivered, (uint64_t)__builtin_popcountll(delivered));
	cr_assert_eq(totals.profiles_dropped, (uint64_t)__builtin_popcountll(dropped));
}

Test(sender, a_full_queue_drops_the_oldest_and_holds_nobody_up)
{
	put(0, 1, 0);
	sem_wait(&called);
	for (unsigned n = 1; n < 8; n++)
		put(n, 1, 0);
	assert_totals(0, 0x1e);
	let_go();
	cr_assert(sender_stop(&sender, 50 * SECOND));
	assert_totals(0xe1, 0x1e);
}

Test(sender, the_queue_is_bounded_in_bytes_too)
{
	put(0, 1, 0);
	sem_wait(&called);
	put(1, SENDER_BYTES_MAX * 2 / 3, 0);
	put(2, SENDER_BYTES_MAX * 2 / 3, 0);
	let_go();
	cr_assert(sender_stop(&sender, 50 * SECOND));
	assert_totals(5, 2);
}

Test(sender, a_payload_is_not_tried_for_ever)
{
	status = TRY_AGAIN;
	let_go();
	put(0, 1, SENDER_ATTEMPTS_MAX - 2);
	cr_assert(sender_stop(&sender, 50 * SECOND));
	cr_assert_eq(calls, 2);
	assert_totals(0, 1);
}

Test(sender, a_wait_that_would_outlast_the_flush_is_not_begun)
{
	status = TRY_AGAIN;
	retry_after_ns = 1000 * SECOND;
	let_go();
	put(0, 1, 0);
	put(1, 1, 0);
	cr_assert(sender_stop(&sender, 500 * SECOND));
	cr_assert_eq(calls, 1);
	assert_totals(0, 3);
	cr_assert_str_eq(sender_totals(&sender).last_error.text, "as told");
}

Test(sender, a_transport_that_is_stuck_is_left_behind)
{
	put(0, 1, 0);
	put(1, 1, 0);
	sem_wait(&called);
	cr_assert(!sender_stop(&sender, 0));
	assert_totals(0, 3);
}
