/* Getting a profile's bytes, from a file or out of gzip, within the limit on their size. */
#include "probes/profiler/format/pprof.h"

#include "base/text.h"
#include "probes/profiler/format/gzip.h"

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

int pprof_read(struct profile **out, const char *path, struct problem *why)
{
	struct buffer file = { 0 };
	int error = buffer_read_file(&file, strcmp(path, "-") ? path : NULL, PPROF_SIZE_MAX);

	if (error == -EFBIG)
		too_large(why);
	else if (error)
		problem_set(why, "%s", error == -ENOMEM ? "out of memory" : strerror(-error));
	else
		error = pprof_decode(out, buffer_string(&file), file.size, why);
	buffer_free(&file);
	return error;
}
