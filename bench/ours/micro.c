/*
 * One operation, many times: micro OPERATION COUNT [THREADS]. The peers have the same programs,
 * and each case in bench/cases says what each operation is.
 */
#include "bench/yields.h"

#include <grunning/rt.h>
#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

#define FAN_OUT 10
#define CROWD 8
#define CAPACITY 127 /* what Boost.Fiber's channel of 128 holds */

static long count;
static long threads = 2;
static const char *operation_name;

static ALWAYS_INLINE void yield_now(void)
{
	grt_yield();
}

static void (*thread_body)(long index);
static grunning_account *accounts[2]; /* of alternate threads; NULL is the caller's */
static uint64_t switches;

static void run_body(void *index)
{
	struct grunning_snapshot self = { .size = sizeof(self) };

	thread_body((long)index);
	REQUIRE(grunning_task_snapshot(grunning_task_self(), &self) == 0);
	__atomic_add_fetch(&switches, self.switches, __ATOMIC_RELAXED);
}

static void run_threads(long number, void (*body)(long index))
{
	grt_thread **handles = calloc(number, sizeof(grt_thread *));

	REQUIRE(handles);
	thread_body = body;
	for (long i = 0; i < number; i++) {
		struct grt_spawn_opts opts = { .size = sizeof(opts), .account = accounts[i % 2] };

		REQUIRE(grt_spawn(&handles[i], run_body, (void *)i, &opts) == 0);
	}
	for (long i = 0; i < number; i++)
		REQUIRE(grt_join(handles[i]) == 0);
	free(handles);

	/* A yield to nobody is cheaper than a switch. */
	REQUIRE(switches >= (uint64_t)(turns.yields - turns.yields / 100));
}

static void yields(UNUSED void *arg)
{
	REQUIRE(run_yields(operation_name, count, threads));
}

static void yield_across_accounts(UNUSED void *arg)
{
	REQUIRE(grunning_account_create(&accounts[0], NULL, "first") == 0);
	REQUIRE(grunning_account_create(&accounts[1], NULL, "second") == 0);
	take_turns(count, 2, only_yield);
	for (size_t i = 0; i < ARRAY_SIZE(accounts); i++) {
		REQUIRE(grunning_account_time(accounts[i]) > 0);
		grunning_account_release(accounts[i]);
	}
}

/* One of many, which need no common count. */
static void yield_in_crowd(UNUSED void *arg)
{
	for (long i = 0; i < count; i++)
		grt_yield();
}

static void responder(void *arg)
{
	grt_chan *ping = ((grt_chan **)arg)[0], *pong = ((grt_chan **)arg)[1];

	for (long value; grt_chan_recv(ping, &value, GRT_FOREVER) == 0;) {
		value++;
		grt_chan_send(pong, &value, GRT_FOREVER);
	}
}

static void handoff(UNUSED void *arg)
{
	grt_chan *ping, *pong;
	grt_thread *thread;
	long value = 0;

	REQUIRE(grt_chan_create(&ping, sizeof(value), 0) == 0);
	REQUIRE(grt_chan_create(&pong, sizeof(value), 0) == 0);

	grt_chan *both[] = { ping, pong };

	REQUIRE(grt_spawn(&thread, responder, both, NULL) == 0);
	for (long i = 0; i < count / 2; i++) {
		grt_chan_send(ping, &value, GRT_FOREVER);
		grt_chan_recv(pong, &value, GRT_FOREVER);
	}
	REQUIRE(value == count / 2);
	grt_chan_close(ping);
	grt_join(thread);
	grt_chan_destroy(ping);
	grt_chan_destroy(pong);
}

static atomic_bool is_consuming;

static void consume(void *channel)
{
	long expected = 0;

	is_consuming = true;
	for (long value; grt_chan_recv(channel, &value, GRT_FOREVER) == 0; expected++)
		REQUIRE(value == expected);
	REQUIRE(expected == count);
}

/* The producer keeps its processor until another has taken the consumer. */
static void produce(UNUSED void *arg)
{
	grt_chan *channel;
	grt_thread *consumer;

	REQUIRE(grt_chan_create(&channel, sizeof(long), CAPACITY) == 0);
	REQUIRE(grt_spawn(&consumer, consume, channel, NULL) == 0);
	while (!is_consuming)
		sched_yield();
	for (long value = 0; value < count; value++)
		grt_chan_send(channel, &value, GRT_FOREVER);
	grt_chan_close(channel);
	grt_join(consumer);
	grt_chan_destroy(channel);
}

static void increment(void *counter)
{
	++*(long *)counter;
}

static void spawn(UNUSED void *arg)
{
	long ran = 0;

	for (long i = 0; i < count; i++) {
		grt_thread *thread;

		REQUIRE(grt_spawn(&thread, increment, &ran, NULL) == 0);
		grt_join(thread);
	}
	REQUIRE(ran == count);
}

static void spawn_in_account(UNUSED void *arg)
{
	grunning_account *account;

	REQUIRE(grunning_account_create(&account, NULL, "request") == 0);
	grunning_account_enter(account);
	spawn(NULL);
	grunning_account_enter(NULL);
	REQUIRE(grunning_account_time(account) > 0);
	grunning_account_release(account);
}

static ALWAYS_INLINE void read_often(int64_t (*clock)(void))
{
	int64_t first = clock(), last = first;

	for (long i = 0; i < count; i++)
		last = clock();
	REQUIRE(last > first);
}

static void read_running_time(UNUSED void *arg)
{
	read_often(grunning_time);
}

static void read_cpu_time(UNUSED void *arg)
{
	read_often(grunning_cpu_time);
}

/* Sums the numbers from `first`, one for each leaf. */
struct node {
	long first, leaves, sum;
};

static void branch(void *arg)
{
	struct node *node = arg, children[FAN_OUT];
	grt_thread *handles[FAN_OUT];
	long each = node->leaves / FAN_OUT;

	if (node->leaves == 1) {
		node->sum = node->first;
		return;
	}
	for (int i = 0; i < FAN_OUT; i++) {
		children[i] = (struct node){ .first = node->first + i * each, .leaves = each };
		REQUIRE(grt_spawn(&handles[i], branch, &children[i], NULL) == 0);
	}
	for (int i = 0; i < FAN_OUT; i++) {
		grt_join(handles[i]);
		node->sum += children[i].sum;
	}
}

static void tree(UNUSED void *arg)
{
	struct node root = { .leaves = count };

	branch(&root);
	REQUIRE(root.sum == count * (count - 1) / 2);
}

struct operation {
	const char *name;
	void (*run)(void *);
	long copies; /* that run at once, and share the count */
};

/* Until then a spawn takes longer, and a count of instructions would depend on how long that is. */
static void await_spare_worker(void)
{
	struct grt_stats stats = { .size = sizeof(stats) };

	while (!grt_stats_read(&stats) && stats.kernel_threads <= stats.workers)
		usleep(50);
}

static void run_copies(void *arg)
{
	const struct operation *operation = arg;

	await_spare_worker();
	count /= operation->copies;
	for (long i = 1; i < operation->copies; i++)
		REQUIRE(grt_spawn(NULL, operation->run, NULL, NULL) == 0);
	operation->run(NULL);
}

int main(int argc, char **argv)
{
	static struct operation operations[] = {
		{ "yield", yields, 1 },
		{ "sites", yields, 1 },
		{ "slices", yields, 1 },
		{ "work", yields, 1 },
		{ "work-and-yield", yields, 1 },
		{ "accounts", yield_across_accounts, 1 },
		{ "stream", produce, 1 },
		{ "handoff", handoff, 1 },
		{ "spawn", spawn, 1 },
		{ "account-spawn", spawn_in_account, 1 },
		{ "clock", read_running_time, 1 },
		{ "cpu-clock", read_cpu_time, 1 },
		{ "tree", tree, 1 },
		{ "crowd-yield", yield_in_crowd, CROWD },
		{ "crowd-handoff", handoff, CROWD },
		{ "crowd-spawn", spawn, CROWD },
	};

	for (size_t i = 0; argc >= 3 && i < ARRAY_SIZE(operations); i++) {
		if (strcmp(argv[1], operations[i].name) != 0)
			continue;
		operation_name = argv[1];
		count = parse_count(argv[2]);
		if (argc > 3)
			threads = parse_count(argv[3]);
		REQUIRE(grt_run(run_copies, &operations[i], NULL) == 0);
		return 0;
	}
	fputs("usage: micro [crowd-]yield|handoff|spawn COUNT [THREADS]\n"
	      "       micro sites|slices|work|work-and-yield|accounts|account-spawn|stream COUNT\n"
	      "       micro clock|cpu-clock|tree COUNT\n",
	      stderr);
	return 2;
}
