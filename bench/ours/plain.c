/*
 * The ledger on a plain pthread, with no set-up.
 *
 *     plain read|enter COUNT [THREADS]   reads, or enters and leaves after THREADS others have
 *     plain blocking COUNT               ns for a read after a wait: ours, then the kernel's
 *     plain pool                         each pool thread's slice in us, and its error in percent
 */
#include "bench/bench.h"

#include <grunning/grunning.h>
#include <pthread.h>
#include <unistd.h>

#define WORK_EACH (300 * MILLISECOND)

static grunning_account *tenant;
static pthread_barrier_t entered;

static pthread_t start(void *(*run)(void *), void *arg)
{
	pthread_t thread;

	REQUIRE(pthread_create(&thread, NULL, run, arg) == 0);
	return thread;
}

static void read_often(long count)
{
	int64_t first = grunning_cpu_time(), last = first;

	while (count--)
		last = grunning_cpu_time();
	REQUIRE(last > first);
}

static void *enter_and_stay(UNUSED void *arg)
{
	grunning_account_enter(tenant);
	pthread_barrier_wait(&entered);
	pause();
	return NULL;
}

/* This thread comes last, so its cell is the hardest to find. Prints the time of a pair. */
static void enter_often(long count, long others)
{
	REQUIRE(pthread_barrier_init(&entered, NULL, others + 1) == 0);
	for (long i = 0; i < others; i++)
		start(enter_and_stay, NULL);
	pthread_barrier_wait(&entered);

	int64_t began = read_clock(CLOCK_MONOTONIC);

	for (long i = 0; i < count; i++)
		grunning_account_enter(grunning_account_enter(tenant));
	printf("%.2f\n", (double)(read_clock(CLOCK_MONOTONIC) - began) / (double)count);
	REQUIRE(grunning_account_cpu_time(tenant) > 0);
}

static int ping[2], pong[2];

static void *echo(UNUSED void *arg)
{
	for (char byte; read(ping[0], &byte, 1) == 1;) {
		burn(30000);
		REQUIRE(write(pong[1], &byte, 1) == 1);
	}
	return NULL;
}

static int64_t ask_kernel(void)
{
	return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

/* The two clocks take turns in batches. A read that the OS interrupted counts as 20 us. */
static void block_between_reads(long count)
{
	int64_t (*const clocks[])(void) = { grunning_cpu_time, ask_kernel };
	int64_t spent[2] = { 0 };
	char byte = 0;

	REQUIRE(!pipe(ping) && !pipe(pong));
	start(echo, NULL);
	for (long i = 0; i < 2 * count; i++) {
		REQUIRE(write(ping[1], &byte, 1) == 1 && read(pong[0], &byte, 1) == 1);

		int64_t began = read_clock(CLOCK_MONOTONIC);

		clocks[i / 100 % 2]();
		spent[i / 100 % 2] += min64(read_clock(CLOCK_MONOTONIC) - began, 20 * MICROSECOND);
	}
	printf("%.0f %.0f\n", (double)spent[0] / (double)count, (double)spent[1] / (double)count);
}

/* Requests of one length, each in the thread's account. The kernel is asked only at the ends. */
static void *serve(void *arg)
{
	long micros = *(const long *)arg;
	grunning_account *account;

	REQUIRE(grunning_account_create(&account, tenant, "request") == 0);
	grunning_account_enter(grunning_account_enter(account));

	int64_t kernel = ask_kernel();

	for (long done = 0; done < WORK_EACH; done += micros * MICROSECOND) {
		grunning_account_enter(account);
		burn(micros * MICROSECOND);
		grunning_account_enter(NULL);
	}
	kernel = ask_kernel() - kernel;
	printf("%ld %.3f\n", micros,
	       100.0 * (double)(grunning_account_cpu_time(account) - kernel) / (double)kernel);
	return NULL;
}

static void run_pool(void)
{
	static long lengths[] = { 10, 100, 1000, 5000 };
	pthread_t threads[ARRAY_SIZE(lengths)];

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++)
		threads[i] = start(serve, &lengths[i]);
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++)
		pthread_join(threads[i], NULL);
}

int main(int argc, char **argv)
{
	REQUIRE(argc >= 2 && grunning_account_create(&tenant, NULL, "tenant") == 0);
	if (!strcmp(argv[1], "pool"))
		run_pool();
	else if (argc > 2 && !strcmp(argv[1], "read"))
		read_often(parse_count(argv[2]));
	else if (argc > 2 && !strcmp(argv[1], "enter"))
		enter_often(parse_count(argv[2]), argc > 3 ? parse_count(argv[3]) : 0);
	else if (argc > 2 && !strcmp(argv[1], "blocking"))
		block_between_reads(parse_count(argv[2]));
	else
		REQUIRE(!"a known operation");
	return 0;
}
