/*
 * One operation, many times: micro OPERATION COUNT [THREADS]. The peers have the same programs,
 * and each case in bench/cases says what each operation is.
 */
#include "bench/bench.h"

#include <grunning/rt.h>
#include <stdatomic.h>

#define FAN_OUT 10
#define CROWD 8

static long count;
static long threads = 2;

/* With one worker, threads overlap only around a preemption. A yield lost there hardly counts. */
static atomic_long started, yields;

static void yielder(UNUSED void *arg)
{
	started++;
	for (long done; (done = yields) < count;) {
		atomic_store_explicit(&yields, done + (started == threads), memory_order_relaxed);
		grt_yield();
	}
}

/* Prints the time of a yield, from when all threads have started until the first one ends. */
static void yield(UNUSED void *arg)
{
	for (long i = 1; i < threads; i++)
		REQUIRE(grt_spawn(NULL, yielder, NULL, NULL) == 0);
	while (started < threads - 1)
		grt_yield();

	int64_t start = grt_now();

	yielder(NULL);
	printf("%.2f\n", (double)(grt_now() - start) / (double)count);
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

static void run_copies(void *arg)
{
	const struct operation *operation = arg;

	count /= operation->copies;
	for (long i = 1; i < operation->copies; i++)
		REQUIRE(grt_spawn(NULL, operation->run, NULL, NULL) == 0);
	operation->run(NULL);
}

int main(int argc, char **argv)
{
	static struct operation operations[] = {
		{ "yield", yield, 1 },
		{ "handoff", handoff, 1 },
		{ "spawn", spawn, 1 },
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
		count = parse_count(argv[2]);
		if (argc > 3)
			threads = parse_count(argv[3]);
		REQUIRE(grt_run(run_copies, &operations[i], NULL) == 0);
		return 0;
	}
	fputs("usage: micro [crowd-]yield|handoff|spawn COUNT [THREADS]\n"
	      "       micro clock|cpu-clock|tree COUNT\n",
	      stderr);
	return 2;
}
