/* Stops a thread wherever it is, and copies its stack. It prints only once that thread runs on. */
#include <grunning/rt.h>
#include <stdio.h>

static void spin(void *unused)
{
	(void)unused;
	while (!grt_cancelled())
		grt_checkpoint();
}

static void start(void *depth)
{
	grt_thread *thread;
	void *addresses[32];

	if (grt_spawn(&thread, spin, NULL, NULL))
		return;
	grt_sleep(1000000);
	if (grt_suspend(thread) == 0) {
		*(int *)depth = grt_backtrace(thread, addresses, 32);
		grt_resume(thread);
		printf("it was %d calls deep\n", *(int *)depth);
	}
	grt_cancel(thread);
	grt_join(thread);
}

int main(void)
{
	int depth = -1;

	return grt_run(start, &depth, NULL) || depth < 0;
}
