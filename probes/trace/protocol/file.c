/* Opening, appending to and leaving a trace file. */
#include "probes/trace/protocol/file.h"

#include "base/time.h"
#include "probes/trace/protocol/line.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#define TIMEOUT_MS 2000

/* The bytes that are locked. */
enum {
	MEMBERS,
	WRITER
};

static bool is_regular(const struct trace_file *file)
{
	return S_ISREG(file->identity.st_mode);
}

/* Where the file system has no locks, each process takes itself to be alone. */
static bool try_lock(const struct trace_file *file, int byte, int type)
{
	struct flock range = { .l_type = (short)type, .l_start = byte, .l_len = 1 };

	return !is_regular(file) || !fcntl(file->fd, F_OFD_SETLK, &range) ||
	       (errno != EAGAIN && errno != EACCES);
}

/* Bounded, since the holder may have been stopped. */
static bool await_turn(const struct trace_file *file)
{
	for (int waited = 0; waited < TIMEOUT_MS; waited++) {
		if (try_lock(file, WRITER, F_WRLCK))
			return true;
		poll(NULL, 0, 1);
	}
	return false;
}

/* A program may close descriptors that it did not open, and then get our number for its own. */
static bool is_still_ours(const struct trace_file *file)
{
	struct stat now;

	return !fstat(file->fd, &now) && now.st_dev == file->identity.st_dev &&
	       now.st_ino == file->identity.st_ino;
}

/* Takes away the part of a line that a writer left when it was killed or the disk filled up. */
static void trim(const struct trace_file *file)
{
	char tail[WRITTEN_LINE_MAX];
	off_t end = lseek(file->fd, 0, SEEK_END), from = max64(0, end - (off_t)sizeof(tail));
	ssize_t size = pread(file->fd, tail, end - from, from);
	const char *last = size > 0 ? memrchr(tail, '\n', size) : NULL;

	if (last && last + 1 < tail + size && ftruncate(file->fd, from + (last + 1 - tail)))
		return; /* Readers pass over a cut last line. */
}

static int write_parts(struct trace_file *file, const char *head, size_t head_size,
		       const char *body, size_t size)
{
	while (file->progress < head_size + size) {
		size_t of_head = min64(file->progress, head_size);
		size_t of_body = file->progress - of_head;
		struct iovec parts[] = { { (char *)head + of_head, head_size - of_head },
					 { (char *)body + of_body, size - of_body } };
		ssize_t written = writev(file->fd, parts, ARRAY_SIZE(parts));

		if (written < 0 && errno != EINTR)
			return -errno;
		file->progress += max64(written, 0);
	}
	file->progress = 0;
	return 0;
}

/* The caller has its turn. */
static int append(struct trace_file *file, const char *context, size_t context_size,
		  const char *lines, size_t size)
{
	bool follows_ours = file->our_end == (is_regular(file) ? lseek(file->fd, 0, SEEK_END) : 0);

	if (!follows_ours && is_regular(file))
		trim(file);

	int error = write_parts(file, context, follows_ours ? 0 : context_size, lines, size);

	if (!error)
		file->our_end = is_regular(file) ? lseek(file->fd, 0, SEEK_END) : 0;
	else if (is_regular(file))
		trim(file);
	file->is_behind = error != 0;
	return error;
}

int trace_file_append(struct trace_file *file, const char *context, size_t context_size,
		      const char *lines, size_t size)
{
	if (!is_still_ours(file))
		return -EBADF;
	if (!try_lock(file, WRITER, F_WRLCK))
		return -EAGAIN;

	int error = append(file, context, context_size, lines, size);

	try_lock(file, WRITER, F_UNLCK);
	return error;
}

static int join(struct trace_file *file, const char *path, struct problem *why)
{
	char text[WRITTEN_LINE_MAX] = "";

	if (try_lock(file, MEMBERS, F_WRLCK)) {
		file->epoch = read_clock(CLOCK_REALTIME);
		if ((is_regular(file) && ftruncate(file->fd, 0)) ||
		    write_parts(file, "", 0, text, put_header(text, file->epoch) - text))
			return fail(why, -errno, "cannot write %s: %m", path);
	} else if (pread(file->fd, text, sizeof(text) - 1, 0) < 0 ||
		   (file->epoch = header_epoch(text)) < 0) {
		return fail(why, -EBUSY, "%s is in use, and is not a trace", path);
	}
	try_lock(file, MEMBERS, F_RDLCK);
	return 0;
}

static int open_path(const char *path)
{
	struct stat status;
	/* A pipe that we could also read would never tell us that its reader has gone. */
	int access = !stat(path, &status) && !S_ISREG(status.st_mode) ? O_WRONLY : O_RDWR;
	int fd = open(path, access | O_CREAT | O_APPEND | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0666);

	if (fd < 0 || fd > STDERR_FILENO)
		return fd;

	/* The program has closed a standard stream, and may still print to it. */
	int higher = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

	close(fd);
	return higher;
}

int trace_file_open(struct trace_file *file, const char *path, struct problem *why)
{
	int error;

	*file = (struct trace_file){ .fd = open_path(path), .our_end = -1 };
	if (file->fd < 0)
		return fail(why, -errno, "cannot write %s: %s", path,
			    errno == ENXIO ? "nothing reads from it" : strerror(errno));
	if (fstat(file->fd, &file->identity))
		error = fail(why, -errno, "cannot write %s: %m", path);
	else if (!await_turn(file))
		error = fail(why, -EBUSY, "%s is locked by another process", path);
	else
		error = join(file, path, why);
	try_lock(file, WRITER, F_UNLCK);
	if (error) {
		close(file->fd);
		file->fd = -1;
	}
	return error;
}

/* Others' lines may be later than ours, and their clocks run at slightly different rates. */
static void put_end(struct trace_file *file, int64_t time)
{
	char line[64];
	char *end = put_record(line, max64(time, read_clock(CLOCK_REALTIME) - file->epoch), "END",
			       "", "");

	for (int waited = 0; append(file, "", 0, line, end - line) == -EAGAIN; waited++)
		if (waited == TIMEOUT_MS || poll(NULL, 0, 1))
			return;
}

void trace_file_close(struct trace_file *file, int64_t time)
{
	if (is_still_ours(file) && await_turn(file)) {
		if (!file->is_behind && try_lock(file, MEMBERS, F_WRLCK))
			put_end(file, time);
		/* Not left to close(): a child between fork and exec shares the locks. */
		try_lock(file, MEMBERS, F_UNLCK);
		try_lock(file, WRITER, F_UNLCK);
	}
	trace_file_forget(file);
}

void trace_file_forget(struct trace_file *file)
{
	if (is_still_ours(file))
		close(file->fd);
	file->fd = -1;
}
