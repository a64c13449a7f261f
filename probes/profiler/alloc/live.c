/* The live table. Whoever swaps a slot's key for KEY_CHANGING owns the slot until the next key. */
#include "probes/profiler/alloc/live.h"

#define NEWCOMER LIVE_WAYS

static bool claim(struct live_table *table, unsigned slot, uint64_t key)
{
	return load(table->keys[slot]) == key &&
	       compare_exchange(table->keys[slot], &key, KEY_CHANGING);
}

static void publish(struct live_table *table, struct live_tags *tags, unsigned slot, uint64_t key)
{
	uint64_t *word = &tags->buckets[slot / LIVE_WAYS], old = load(*word);
	uint64_t tag = key == KEY_NONE ? 0 : live_tag(key);
	unsigned shift = slot % LIVE_WAYS * 8;

	while (!compare_exchange(*word, &old, (old & ~(UINT64_C(0xff) << shift)) | tag << shift))
		continue;
	store_release(table->keys[slot], key);
}

static void fill(struct live_table *table, struct live_tags *tags, unsigned slot,
		 struct live_entry entry)
{
	store(table->serials[slot], entry.serial);
	store_release(table->weights[slot], entry.weight);
	publish(table, tags, slot, entry.key);
}

/* An empty slot weighs nothing, so it is merged with the next lightest at no cost to that one. */
static unsigned lightest(const struct live_entry *ways, unsigned except)
{
	unsigned best = except;

	for (unsigned way = 0; way <= NEWCOMER; way++)
		if (way != except && ways[way].key != KEY_CHANGING &&
		    (best == except || ways[way].weight < ways[best].weight))
			best = way;
	return best;
}

unsigned live_add(struct live_table *table, struct live_tags *tags, struct live_entry entry,
		  uint64_t *random)
{
	unsigned first = live_bucket(entry.key) * LIVE_WAYS;

	for (;;) {
		struct live_entry ways[LIVE_WAYS + 1] = { [NEWCOMER] = entry };

		for (unsigned way = 0; way < LIVE_WAYS; way++) {
			ways[way].key = load_acquire(table->keys[first + way]);
			if (ways[way].key != KEY_NONE)
				ways[way].weight = load(table->weights[first + way]);
		}

		unsigned loser = lightest(ways, NEWCOMER + 1), winner = lightest(ways, loser);
		uint64_t both = ways[loser].weight + ways[winner].weight;

		if (loser == winner) /* The whole bucket is being freed at this instant. */
			return LIVE_SLOTS;
		if (random_below(random, both) < ways[loser].weight) {
			unsigned lucky = loser;

			loser = winner;
			winner = lucky;
		}
		if (loser != NEWCOMER && !claim(table, first + loser, ways[loser].key))
			continue;
		if (winner == NEWCOMER)
			entry.weight = both;
		else /* If it has just been freed, it takes the weight with it, as it would later.
		      */
			store(table->weights[first + winner], both);
		if (loser == NEWCOMER)
			return LIVE_SLOTS;
		fill(table, tags, first + loser, entry);
		return first + loser;
	}
}

void live_remove(struct live_table *table, struct live_tags *tags, uint64_t key)
{
	unsigned first = live_bucket(key) * LIVE_WAYS;

	for (unsigned slot = first; key > KEY_CHANGING && slot < first + LIVE_WAYS; slot++)
		if (claim(table, slot, key))
			publish(table, tags, slot, KEY_NONE);
}

uint64_t live_weight(const struct live_table *table, unsigned slot, uint64_t serial)
{
	if (load_acquire(table->keys[slot]) <= KEY_CHANGING)
		return 0;

	uint64_t weight = load_acquire(table->weights[slot]);

	return load(table->serials[slot]) == serial ? weight : 0;
}
