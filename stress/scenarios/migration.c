/* Threads that keep changing kernel threads, whose CPU clocks have nothing in common. */
#include "stress/harness/scenario.h"

/* Workers keep running dry, so they keep stealing. */
static void run_nomad(struct actor *self)
{
	while (keep_running()) {
		bool yields = pick(self, 4);

		work(self, 1 << pick(self, 10));
		errno = (int)self->index;
		if (yields)
			grt_yield();
		else
			must(self, grt_sleep(pick(self, 20 * MICROSECOND) + 1));
		expect(self, errno == (int)self->index, "it lost its errno in a switch");
		count_event(self, yields ? YIELDS : SLEEPS, 1);
		step(self, yields ? "yielded" : "slept");
		expect(self, grt_self() == self->thread, "it takes itself for another thread");
	}
}

static void set_up_migration(UNUSED struct actor *coordinator)
{
	add_actors(2 * shm->workers, "nomad", run_nomad, WATCHED);
	add_actors(1, "observer", run_observer, 0);
}

const struct scenario migration_scenario = {
	.name = "migration",
	.about = "threads that are stolen from worker to worker",
	.paths = BIT(MIGRATIONS) | BIT(STEALS),
	.min_workers = 3,
	.quantum_ns = 200 * MICROSECOND,
	.set_up = set_up_migration,
};
