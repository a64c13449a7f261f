/*
 * Plays a scene twice: while memory is short, and then with plenty, when every call has to work. It
 * then prints what the process still holds, which a leak would make differ from run to run.
 */
#include "tests/memory/caller.h"

#include "tests/memory/shortage.h"

#include <dirent.h>
#include <grunning/grunning.h>
#include <stdio.h>
#include <sys/stat.h>

static const struct {
	const char *name;
	void (*play)(void);
} scenes[] = {
	{ "accounts", scene_accounts },
	{ "tasks", scene_tasks },
	{ "load", scene_load },
	{ "metrics", scene_metrics },
	{ "queue", scene_queue },
	{ "threads", scene_threads },
	{ "io", scene_io },
	{ "trace", scene_trace },
	{ "profiler", scene_profiler },
	{ "continuous", scene_continuous },
};

bool is_short = true;

/* glibc's, for leak checkers: it frees the caches of stdio, the loader and pthreads. */
void libc_free_caches(void) __asm__("__libc_freeres");

bool note_result(long result, const char *call)
{
	if (result >= 0)
		return true;
	fprintf(stderr, "%s: %s\n", call, strerror((int)-result));
	invariant(is_short && (result == -ENOMEM || result == -EAGAIN));
	return false;
}

static int count_descriptors(void)
{
	DIR *folder = opendir("/proc/self/fd");
	int count = 0;

	invariant(folder);
	while (readdir(folder))
		count++;
	closedir(folder);
	return count;
}

/* A thread that was joined or detached may take a moment to go. One that stays is a hang. */
static void await_other_threads(void)
{
	struct stat status;

	while (!stat("/proc/self/task", &status) && status.st_nlink > 3)
		usleep(100);
}

/* Released accounts are freed in batches, so bring one to its end. */
static void flush_accounts(void)
{
	grunning_account *account;
	long before;

	do {
		before = shortage_live_blocks();
		invariant(!grunning_account_create(&account, NULL, "last"));
		grunning_account_release(account);
	} while (shortage_live_blocks() > before);
}

int main(int argc, char **argv)
{
	size_t scene = 0;

	invariant(argc == 2 && shortage_end);
	while (strcmp(scenes[scene].name, argv[1]) != 0)
		invariant(++scene < ARRAY_SIZE(scenes));
	scenes[scene].play();
	shortage_end();
	is_short = false;
	scenes[scene].play();
	await_other_threads();
	scene_queue(); /* Pools keep their slabs, and whether a scene needs the policy's is chance.
			*/
	flush_accounts();

	int descriptors = count_descriptors();
	char line[100];

	libc_free_caches();

	int length = snprintf(line, sizeof(line), "%ld blocks, %ld pages, %d descriptors\n",
			      shortage_live_blocks(), shortage_mapped_pages(), descriptors);

	_exit(write(STDOUT_FILENO, line, length) != length);
}
