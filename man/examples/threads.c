/* Runs a query on a thread of its own, and reads what it cost. The sleep costs nothing. */
#include <grunning/rt.h>
#include <stdio.h>

static void query(void *cost)
{
	int64_t start = grunning_time();

	grt_set_name("query");
	while (grunning_cpu_time() < 5000000) /* work for 5 ms */
		grt_checkpoint();
	grt_sleep(20000000);
	*(int64_t *)cost = grunning_elapsed(start, grunning_time());
}

static void serve(void *cost)
{
	grt_thread *thread;

	if (grt_spawn(&thread, query, cost, NULL) || grt_wait(thread, GRT_FOREVER))
		return;
	printf("the thread ran for %lld ns\n", (long long)grt_thread_time(thread));
	grt_join(thread);
}

int main(void)
{
	int64_t cost = 0;

	return grt_run(serve, &cost, NULL) || cost == 0;
}
