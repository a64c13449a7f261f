/*
 * A set of byte strings, numbered from 0 in order of arrival. Each has a value of `value_size`
 * bytes, zero at first. Keys and values never move and are aligned to 8; a NUL follows each key.
 * A struct that serves as a key must have no padding.
 */
#ifndef GRUNNING_BASE_INTERN_H
#define GRUNNING_BASE_INTERN_H

#include "base/compiler.h"

#include <stddef.h>
#include <stdint.h>

/* All zeros is an empty table. Set `value_size`, a multiple of 8, before the first key. */
struct intern {
	size_t value_size;
	uint32_t count;
	size_t bytes; /* of memory held */

	struct intern_entry *entries;
	uint32_t *slots; /* an index plus one, or 0 */
	uint32_t mask;
	uint64_t seed;
};

struct intern_entry {
	char *key;
	uint32_t size;
	uint32_t hash;
};

/* The key's number, old or new, or -ENOMEM. */
int intern_add(struct intern *table, const void *key, size_t size);

/* The key's number, or -ENOENT. */
int intern_find(const struct intern *table, const void *key, size_t size);

/* Leaves the table empty and ready for use. */
void intern_clear(struct intern *table);

static inline const void *intern_key(const struct intern *table, uint32_t index)
{
	return table->entries[index].key;
}

static inline void *intern_value(const struct intern *table, uint32_t index)
{
	assume(table->entries);
	return table->entries[index].key - table->value_size;
}

#endif
