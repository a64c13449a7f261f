/* Atomic replacement of a file. */
#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct output {
	int fd;
	char path[PATH_MAX];
	char draft[PATH_MAX + 64];
};

static bool is_stream(const char *path)
{
	struct stat status;

	return !stat(path, &status) && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

/* Not mkstemp(): that ignores the umask, and a library cannot read the umask safely. */
static int open_draft(struct output *output, const char *path)
{
	struct stat old;
	bool replaces = !stat(path, &old);

	if (!*path)
		return -ENOENT;
	if (replaces && S_ISDIR(old.st_mode))
		return -EISDIR;
	if (!realpath(path, output->path) &&
	    snprintf(output->path, PATH_MAX, "%s", path) >= PATH_MAX)
		return -ENAMETOOLONG;

	const char *slash = strrchr(output->path, '/');
	int folder = slash ? (int)(slash - output->path) + 1 : 0;

	for (unsigned attempt = 0;; attempt++) {
		snprintf(output->draft, sizeof(output->draft), "%.*s.grunning-%d-%u.tmp", folder,
			 output->path, gettid(), attempt);
		output->fd = open(output->draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
				  replaces ? old.st_mode & 0666 : 0666);
		if (output->fd >= 0)
			return 0;
		if (errno != EEXIST || attempt == 100)
			return -errno;
	}
}

static int write_and_close(int fd, const char *bytes, size_t size)
{
	int error = 0;

	while (size && !error) {
		ssize_t written = write(fd, bytes, size);

		if (written >= 0) {
			bytes += written;
			size -= written;
		} else if (errno != EINTR) {
			error = -errno;
		}
	}
	if (!error && fsync(fd) && errno != EINVAL && errno != EROFS) /* Streams cannot sync. */
		error = -errno;
	return close(fd) && !error ? -errno : error;
}

static int replace(const char *path, const void *bytes, size_t size)
{
	struct output output = { .fd = -1 };
	int error = open_draft(&output, path);

	if (error)
		return error;
	error = write_and_close(output.fd, bytes, size);
	if (!error && rename(output.draft, output.path))
		error = -errno;
	if (error)
		unlink(output.draft);
	return error;
}

static int explain(int error, const char *path, struct problem *why)
{
	return error ? fail(why, error, "cannot write %s: %s", path, strerror(-error)) : 0;
}

int output_write(const char *path, const void *bytes, size_t size, struct problem *why)
{
	if (!is_stream(path))
		return explain(replace(path, bytes, size), path, why);

	int fd = open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC);

	return explain(fd < 0 ? -errno : write_and_close(fd, bytes, size), path, why);
}

int output_check(const char *path, struct problem *why)
{
	struct output output = { .fd = -1 };

	if (is_stream(path))
		return explain(access(path, W_OK) ? -errno : 0, path, why);

	int error = open_draft(&output, path);

	if (!error) {
		close(output.fd);
		unlink(output.draft);
	}
	return explain(error, path, why);
}

int output_absolute(char absolute[PATH_MAX], const char *path)
{
	size_t used = 0;

	if (!*path)
		return -ENOENT;
	if (*path != '/') {
		if (!getcwd(absolute, PATH_MAX))
			return -errno;
		used = strlen(absolute);
		absolute[used++] = '/';
	}
	return memccpy(absolute + used, path, '\0', PATH_MAX - used) ? 0 : -ENAMETOOLONG;
}
