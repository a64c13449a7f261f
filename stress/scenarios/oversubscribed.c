/* More workers than CPUs, so that the OS stops owners and observers at any instruction. */
#include "stress/harness/scenario.h"

static void set_up_oversubscribed(UNUSED struct actor *coordinator)
{
	add_actors(2 * shm->workers, "mixed", run_mixed, WATCHED);
	add_actors(shm->workers, "yielder", run_yielder, WATCHED);
	add_actors(2, "hog", run_hog, WATCHED);
	add_actors(2, "observer", run_observer, 0);
	add_actors(1, "collector", run_collector, 0);
}

const struct scenario oversubscribed_scenario = {
	.name = "oversubscribed",
	.about = "four workers for each CPU, with observers and a collector",
	.paths = BIT(IN_FLIGHT) | BIT(STOPS) | BIT(MIGRATIONS),
	.min_workers_per_cpu = 4,
	.quantum_ns = MILLISECOND,
	.set_up = set_up_oversubscribed,
};
