/*
 * A preemption storm. The kernel looks at CPU timers once a tick, so a CPU parks at most one thread
 * a tick; the quantum is short enough for each tick to find one that is due.
 */
#include "stress/scenario.h"

static void cast_preemption(UNUSED struct actor *director)
{
	cast(3 * board->workers, "hog", play_hog, 0);
	cast(2, "libc hog", play_libc_hog, 0);
}

const struct scenario preemption_scenario = {
	.name = "preemption",
	.about = "a storm of forced preemptions, of threads that read their clocks or are in libc",
	.paths = BIT(READS) | BIT(PARKS) | BIT(RETAKES),
	.quantum_ns = 200 * MICROSECOND,
	.cast = cast_preemption,
};
