/* Nothing but switches, with both clocks read after each. */
#include "stress/harness/scenario.h"

static void set_up_switches(UNUSED struct actor *coordinator)
{
	add_actors(4 * shm->workers, "yielder", run_yielder, 0);
}

const struct scenario switches_scenario = {
	.name = "switches",
	.about = "threads that yield as fast as they can",
	.paths = BIT(SWITCHES) | BIT(YIELDS),
	.set_up = set_up_switches,
};
