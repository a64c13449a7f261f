/*
 * The operations of ours/micro.c on State Threads, which has one core and keeps no accounts.
 *
 * It has neither yield nor channels. Its fastest switch is through a condition variable, so a
 * yield signals the other thread and waits, and a hand-off does so with a value in a variable.
 */
#include "bench/bench.h"

#include <st.h>

static long count, value;
static st_cond_t turn;

static void *take_turns(UNUSED void *arg)
{
	while (value < count) {
		value++;
		st_cond_signal(turn);
		st_cond_wait(turn);
	}
	st_cond_signal(turn);
	return NULL;
}

static void switch_often(void)
{
	st_thread_t other = st_thread_create(take_turns, NULL, 1, 0);

	turn = st_cond_new();
	REQUIRE(other && turn);
	take_turns(NULL);
	st_thread_join(other, NULL);
}

static void *increment(UNUSED void *arg)
{
	value++;
	return NULL;
}

static void spawn(void)
{
	for (long i = 0; i < count; i++) {
		st_thread_t thread = st_thread_create(increment, NULL, 1, 0);

		REQUIRE(thread);
		st_thread_join(thread, NULL);
	}
}

int main(int argc, char **argv)
{
	REQUIRE(st_init() == 0);
	count = argc == 3 ? parse_count(argv[2]) : 0;
	if (count && strcmp(argv[1], "spawn") == 0) {
		spawn();
	} else if (count && (strcmp(argv[1], "yield") == 0 || strcmp(argv[1], "handoff") == 0)) {
		switch_often();
	} else {
		fputs("usage: st yield|handoff|spawn COUNT\n", stderr);
		return 2;
	}
	REQUIRE(value == count);
	return 0;
}
