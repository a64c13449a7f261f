/* Several collectors at once, whose victims switch, sleep, block, hold locks and are preempted. */
#include "stress/scenario.h"

static void cast_scans(UNUSED struct actor *director)
{
	cast(2 * board->workers, "wanderer", play_wanderer, WATCHED);
	cast(2, "yielder", play_yielder, WATCHED);
	cast(1, "sleeper", play_sleeper, WATCHED);
	cast(2, "libc hog", play_libc_hog, WATCHED);
	cast(1, "collector", play_collector, 0);
	cast(1, "plain collector", play_collector, PLAIN);
}

const struct scenario scans_scenario = {
	.name = "scans",
	.about = "collectors that race with each other and with every kind of switch",
	.paths = BIT(SCANS) | BIT(STOPS) | BIT(YIELDS) | BIT(SYSCALLS),
	.quantum_ns = MILLISECOND,
	.cast = cast_scans,
};
