/* A wall clock that jumps both ways, under running, waiting, scanned and observed threads. */
#include "stress/scenario.h"

#include <unistd.h>

/* Timers use the same clock, so it never falls far behind the latest time that it has shown. */
static void play_jumper(struct actor *self)
{
	int64_t base = 0;

	while (playing()) {
		if (!pick(self, 256))
			base += 60 * SECOND; /* as after a suspended machine */
		set_clock_error(base + pick(self, 1 << pick(self, 24)));
		usleep(pick(self, 500));
	}
}

static void cast_clock(UNUSED struct actor *director)
{
	cast(2 * board->workers, "wanderer", play_wanderer, WATCHED);
	cast(1, "hog", play_hog, WATCHED);
	cast(1, "observer", play_observer, 0);
	cast(1, "collector", play_collector, 0);
	cast(1, "jumper", play_jumper, PLAIN);
}

const struct scenario clock_scenario = {
	.name = "clock",
	.about = "a clock that jumps forwards and backwards",
	.paths = BIT(CLOCK_STEPS) | BIT(IN_FLIGHT),
	.min_workers = 2,
	.quantum_ns = MILLISECOND,
	.clock_jumps = true,
	.cast = cast_clock,
};
