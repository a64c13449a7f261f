/* Nothing but switches, with both clocks read after each. */
#include "stress/scenario.h"

static void cast_switches(UNUSED struct actor *director)
{
	cast(4 * board->workers, "yielder", play_yielder, 0);
}

const struct scenario switches_scenario = {
	.name = "switches",
	.about = "threads that yield as fast as they can",
	.paths = BIT(SWITCHES) | BIT(YIELDS),
	.cast = cast_switches,
};
