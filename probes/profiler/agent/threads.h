/* Listing a process's kernel threads, without allocating. */
#ifndef GRUNNING_AGENT_THREADS_H
#define GRUNNING_AGENT_THREADS_H

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* `folder` is /proc/PID/task. Stops at the first error of `visit`, and returns it. -ESRCH. */
static inline int threads_visit(const char *folder, int (*visit)(int tid, void *arg), void *arg)
{
	int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct dirent64 entries[8];
	int error = 0;

	if (fd < 0)
		return errno == ENOENT ? -ESRCH : -errno;
	for (ssize_t size; !error && (size = getdents64(fd, entries, sizeof(entries))) > 0;) {
		for (ssize_t at = 0; !error && at < size;) {
			const struct dirent64 *entry = (const void *)((char *)entries + at);
			int tid = (int)strtol(entry->d_name, NULL, 10);

			error = tid > 0 ? visit(tid, arg) : 0;
			at += entry->d_reclen;
		}
	}
	close(fd);
	return error;
}

#endif
