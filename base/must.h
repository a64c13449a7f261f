/* Allocating in the commands, which end when memory runs out. Never for the libraries. */
#ifndef GRUNNING_BASE_MUST_H
#define GRUNNING_BASE_MUST_H

#include "base/buffer.h"
#include "base/intern.h"

#include <errno.h>
#include <stdio.h>

static inline void must_not_fail(bool has_failed)
{
	if (has_failed) {
		fprintf(stderr, "%s: out of memory\n", program_invocation_short_name);
		_Exit(EXIT_FAILURE); /* Other threads may be running; exit() is not safe. */
	}
}

static inline void *must(void *allocated)
{
	must_not_fail(!allocated);
	return allocated;
}

/* Zeros, with one to spare. */
#define must_array(count, type) ((type *)must(calloc((size_t)(count) + 1, sizeof(type))))

static inline void must_add(struct buffer *buffer, const void *bytes, size_t size)
{
	buffer_add(buffer, bytes, size);
	must_not_fail(buffer->failed);
}

static inline uint32_t must_intern(struct intern *table, const void *key, size_t size)
{
	int index = intern_add(table, key, size);

	must_not_fail(index < 0);
	return index;
}

#endif
