/* More workers than CPUs, so that the OS stops owners and observers at any instruction. */
#include "stress/scenario.h"

static void cast_oversubscribed(UNUSED struct actor *director)
{
	cast(2 * board->workers, "wanderer", play_wanderer, WATCHED);
	cast(board->workers, "yielder", play_yielder, WATCHED);
	cast(2, "hog", play_hog, WATCHED);
	cast(2, "observer", play_observer, 0);
	cast(1, "collector", play_collector, 0);
}

const struct scenario oversubscribed_scenario = {
	.name = "oversubscribed",
	.about = "four workers for each CPU, with observers and a collector",
	.paths = BIT(IN_FLIGHT) | BIT(STOPS) | BIT(MIGRATIONS),
	.min_workers_per_cpu = 4,
	.quantum_ns = MILLISECOND,
	.cast = cast_oversubscribed,
};
