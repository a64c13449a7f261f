/* Programs that allocate from green threads, and from an arena. */
#include "tests/probes/profiler/sample/subjects/subject.h"

#include <grunning/alloc.h>
#include <grunning/probes.h>
#include <grunning/rt.h>
#include <unistd.h>

#define HOGS 4
#define HOG_BLOCKS 1500000

static void *volatile sink;

static void become(const char *tenant, const char *name)
{
	grunning_account *account;

	MUST(grunning_account_create(&account, NULL, tenant) == 0 && grt_set_name(name) == 0);
	grunning_account_enter(account);
}

/* The hooks never read an owner, so this arena needs no memory. */
static NOINLINE void cut_from(void *arena, size_t size)
{
	for (int i = 0; i < 5; i++) {
		grt_sleep(MILLISECOND);
		grunning_allocated(arena, size);
	}
}

static void keep(UNUSED void *arg)
{
	static char arena;

	become("shop", "keeper");
	cut_from(&arena, 1000);
}

/* The arena's own block is from malloc(), and outlives what is cut from it. */
static void reset(UNUSED void *arg)
{
	become("reports", "resetter");
	sink = malloc(64);
	cut_from(sink, 3000);
	grunning_freed(sink);
	grunning_freed(NULL);
}

static void arenas(void)
{
	grt_thread *keeper, *resetter;

	MUST(grt_spawn(&keeper, keep, NULL, NULL) == 0);
	MUST(grt_spawn(&resetter, reset, NULL, NULL) == 0);
	grt_join(keeper);
	grt_join(resetter);
}

static unsigned hogs_done;

/* It never yields, so only force can stop it: as like as not, in the middle of a sample. */
static void hog(void *name)
{
	become(name, name);
	for (int i = 0; i < HOG_BLOCKS; i++) {
		void *volatile block = malloc(100);

		free(block);
	}
	__atomic_add_fetch(&hogs_done, 1, __ATOMIC_RELAXED);
}

static void hogs(void)
{
	static char names[HOGS][2] = { "a", "b", "c", "d" };
	grt_thread *threads[HOGS];

	for (int i = 0; i < HOGS; i++)
		MUST(grt_spawn(&threads[i], hog, names[i], NULL) == 0);
	for (int i = 0; __atomic_load_n(&hogs_done, __ATOMIC_RELAXED) < HOGS; i++) {
		grt_sleep(MILLISECOND);
		if (grt_suspend(threads[i % HOGS]) != 0)
			continue;
		grunning_allocated(names, 1 << 30); /* Hangs if the hog holds the sampler's lock. */
		grt_resume(threads[i % HOGS]);
	}
	for (int i = 0; i < HOGS; i++)
		grt_join(threads[i]);
}

/* Profiles itself once for each argument, which is both the type and the file. */
static void self(void)
{
	for (char **type = arguments; *type; type++) {
		struct grunning_profiler_opts opts = { .size = sizeof(opts),
						       .types = *type,
						       .overhead = 50 };
		grunning_profiler *profiler;

		sink = malloc(12345);
		if (grunning_profiler_start(&profiler, *type, &opts) != 0) {
			puts(grunning_profiler_message());
			exit(3);
		}
		arenas();
		MUST(grunning_profiler_stop(profiler, NULL) == 0);
	}
}

/* By exit(), so that the last window is sent. */
static void exits(void)
{
	grunning_allocated(&hogs_done, 200 << 20);
	exit(0);
}

static void play(void *scene)
{
	((const struct scene *)scene)->play();
}

int main(int argc, char **argv)
{
	static const struct scene scenes[] = {
		{ "arenas", arenas }, { "exits", exits }, { "hogs", hogs },
		{ "self", self },     { NULL, NULL },
	};

	MUST(grt_run(play, (void *)choose(scenes, argc, argv), NULL) == 0);
	fflush(stdout);
	_exit(0); /* The leaks are the point, so no sanitizer is to look for them. */
}
