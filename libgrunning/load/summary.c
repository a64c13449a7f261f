/* The hash table under a summary, and its purge. */
#include "libgrunning/load/summary.h"

#include <stdlib.h>
#include <string.h>

bool gr_summary_init(struct summary *summary, size_t k, uint64_t seed)
{
	size_t slots = 8;

	while (slots < 4 * k)
		slots *= 2;
	*summary = (struct summary){
		.entries = malloc(2 * k * sizeof(struct entry)),
		.index = calloc(slots, sizeof(uint32_t)),
		.room = 2 * k,
		.index_mask = slots - 1,
		.seed = seed,
	};
	return summary->entries && summary->index;
}

void gr_summary_free(struct summary *summary)
{
	free(summary->entries);
	free(summary->index);
}

static void drop_entries(struct summary *summary)
{
	if (summary->count)
		memset(summary->index, 0, (summary->index_mask + (size_t)1) * sizeof(uint32_t));
	summary->count = 0;
}

void gr_summary_clear(struct summary *summary)
{
	drop_entries(summary);
	summary->total = summary->floor = 0;
}

static ALWAYS_INLINE uint64_t scramble(uint64_t value)
{
	unsigned __int128 product = (unsigned __int128)value * UINT64_C(0x9e3779b97f4a7c15);

	return (uint64_t)(product >> 64) ^ (uint64_t)product;
}

/* Where the key is in the index, or where it would go. The index is at most half full. */
static ALWAYS_INLINE uint32_t *locate(const struct summary *summary, uint64_t key)
{
	for (uint64_t hash = scramble(scramble(key ^ summary->seed));; hash++) {
		uint32_t *slot = &summary->index[hash & summary->index_mask];

		if (!*slot || summary->entries[*slot - 1].key == key)
			return slot;
	}
}

struct bounds gr_summary_read(const struct summary *summary, uint64_t key)
{
	uint32_t position = *locate(summary, key);

	return position ? summary->entries[position - 1].sum : (struct bounds){ 0, summary->floor };
}

static ALWAYS_INLINE int64_t weight(const struct entry *entry, bool by_high)
{
	return by_high ? entry->sum.high : entry->sum.low;
}

/* Hoare's selection: puts the entry of this rank in its place, with none lighter before it. */
static ALWAYS_INLINE void partition(struct summary *summary, ptrdiff_t rank, bool by_high)
{
	struct entry *entries = summary->entries;
	uint64_t random = summary->seed;

	for (ptrdiff_t first = 0, last = (ptrdiff_t)summary->count - 1; first < last;) {
		random = scramble(random + 1);

		int64_t pivot = weight(&entries[first + random % (last - first + 1)], by_high);
		ptrdiff_t left = first, right = last;

		while (left <= right) {
			while (weight(&entries[left], by_high) > pivot)
				left++;
			while (weight(&entries[right], by_high) < pivot)
				right--;
			if (left <= right) {
				struct entry heavy = entries[right];

				entries[right--] = entries[left];
				entries[left++] = heavy;
			}
		}
		if (rank <= right)
			last = right;
		else if (rank >= left)
			first = left;
		else
			return;
	}
}

static NOINLINE void purge(struct summary *summary)
{
	uint32_t last = summary->room / 2 - 1;

	partition(summary, last, true);
	summary->floor = max64(summary->floor, summary->entries[last].sum.high);
	drop_entries(summary);
	for (uint32_t i = 0; i < last; i++) {
		struct entry entry = summary->entries[i];

		if (entry.sum.high > summary->floor) {
			uint32_t *slot = locate(summary, entry.key);

			summary->entries[summary->count] = entry;
			*slot = ++summary->count;
		}
	}
}

struct bounds *gr_summary_open(struct summary *summary, uint64_t key)
{
	uint32_t *slot = locate(summary, key);

	if (!*slot) {
		if (unlikely(summary->count == summary->room)) {
			purge(summary);
			slot = locate(summary, key);
		}
		summary->entries[summary->count] = (struct entry){ key, { 0, summary->floor } };
		*slot = ++summary->count;
	}
	return &summary->entries[*slot - 1].sum;
}

static int heaviest_first(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	if (a->sum.low != b->sum.low)
		return a->sum.low > b->sum.low ? -1 : 1;
	return (a->key > b->key) - (a->key < b->key);
}

void gr_summary_rank(struct summary *summary, size_t count)
{
	if (count < summary->count)
		partition(summary, (ptrdiff_t)count, false);
	qsort(summary->entries, count, sizeof(struct entry), heaviest_first);
}
