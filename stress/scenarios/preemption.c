/*
 * A preemption storm. The kernel checks CPU timers once a tick, so a CPU preempts at most one
 * thread a tick. The quantum is short enough for each tick to find one that is due.
 */
#include "stress/harness/scenario.h"

static void set_up_preemption(UNUSED struct actor *coordinator)
{
	add_actors(3 * shm->workers, "hog", run_hog, 0);
	add_actors(2, "libc hog", run_libc_hog, 0);
}

const struct scenario preemption_scenario = {
	.name = "preemption",
	.about = "a storm of forced preemptions, of threads that read their clocks or are in libc",
	.paths = BIT(READS) | BIT(FORCED_PREEMPTIONS) | BIT(RETAKES),
	.quantum_ns = 200 * MICROSECOND,
	.set_up = set_up_preemption,
};
