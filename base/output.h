/* Writing a file so that readers see all of it or none. */
#ifndef GRUNNING_BASE_OUTPUT_H
#define GRUNNING_BASE_OUTPUT_H

#include "base/problem.h"

#include <limits.h>

/* Matches the names of files that are being written. */
#define OUTPUT_DRAFTS ".grunning-*.tmp"

/*
 * Writes beside `path` and renames, so a failure leaves the old file whole. A link is followed,
 * and a pipe or a device is written in place.
 */
int output_write(const char *path, const void *bytes, size_t size, struct problem *why);

/* Whether output_write() is likely to work: ask before a long job. Leaves nothing behind. */
int output_check(const char *path, struct problem *why);

/* For a path that is used later, when the program may be in another folder. 0 or -errno. */
int output_absolute(char absolute[PATH_MAX], const char *path);

#endif
