/* The connections that the listener has accepted. base/attach.h has the protocol. */
#ifndef GRUNNING_SESSION_H
#define GRUNNING_SESSION_H

#include <fcntl.h>
#include <grunning/debug.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <unistd.h>

/* A program may close descriptors that it did not open, and then get our number for its own. */
struct held_fd {
	int fd; /* 0 for none */
	dev_t device;
	ino_t inode;
};

/* Takes `fd`, which may be -1. Moves it off a standard stream, which the program may yet print to.
 */
static inline bool fd_hold(struct held_fd *held, int fd)
{
	struct stat status;

	if (fd >= 0 && fd <= STDERR_FILENO) {
		int low = fd;

		fd = fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
		close(low);
	}
	if (fd < 0 || fstat(fd, &status))
		return false;
	*held = (struct held_fd){ fd, status.st_dev, status.st_ino };
	return true;
}

/* The descriptor, or -1 if it is no longer ours. */
static inline int fd_get(const struct held_fd *held)
{
	struct stat now;

	if (!held->fd || fstat(held->fd, &now))
		return -1;
	return now.st_dev == held->device && now.st_ino == held->inode ? held->fd : -1;
}

static inline void fd_release(struct held_fd *held)
{
	int fd = fd_get(held);

	held->fd = 0;
	if (fd >= 0)
		close(fd);
}

/* Takes the connection, and refuses it or serves it on a thread of its own. Never waits. */
void gr_session_admit(int connection, const struct grunning_debug *debug);

void gr_sessions_after_fork(void);

#endif
