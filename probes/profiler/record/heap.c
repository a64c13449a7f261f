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

struct heap_block {
	uint64_t serial; /* 0 for none */
	uint64_t size;
	uint32_t site;
};

/* An intern key, so without padding. The account's path follows the places. */
struct heap_site {
	uint64_t thread_id;
	char name[SAMPLE_NAME_SIZE];
	uint32_t depth;
	uint8_t thread, flags, complete, through_signal;
	struct code_place places[];
};

struct site_sums {
	uint64_t count, weight;
};

static int add_site(struct intern *sites, const struct heap_site *site, size_t size)
{
	uint32_t known = sites->count;

	sites->value_size = sizeof(struct site_sums);

	int index = intern_add(sites, site, size);

	for (uint32_t i = 0; sites->count > known && i < site->depth; i++)
		if (site->places[i].image)
			site->places[i].image->users++;
	return index;
}

static void clear_sites(struct intern *sites)
{
	for (uint32_t index = 0; index < sites->count; index++) {
		const struct heap_site *site = intern_key(sites, index);

		for (uint32_t i = 0; i < site->depth; i++)
			if (site->places[i].image)
				site->places[i].image->users--;
	}
	intern_clear(sites);
}

static uint64_t weight_in(const struct heap *heap, const struct live_table *table, unsigned slot)
{
	uint64_t serial = heap->blocks[slot].serial;

	return serial ? live_weight(table, slot, serial) : 0;
}

/* Every query has an account of its own, so dead sites would pile up without end. */
static int remove_dead_sites(struct heap *heap, const struct live_table *table)
{
	struct intern old = heap->sites;
	int error = 0;

	heap->sites = (struct intern){ 0 };
	for (unsigned slot = 0; slot < LIVE_SLOTS; slot++) {
		struct heap_block *block = &heap->blocks[slot];
		int index = -ENOENT;

		if (weight_in(heap, table, slot))
			index = add_site(&heap->sites, intern_key(&old, block->site),
					 old.entries[block->site].size);
		if (index == -ENOMEM)
			error = index;
		if (index < 0)
			block->serial = 0;
		else
			block->site = index;
	}
	clear_sites(&old);
	heap->bytes_kept = heap->sites.bytes;
	return error;
}

static size_t describe(struct heap_site *site, const struct sample *sample,
		       const struct backtrace *backtrace, bool in_short)
{
	uint32_t depth = min64(backtrace->depth, in_short ? SHORT_DEPTH : STACK_DEPTH_MAX);
	size_t length = in_short ? min64((int64_t)strcspn(sample->account, "/"), SHORT_ACCOUNT)
				 : (int64_t)strlen(sample->account);

	*site = (struct heap_site){
		.thread_id = sample->thread_id,
		.depth = depth,
		.thread = sample->thread,
		.flags = sample->flags,
		.complete = backtrace->complete && depth == backtrace->depth,
		.through_signal = backtrace->through_signal,
	};
	memcpy(site->name, sample->name, strlen(sample->name));

	char *account = mempcpy(site->places, backtrace->places, depth * sizeof(struct code_place));

	return (char *)mempcpy(account, sample->account, length) - (char *)site;
}

int heap_add(struct heap *heap, const struct live_table *table, const struct sample *sample,
	     const struct backtrace *backtrace)
{
	const struct allocation *allocation = &sample->allocation;
	union {
		struct heap_site site;
		char room[sizeof(struct heap_site) + sizeof(backtrace->places) +
			  SAMPLE_ACCOUNT_SIZE];
	} key;
	int error = 0;

	if (allocation->slot >= LIVE_SLOTS || !allocation->size ||
	    !live_weight(table, allocation->slot, allocation->serial))
		return 0;
	if (!heap->blocks && !(heap->blocks = calloc(LIVE_SLOTS, sizeof(struct heap_block))))
		return -ENOMEM;
	if (heap->sites.bytes > heap->bytes_kept + heap->bytes_kept / 4 + COMPACT_SLACK)
		error = remove_dead_sites(heap, table);

	size_t size = describe(&key.site, sample, backtrace, heap->sites.bytes > HEAP_MEMORY_MAX);
	int site = add_site(&heap->sites, &key.site, size);

	if (site < 0)
		return site;
	heap->blocks[allocation->slot] =
		(struct heap_block){ allocation->serial, allocation->size, site };
	return error;
}

static void aggregate_site(struct aggregate *aggregate, const struct heap_site *site,
			   struct site_sums sums)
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
	memcpy(backtrace.places, site->places, site->depth * sizeof(struct code_place));
	aggregate_add(aggregate, &sample, &backtrace);
}

void heap_gather(struct heap *heap, const struct live_table *table, struct aggregate *aggregate)
{
	for (unsigned slot = 0; heap->blocks && slot < LIVE_SLOTS; slot++) {
		const struct heap_block *block = &heap->blocks[slot];
		uint64_t weight = weight_in(heap, table, slot);

		if (!weight)
			continue;

		struct site_sums *sums = intern_value(&heap->sites, block->site);

		sums->count += random_quotient(&heap->random, weight, block->size);
		sums->weight += weight;
	}
	for (uint32_t index = 0; index < heap->sites.count; index++) {
		struct site_sums *sums = intern_value(&heap->sites, index);

		if (sums->weight)
			aggregate_site(aggregate, intern_key(&heap->sites, index), *sums);
		*sums = (struct site_sums){ 0 };
	}
}

void heap_clear(struct heap *heap)
{
	clear_sites(&heap->sites);
	free(heap->blocks);
	*heap = (struct heap){ 0 };
}
