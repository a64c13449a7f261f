/* The stat and syscall files of proc(5). */
#include "runtime/preempt/procfs.h"

#include "base/file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FIELD_STATE 3
#define FIELD_THREADS 20

/* Field 2 is a name in parentheses that may hold anything, so counting starts behind it. */
static const char *stat_field(const char *path, int field, char *text, size_t size)
{
	const char *at = read_small_file(path, text, size) ? strrchr(text, ')') : NULL;

	for (int i = 2; at && i < field; i++)
		if ((at = strchr(at, ' ')))
			at++;
	return at;
}

bool rt_kernel_thread_sleeps(pid_t tid)
{
	char path[64], text[128];

	snprintf(path, sizeof(path), "/proc/self/task/%d/stat", (int)tid);

	const char *state = stat_field(path, FIELD_STATE, text, sizeof(text));

	return !state || *state != 'R';
}

bool rt_kernel_thread_call(pid_t tid, struct blocked_call *call)
{
	char path[64], text[256], *rest;

	snprintf(path, sizeof(path), "/proc/self/task/%d/syscall", (int)tid);
	if (!read_small_file(path, text, sizeof(text)))
		return false;
	call->number = strtol(text, &rest, 10);
	if (rest == text || call->number < 0)
		return false;
	for (int i = 0; i < 4; i++)
		call->args[i] = strtoul(rest, &rest, 16);
	return true;
}

long rt_kernel_thread_count(void)
{
	char text[512];
	const char *count = stat_field("/proc/self/stat", FIELD_THREADS, text, sizeof(text));

	return count ? strtol(count, NULL, 10) : 0;
}
