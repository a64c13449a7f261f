/* Profiles as gzipped pprof. */
#ifndef GRUNNING_FORMAT_PPROF_H
#define GRUNNING_FORMAT_PPROF_H

#include "base/problem.h"
#include "probes/profiler/format/profile.h"

#define PPROF_SIZE_MAX ((size_t)256 << 20) /* before and after decompression */

/* Appends the gzipped profile to `out`. Returns the profile's own error, or -ENOMEM. */
int pprof_encode(const struct profile *profile, struct buffer *out);

/* The same, to a file that appears whole or not at all. */
int pprof_write(const struct profile *profile, const char *path, struct problem *why);

/*
 * Takes any bytes, gzipped or not. Pair with profile_destroy(). -EBADMSG (not a profile, or
 * damaged), -EFBIG (past a limit), -ENOTSUP (from a later, incompatible release), -ENOMEM.
 */
int pprof_decode(struct profile **out, const void *bytes, size_t size, struct problem *why);

/* pprof_decode() for bytes that are not gzipped. */
int decode_plain(struct profile **out, const void *bytes, size_t size, struct problem *why);

/* pprof_decode() from a file, or from standard input if `path` is "-". `why` does not name the
 * file. */
int pprof_read(struct profile **out, const char *path, struct problem *why);

#endif
