/* Preemption with too few kernel threads to park every hog, watched by an observer. */
#include "stress/scenario.h"

static void cast_cap(UNUSED struct actor *director)
{
	cast(board->workers + 3, "hog", play_hog, WATCHED);
	cast(2, "libc hog", play_libc_hog, WATCHED);
	cast(2, "wanderer", play_wanderer, WATCHED);
	cast(1, "sleeper", play_sleeper, WATCHED);
	cast(1, "plain observer", play_observer, PLAIN);
}

const struct scenario cap_scenario = {
	.name = "cap",
	.about = "more hogs than there may be kernel threads",
	.paths = BIT(CAP_HITS),
	.spare_kernel_threads = 3,
	.quantum_ns = MILLISECOND,
	.cast = cast_cap,
};
