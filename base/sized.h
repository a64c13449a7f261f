/* Structs that start with their size, so that callers and libraries of different ages agree. */
#ifndef GRUNNING_BASE_SIZED_H
#define GRUNNING_BASE_SIZED_H

#include <errno.h>
#include <stddef.h>
#include <string.h>

/*
 * Reads a caller's options, which may be NULL. Fields that the caller does not know are zero. One
 * that we do not know must be zero too: -E2BIG.
 */
static inline int sized_read(void *ours, size_t our_size, const void *theirs)
{
	size_t their_size = theirs ? *(const size_t *)theirs : 0;

	if (their_size == our_size) {
		memcpy(ours, theirs, our_size);
		return 0;
	}
	memset(ours, 0, our_size);
	if (!theirs)
		return 0;
	if (their_size < sizeof(size_t) || their_size > 4096)
		return -EINVAL;
	for (size_t i = our_size; i < their_size; i++)
		if (((const char *)theirs)[i])
			return -E2BIG;
	memcpy(ours, theirs, their_size < our_size ? their_size : our_size);
	return 0;
}

/* Fills a caller's result as far as it reaches. Its `size` becomes the size that was filled. */
static inline int sized_write(void *theirs, const void *ours, size_t our_size)
{
	if (!theirs || *(size_t *)theirs < sizeof(size_t))
		return -EINVAL;

	size_t size = *(size_t *)theirs < our_size ? *(size_t *)theirs : our_size;

	memcpy(theirs, ours, size);
	*(size_t *)theirs = size;
	return 0;
}

#endif
