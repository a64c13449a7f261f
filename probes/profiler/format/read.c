/* Getting a profile's bytes, from a file or out of gzip, within the limit on their size. */
#include "probes/profiler/format/pprof.h"

#include "probes/profiler/format/decode.h"
#include "probes/profiler/format/gzip.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static int too_large(struct problem *why)
{
	return fail(why, -EFBIG, "too large: more than %zu MiB", PPROF_SIZE_MAX >> 20);
}

int pprof_decode(struct profile **out, const void *bytes, size_t size, struct problem *why)
{
	struct buffer plain = { 0 };

	if (size > PPROF_SIZE_MAX)
		return too_large(why);
	if (!gzip_detect(bytes, size))
		return decode_plain(out, bytes, size, why);

	int error = gzip_unpack(&plain, bytes, size, PPROF_SIZE_MAX, why);

	if (!error)
		error = decode_plain(out, buffer_string(&plain), plain.size, why);
	buffer_free(&plain);
	return error;
}

static int read_all(int fd, struct buffer *file, struct problem *why)
{
	const size_t step = 256 << 10;
	struct stat status;

	if (!fstat(fd, &status) && status.st_size > (off_t)PPROF_SIZE_MAX)
		return too_large(why);
	while (file->size <= PPROF_SIZE_MAX) {
		if (!buffer_reserve(file, step))
			return fail(why, -ENOMEM, "out of memory");

		ssize_t got = read(fd, file->bytes + file->size, step);

		if (got == 0)
			return 0;
		if (got > 0)
			file->size += got;
		else if (errno != EINTR)
			return fail(why, -errno, "%m");
	}
	return too_large(why);
}

int pprof_read(struct profile **out, const char *path, struct problem *why)
{
	bool piped = !strcmp(path, "-");
	int fd = piped ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
	struct buffer file = { 0 };

	if (fd < 0)
		return fail(why, -errno, "%m");

	int error = read_all(fd, &file, why);

	if (!piped)
		close(fd);
	if (!error)
		error = pprof_decode(out, buffer_string(&file), file.size, why);
	buffer_free(&file);
	return error;
}
