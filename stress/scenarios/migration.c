/* Threads that keep changing kernel threads, whose CPU clocks have nothing in common. */
#include "stress/scenario.h"

/* Workers keep running dry, so they keep stealing. */
static void play_nomad(struct actor *self)
{
	while (playing()) {
		bool yields = pick(self, 4);

		work(self, 1 << pick(self, 10));
		errno = (int)self->index;
		if (yields)
			grt_yield();
		else
			must(self, grt_sleep(pick(self, 20 * MICROSECOND) + 1));
		expect(self, errno == (int)self->index, "it lost its errno in a switch");
		tally(self, yields ? YIELDS : SLEEPS, 1);
		step(self, yields ? "yielded" : "slept");
		expect(self, grt_self() == self->thread, "it takes itself for another thread");
	}
}

static void cast_migration(UNUSED struct actor *director)
{
	cast(2 * board->workers, "nomad", play_nomad, WATCHED);
	cast(1, "observer", play_observer, 0);
}

const struct scenario migration_scenario = {
	.name = "migration",
	.about = "threads that are stolen from worker to worker",
	.paths = BIT(MIGRATIONS) | BIT(STEALS),
	.min_workers = 3,
	.quantum_ns = 200 * MICROSECOND,
	.cast = cast_migration,
};
