/*
 * A site is a stack and a set of labels. It outlives windows, so it is kept as places and holds on
 * to their images: a library may be unloaded while its allocations live on.
 */
#include "probes/profiler/record/heap.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define SHORT_DEPTH 8
#define SHORT_ACCOUNT 64
#define COMPACT_SLACK ((size_t)1 << 20)

struct resident {
	uint64_t serial; /* 0 for none */
	uint64_t size;
	uint32_t site;
};

/* An intern key, so without padding. The account's path follows the places. */
struct site {
	uint64_t thread_id;
	char name[SAMPLE_NAME_SIZE];
	uint32_t depth;
	uint8_t thread, flags, complete, through_signal;
	struct place places[];
};

struct sums {
	uint64_t count, weight;
};

static int add_site(struct intern *sites, const struct site *site, size_t size)
{
	uint32_t known = sites->count;

	sites->value_size = sizeof(struct sums);

	int index = intern_add(sites, site, size);

	for (uint32_t i = 0; sites->count > known && i < site->depth; i++)
		if (site->places[i].image)
			image_hold(site->places[i].image);
	return index;
}

static void clear_sites(struct intern *sites)
{
	for (uint32_t index = 0; index < sites->count; index++) {
		const struct site *site = intern_key(sites, index);

		for (uint32_t i = 0; i < site->depth; i++)
			if (site->places[i].image)
				image_put(site->places[i].image);
	}
	intern_clear(sites);
}

static uint64_t weight_in(const struct heap *heap, const struct live_table *table, unsigned slot)
{
	uint64_t serial = heap->residents[slot].serial;

	return serial ? live_weight(table, slot, serial) : 0;
}

/* Every query has an account of its own, so dead sites would pile up without end. */
static int remove_dead_sites(struct heap *heap, const struct live_table *table)
{
	struct intern old = heap->sites;
	int error = 0;

	heap->sites = (struct intern){ 0 };
	for (unsigned slot = 0; slot < LIVE_SLOTS; slot++) {
		struct resident *resident = &heap->residents[slot];
		int index = -ENOENT;

		if (weight_in(heap, table, slot))
			index = add_site(&heap->sites, intern_key(&old, resident->site),
					 old.entries[resident->site].size);
		if (index == -ENOMEM)
			error = index;
		if (index < 0)
			resident->serial = 0;
		else
			resident->site = index;
	}
	clear_sites(&old);
	heap->bytes_kept = heap->sites.bytes;
	return error;
}

static size_t describe(struct site *site, const struct sample *sample,
		       const struct backtrace *backtrace, bool in_short)
{
	uint32_t depth = min64(backtrace->depth, in_short ? SHORT_DEPTH : STACK_DEPTH_MAX);
	size_t length = in_short ? min64((int64_t)strcspn(sample->account, "/"), SHORT_ACCOUNT)
				 : (int64_t)strlen(sample->account);

	*site = (struct site){
		.thread_id = sample->thread_id,
		.depth = depth,
		.thread = sample->thread,
		.flags = sample->flags,
		.complete = backtrace->complete && depth == backtrace->depth,
		.through_signal = backtrace->through_signal,
	};
	memcpy(site->name, sample->name, strlen(sample->name));

	char *account = mempcpy(site->places, backtrace->places, depth * sizeof(struct place));

	return (char *)mempcpy(account, sample->account, length) - (char *)site;
}

int heap_add(struct heap *heap, const struct live_table *table, const struct sample *sample,
	     const struct backtrace *backtrace)
{
	const struct allocation *allocation = &sample->allocation;
	union {
		struct site site;
		char room[sizeof(struct site) + sizeof(backtrace->places) + SAMPLE_ACCOUNT_SIZE];
	} key;
	int error = 0;

	if (allocation->slot >= LIVE_SLOTS || !allocation->size ||
	    !live_weight(table, allocation->slot, allocation->serial))
		return 0;
	if (!heap->residents && !(heap->residents = calloc(LIVE_SLOTS, sizeof(struct resident))))
		return -ENOMEM;
	if (heap->sites.bytes > heap->bytes_kept + heap->bytes_kept / 4 + COMPACT_SLACK)
		error = remove_dead_sites(heap, table);

	size_t size = describe(&key.site, sample, backtrace, heap->sites.bytes > HEAP_MEMORY_MAX);
	int site = add_site(&heap->sites, &key.site, size);

	if (site < 0)
		return site;
	heap->residents[allocation->slot] =
		(struct resident){ allocation->serial, allocation->size, site };
	return error;
}

static void tally_site(struct tally *tally, const struct site *site, struct sums sums)
{
	const char *account = (const char *)(site->places + site->depth);
	struct sample sample = {
		.weight = sums.weight,
		.count = sums.count,
		.thread_id = site->thread_id,
		.thread = site->thread,
		.flags = site->flags,
	};
	struct backtrace backtrace = {
		.depth = site->depth,
		.complete = site->complete,
		.through_signal = site->through_signal,
	};

	memcpy(sample.name, site->name, sizeof(sample.name));
	memcpy(sample.account, account, strlen(account) + 1);
	memcpy(backtrace.places, site->places, site->depth * sizeof(struct place));
	tally_add(tally, &sample, &backtrace);
}

void heap_gather(struct heap *heap, const struct live_table *table, struct tally *tally)
{
	for (unsigned slot = 0; heap->residents && slot < LIVE_SLOTS; slot++) {
		const struct resident *resident = &heap->residents[slot];
		uint64_t weight = weight_in(heap, table, slot);

		if (!weight)
			continue;

		struct sums *sums = intern_value(&heap->sites, resident->site);

		sums->count += random_quotient(&heap->random, weight, resident->size);
		sums->weight += weight;
	}
	for (uint32_t index = 0; index < heap->sites.count; index++) {
		struct sums *sums = intern_value(&heap->sites, index);

		if (sums->weight)
			tally_site(tally, intern_key(&heap->sites, index), *sums);
		*sums = (struct sums){ 0 };
	}
}

void heap_clear(struct heap *heap)
{
	clear_sites(&heap->sites);
	free(heap->residents);
	*heap = (struct heap){ 0 };
}
