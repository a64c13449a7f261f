/*
 * The live table: the sampled allocations that have not been freed. It is shared with the recorder,
 * which reads it when it wants a heap profile. So freeing sends no message that could be lost.
 *
 * Its size is fixed. When a bucket is full, its two lightest entries become one: chance picks the
 * survivor in proportion to their weights, and it gets both. Every entry's expected weight stays
 * as it was, and a huge allocation is the last to be touched.
 *
 * One thread adds at a time. Any number may remove and read meanwhile, and nobody waits.
 */
#ifndef GRUNNING_ALLOC_LIVE_H
#define GRUNNING_ALLOC_LIVE_H

#include "base/atomic.h"
#include "probes/profiler/alloc/random.h"

#define LIVE_BUCKET_BITS 11
#define LIVE_BUCKETS (1U << LIVE_BUCKET_BITS)
#define LIVE_WAYS 8
#define LIVE_SLOTS (LIVE_BUCKETS * LIVE_WAYS)

/* No key is either of these. */
#define KEY_NONE 0
#define KEY_CHANGING 1

struct live_table {
	uint64_t keys[LIVE_SLOTS];
	uint64_t serials[LIVE_SLOTS]; /* tell one occupant from the next */
	uint64_t weights[LIVE_SLOTS];
};

/* A byte of each key's hash, or 0, so that one load clears nearly every call of free(). */
struct live_tags {
	uint64_t buckets[LIVE_BUCKETS];
};

struct live_entry {
	uint64_t key, serial, weight;
};

static ALWAYS_INLINE unsigned live_bucket(uint64_t key)
{
	return key * GOLDEN_RATIO >> (64 - LIVE_BUCKET_BITS);
}

static ALWAYS_INLINE uint64_t live_tag(uint64_t key)
{
	return (key * GOLDEN_RATIO >> (56 - LIVE_BUCKET_BITS) & 0xff) | 1;
}

static ALWAYS_INLINE bool live_may_hold(const struct live_tags *tags, uint64_t key)
{
	const uint64_t ones = UINT64_MAX / 0xff;
	uint64_t differences = load(tags->buckets[live_bucket(key)]) ^ live_tag(key) * ones;

	return (differences - ones) & ~differences & ones << 7; /* Is one of its bytes 0? */
}

/* Returns the entry's slot, or LIVE_SLOTS if another entry stands for it. */
unsigned live_add(struct live_table *table, struct live_tags *tags, struct live_entry entry,
		  uint64_t *random);

/* Removes every entry that has this key. */
void live_remove(struct live_table *table, struct live_tags *tags, uint64_t key);

/* The weight in the slot, or 0 if the entry with this serial has left it. */
uint64_t live_weight(const struct live_table *table, unsigned slot, uint64_t serial);

#endif
