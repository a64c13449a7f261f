/* Stopping and dumping the world, from green and plain threads, while threads come and go. */
#include "stress/scenario.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void stop_and_inspect(struct actor *self)
{
	must(self, grt_stop_world());
	for (unsigned i = 0; i < board->cast_size; i++)
		if (board->cast[i].flags & WATCHED)
			inspect_stopped(self, &board->cast[i]);
	must(self, grt_start_world());
	tally(self, WORLD_STOPS, 1);
	step(self, "stopped the world");
}

static void dump(struct actor *self)
{
	int fd = memfd_create("dump", MFD_CLOEXEC);

	expect(self, fd >= 0, "memfd_create() failed");
	must(self, grt_dump(fd));

	off_t size = lseek(fd, 0, SEEK_CUR);
	char *text = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);

	expect(self, text != MAP_FAILED && memmem(text, size, "director", strlen("director")),
	       "a dump left out the director");
	munmap(text, size);
	close(fd);
	tally(self, DUMPS, 1);
	step(self, "dumped all threads");
}

static void play_stopper(struct actor *self)
{
	while (playing()) {
		if (pick(self, 8))
			stop_and_inspect(self);
		else
			dump(self);
		nap(self, 500 * MICROSECOND);
	}
}

static void yield_once(UNUSED void *arg)
{
	grt_yield();
}

static void play_parent(struct actor *self)
{
	while (playing()) {
		grt_thread *child;

		must(self, grt_spawn(&child, yield_once, NULL, NULL));
		must(self, grt_join(child));
		tally(self, SPAWNS, 1);
		step(self, "joined");
	}
}

static void cast_world(UNUSED struct actor *director)
{
	cast(2 * board->workers, "wanderer", play_wanderer, WATCHED);
	cast(1, "libc hog", play_libc_hog, WATCHED);
	cast(1, "parent", play_parent, WATCHED);
	cast(1, "collector", play_collector, 0);
	cast(1, "stopper", play_stopper, 0);
	cast(1, "plain stopper", play_stopper, PLAIN);
}

const struct scenario world_scenario = {
	.name = "world",
	.about = "stop-the-world and dumps, racing with each other, with scans and with spawns",
	.paths = BIT(WORLD_STOPS) | BIT(DUMPS) | BIT(STOPS),
	.quantum_ns = MILLISECOND,
	.cast = cast_world,
};
