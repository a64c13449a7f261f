/* State Threads with and without the adapter: the time of a switch, and a 3:1 workload's bill. */
#include "bench/bench.h"

#include <grunning/st.h>

static st_thread_t (*create)(void *(*)(void *), void *, int, int) = st_thread_create;
static long count, turns;
static st_cond_t turn;

/* The library has no yield. Its fastest switch is through a condition variable. */
static void *take_turns(void *steps)
{
	while (turns < count) {
		turns++;
		burn((long)steps);
		st_cond_signal(turn);
		st_cond_wait(turn);
	}
	st_cond_signal(turn);
	return NULL;
}

static void run_pair(grunning_account *accounts[2], long first_steps, long second_steps)
{
	grunning_account_enter(accounts[0]);
	st_thread_t first = create(take_turns, (void *)first_steps, 1, 0);

	grunning_account_enter(accounts[1]);
	st_thread_t second = create(take_turns, (void *)second_steps, 1, 0);

	grunning_account_enter(NULL);
	turn = st_cond_new();
	REQUIRE(first && second && turn);
	st_thread_join(first, NULL);
	st_thread_join(second, NULL);
	REQUIRE(turns == count);
}

int main(int argc, char **argv)
{
	grunning_account *accounts[2] = { NULL, NULL };
	const char *mode = argc == 3 ? argv[1] : "";
	bool split = strcmp(mode, "split") == 0;

	if (split || strcmp(mode, "adapted") == 0) {
		REQUIRE(grunning_st_init() == 0);
		REQUIRE(grunning_account_create(&accounts[0], NULL, "heavy") == 0);
		REQUIRE(grunning_account_create(&accounts[1], NULL, "light") == 0);
		create = grunning_st_thread_create;
	} else if (strcmp(mode, "plain") == 0) {
		REQUIRE(st_init() == 0);
	} else {
		fputs("usage: adapted-st plain|adapted|split COUNT\n", stderr);
		return 2;
	}
	count = parse_count(argv[2]);
	run_pair(accounts, split ? 300000 : 0, split ? 100000 : 0);
	if (split)
		printf("%.4f\n", (double)grunning_account_cpu_time(accounts[0]) /
					 (double)grunning_account_cpu_time(accounts[1]));
	return 0;
}
