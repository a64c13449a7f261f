#include <grunning/rt.h>

static void work(void *used)
{
	while (grunning_cpu_time() < 1000000)
		grt_yield();
	*(int64_t *)used = grt_thread_time(grt_self());
}

static void start(void *used)
{
	grt_thread *thread;

	if (grt_spawn(&thread, work, used, NULL) == 0)
		grt_join(thread);
}

int main(void)
{
	int64_t used = 0;

	return grt_run(start, &used, NULL) || used == 0;
}
