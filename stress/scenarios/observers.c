/* Observers that read other threads' clocks in mid-slice, and as slices open and close. */
#include "stress/scenario.h"

static void cast_observers(UNUSED struct actor *director)
{
	cast(board->workers, "wanderer", play_wanderer, WATCHED);
	cast(2, "yielder", play_yielder, WATCHED);
	cast(1, "observer", play_observer, 0);
	cast(1, "plain observer", play_observer, PLAIN);
}

const struct scenario observers_scenario = {
	.name = "observers",
	.about = "clocks, ledgers and accounts read from outside while their threads run",
	.paths = BIT(IN_FLIGHT),
	.quantum_ns = MILLISECOND,
	.cast = cast_observers,
};
