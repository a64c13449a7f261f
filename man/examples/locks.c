/* Ten threads count under a mutex, and the first waits for them all. */
#include <grunning/rt.h>
#include <stdio.h>

static grt_mutex mutex;
static grt_waitgroup group;

static void add_one(void *count)
{
	grt_mutex_lock(&mutex);
	++*(int *)count;
	grt_mutex_unlock(&mutex);
	grt_waitgroup_add(&group, -1);
}

static void start(void *count)
{
	for (int i = 0; i < 10; i++) {
		grt_waitgroup_add(&group, 1);
		if (grt_spawn(NULL, add_one, count, NULL))
			grt_waitgroup_add(&group, -1);
	}
	grt_waitgroup_wait(&group, GRT_FOREVER);
	printf("%d threads counted\n", *(int *)count);
}

int main(void)
{
	int count = 0;

	return grt_run(start, &count, NULL) || count != 10;
}
