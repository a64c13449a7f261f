/* Prints where a thread's time has gone, and which clocks measured it. */
#include <grunning/rt.h>
#include <stdio.h>

static void start(void *snapshot)
{
	grt_sleep(1000000);
	grunning_task_snapshot(grunning_task_self(), snapshot);
}

int main(void)
{
	struct grunning_snapshot snapshot = { .size = sizeof(snapshot) };
	struct grunning_stats stats = { .size = sizeof(stats) };

	if (grt_run(start, &snapshot, NULL) || grunning_stats_read(&stats))
		return 1;
	printf("by the %s and %s clocks:\n", stats.clock, stats.cpu_clock);
	for (int state = 0; state < GRUNNING_STATES; state++)
		if (snapshot.state_ns[state])
			printf("%s: %lld ns\n", grunning_state_name(state),
			       (long long)snapshot.state_ns[state]);
	return snapshot.lifetime_ns == 0;
}
