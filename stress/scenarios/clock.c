/* A wall clock that jumps both ways, under running, waiting, scanned and observed threads. */
#include "stress/harness/scenario.h"

#include <unistd.h>

/* Timers use the same clock, so it never falls far behind the latest time that it has shown. */
static void run_jumper(struct actor *self)
{
	int64_t base = 0;

	while (keep_running()) {
		if (!pick(self, 256))
			base += 60 * SECOND; /* as after a suspended machine */
		set_clock_error(base + pick(self, 1 << pick(self, 24)));
		usleep(pick(self, 500));
	}
}

static void set_up_clock(UNUSED struct actor *coordinator)
{
	add_actors(2 * shm->workers, "mixed", run_mixed, WATCHED);
	add_actors(1, "hog", run_hog, WATCHED);
	add_actors(1, "observer", run_observer, 0);
	add_actors(1, "collector", run_collector, 0);
	add_actors(1, "jumper", run_jumper, PLAIN);
}

const struct scenario clock_scenario = {
	.name = "clock",
	.about = "a clock that jumps forwards and backwards",
	.paths = BIT(CLOCK_STEPS) | BIT(IN_FLIGHT),
	.min_workers = 2,
	.quantum_ns = MILLISECOND,
	.clock_jumps = true,
	.set_up = set_up_clock,
};
