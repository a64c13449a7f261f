/* Preemption with too few kernel threads to preempt every hog, watched by an observer. */
#include "stress/harness/scenario.h"

static void set_up_cap(UNUSED struct actor *coordinator)
{
	add_actors(shm->workers + 3, "hog", run_hog, WATCHED);
	add_actors(2, "libc hog", run_libc_hog, WATCHED);
	add_actors(2, "mixed", run_mixed, WATCHED);
	add_actors(1, "sleeper", run_sleeper, WATCHED);
	add_actors(1, "plain observer", run_observer, PLAIN);
}

const struct scenario cap_scenario = {
	.name = "cap",
	.about = "more hogs than there may be kernel threads",
	.paths = BIT(CAP_HITS),
	.spare_kernel_threads = 3,
	.quantum_ns = MILLISECOND,
	.set_up = set_up_cap,
};
