/* Open addressing over an array of entries, each with its value and its key in one block. */
#include "base/intern.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#define KEYS_MAX (1U << 29)
#define MALLOC_OVERHEAD 16

static uint64_t mix(uint64_t a, uint64_t b)
{
	unsigned __int128 product = (unsigned __int128)a * b;

	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* Keys come from files, so the seed is one that a file's author cannot know. */
static uint64_t choose_seed(void)
{
	uint64_t random[2];

	memcpy(random, (const void *)getauxval(AT_RANDOM), sizeof(random));
	return mix(random[0], random[1]);
}

static uint32_t hash_bytes(uint64_t seed, const char *bytes, size_t size)
{
	uint64_t hash = seed + size, word;

	for (; size >= sizeof(word); size -= sizeof(word), bytes += sizeof(word)) {
		memcpy(&word, bytes, sizeof(word));
		hash = mix(hash ^ word, 0x9e3779b97f4a7c15);
	}
	word = 0;
	if (size)
		memcpy(&word, bytes, size);
	return (uint32_t)mix(mix(hash ^ word, 0x9e3779b97f4a7c15), 0xd6e8feb86659fd93);
}

/* The slot that holds the key, or the empty one where it belongs. */
static uint32_t *probe(const struct intern *table, const void *key, size_t size, uint32_t hash)
{
	for (uint32_t at = hash;; at++) {
		uint32_t *slot = &table->slots[at & table->mask];

		if (!*slot)
			return slot;

		const struct intern_entry *entry = &table->entries[*slot - 1];

		if (entry->hash == hash && entry->size == size &&
		    (!size || !memcmp(entry->key, key, size)))
			return slot;
	}
}

/* There are twice as many slots as there is room for entries. */
static int grow(struct intern *table)
{
	size_t before = table->slots ? (size_t)table->mask + 1 : 0;
	size_t size = before ? 2 * before : 32;
	struct intern_entry *entries = reallocarray(table->entries, size / 2, sizeof(*entries));

	if (!entries)
		return -ENOMEM;
	table->entries = entries;

	uint32_t *slots = calloc(size, sizeof(*slots));

	if (!slots)
		return -ENOMEM;
	if (!before)
		table->seed = choose_seed();
	free(table->slots);
	table->slots = slots;
	table->mask = size - 1;
	table->bytes += (size - before) * (sizeof(*slots) + sizeof(*entries) / 2);
	for (uint32_t i = 0; i < table->count; i++) {
		uint32_t at = entries[i].hash;

		while (slots[at & table->mask])
			at++;
		slots[at & table->mask] = i + 1;
	}
	return 0;
}

int intern_add(struct intern *table, const void *key, size_t size)
{
	if (size > UINT32_MAX || table->count == KEYS_MAX)
		return -ENOMEM;
	if ((!table->slots || table->count > table->mask / 2) && grow(table))
		return -ENOMEM;

	uint32_t hash = hash_bytes(table->seed, key, size);
	uint32_t *slot = probe(table, key, size, hash);

	if (*slot)
		return (int)*slot - 1;

	char *value = calloc(1, table->value_size + size + 1);

	if (!value)
		return -ENOMEM;
	if (size)
		memcpy(value + table->value_size, key, size);
	table->entries[table->count] =
		(struct intern_entry){ value + table->value_size, size, hash };
	table->bytes += table->value_size + size + MALLOC_OVERHEAD;
	*slot = ++table->count;
	return (int)*slot - 1;
}

int intern_find(const struct intern *table, const void *key, size_t size)
{
	uint32_t found =
		table->slots ? *probe(table, key, size, hash_bytes(table->seed, key, size)) : 0;

	return found ? (int)found - 1 : -ENOENT;
}

void intern_clear(struct intern *table)
{
	for (uint32_t i = 0; i < table->count; i++)
		free(intern_value(table, i));
	free(table->entries);
	free(table->slots);
	*table = (struct intern){ .value_size = table->value_size };
}
