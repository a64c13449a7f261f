/* Stopping and dumping the world, from green and plain threads, while threads come and go. */
#include "stress/harness/scenario.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void stop_and_inspect(struct actor *self)
{
	must(self, grt_stop_world());
	for (unsigned i = 0; i < shm->actor_count; i++)
		if (shm->actors[i].flags & WATCHED)
			inspect_stopped(self, &shm->actors[i]);
	must(self, grt_start_world());
	count_event(self, WORLD_STOPS, 1);
	step(self, "stopped the world");
}

static void dump(struct actor *self)
{
	int fd = memfd_create("dump", MFD_CLOEXEC);

	expect(self, fd >= 0, "memfd_create() failed");
	must(self, grt_dump(fd));

	off_t size = lseek(fd, 0, SEEK_CUR);
	char *text = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);

	expect(self, text != MAP_FAILED && memmem(text, size, "coordinator", strlen("coordinator")),
	       "a dump left out the coordinator");
	munmap(text, size);
	close(fd);
	count_event(self, DUMPS, 1);
	step(self, "dumped all threads");
}

static void run_stopper(struct actor *self)
{
	while (keep_running()) {
		if (pick(self, 8))
			stop_and_inspect(self);
		else
			dump(self);
		sleep_up_to(self, 500 * MICROSECOND);
	}
}

static void yield_once(UNUSED void *arg)
{
	grt_yield();
}

static void run_parent(struct actor *self)
{
	while (keep_running()) {
		grt_thread *child;

		must(self, grt_spawn(&child, yield_once, NULL, NULL));
		must(self, grt_join(child));
		count_event(self, SPAWNS, 1);
		step(self, "joined");
	}
}

static void set_up_world(UNUSED struct actor *coordinator)
{
	add_actors(2 * shm->workers, "mixed", run_mixed, WATCHED);
	add_actors(1, "libc hog", run_libc_hog, WATCHED);
	add_actors(1, "parent", run_parent, WATCHED);
	add_actors(1, "collector", run_collector, 0);
	add_actors(1, "stopper", run_stopper, 0);
	add_actors(1, "plain stopper", run_stopper, PLAIN);
}

const struct scenario world_scenario = {
	.name = "world",
	.about = "stop-the-world and dumps, racing with each other, with scans and with spawns",
	.paths = BIT(WORLD_STOPS) | BIT(DUMPS) | BIT(STOPS),
	.quantum_ns = MILLISECOND,
	.set_up = set_up_world,
};
