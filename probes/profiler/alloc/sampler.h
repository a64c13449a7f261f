/* What each allocation and each free pays for: a few loads, and no call. */
#ifndef GRUNNING_ALLOC_SAMPLER_H
#define GRUNNING_ALLOC_SAMPLER_H

#include "probes/profiler/alloc/byte_sampler.h"
#include "probes/profiler/alloc/interface.h"

struct allocator_thread {
	struct byte_sampler bytes;
	uint64_t tick;	  /* as in alloc_shared, when the byte sampler was last restarted */
	uint32_t weighed; /* calls of sampler_weigh() */
	bool is_busy;
};

/* What these point at stays readable for good. */
struct sampler_view {
	const uint64_t *tick;
	const struct live_tags *tags; /* NULL unless the live heap is wanted */
};

extern HIDDEN THREAD_LOCAL struct allocator_thread sampler_thread;
extern HIDDEN struct sampler_view sampler_view;

/* These two keep errno. */
void *sampler_weigh(void *block, uint64_t key, size_t size);
void sampler_remove(uint64_t key);

/* If this is false, allocate and then call sampler_weigh(), which returns `block`. */
static ALWAYS_INLINE bool sampler_passes(size_t size)
{
	return likely(sampler_thread.tick == load(*load_acquire(sampler_view.tick))) &&
	       byte_sampler_passes(&sampler_thread.bytes, size);
}

/* Changes whenever this thread counts a block that is not empty. */
static ALWAYS_INLINE uint64_t sampler_progress(void)
{
	return sampler_thread.bytes.left + sampler_thread.weighed * GOLDEN_RATIO;
}

/* If this is true, call sampler_remove() before another thread can be given the same address. */
static ALWAYS_INLINE bool sampler_may_hold(uint64_t key)
{
	const struct live_tags *tags = load_acquire(sampler_view.tags);

	return tags && unlikely(live_may_hold(tags, key));
}

#endif
