/* Several collectors at once, whose victims switch, sleep, block, hold locks and are preempted. */
#include "stress/harness/scenario.h"

static void set_up_scans(UNUSED struct actor *coordinator)
{
	add_actors(2 * shm->workers, "mixed", run_mixed, WATCHED);
	add_actors(2, "yielder", run_yielder, WATCHED);
	add_actors(1, "sleeper", run_sleeper, WATCHED);
	add_actors(2, "libc hog", run_libc_hog, WATCHED);
	add_actors(1, "collector", run_collector, 0);
	add_actors(1, "plain collector", run_collector, PLAIN);
}

const struct scenario scans_scenario = {
	.name = "scans",
	.about = "collectors that race with each other and with every kind of switch",
	.paths = BIT(SCANS) | BIT(STOPS) | BIT(YIELDS) | BIT(SYSCALLS),
	.quantum_ns = MILLISECOND,
	.set_up = set_up_scans,
};
