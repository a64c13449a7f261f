/* Observers that read other threads' clocks in mid-slice, and as slices open and close. */
#include "stress/harness/scenario.h"

static void set_up_observers(UNUSED struct actor *coordinator)
{
	add_actors(shm->workers, "mixed", run_mixed, WATCHED);
	add_actors(2, "yielder", run_yielder, WATCHED);
	add_actors(1, "observer", run_observer, 0);
	add_actors(1, "plain observer", run_observer, PLAIN);
}

const struct scenario observers_scenario = {
	.name = "observers",
	.about = "clocks, ledgers and accounts read from outside while their threads run",
	.paths = BIT(IN_FLIGHT),
	.quantum_ns = MILLISECOND,
	.set_up = set_up_observers,
};
