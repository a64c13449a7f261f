/* <grunning/alloc.h> */
#include "probes/profiler/alloc/sampler.h"

#include <grunning/alloc.h>

/* An arena's address is often that of a block from malloc(), whose entry is another matter. */
static uint64_t key_of(const void *owner)
{
	return ~(uintptr_t)owner;
}

EXPORT void grunning_allocated(void *owner, size_t size)
{
	if (!sampler_passes(size))
		sampler_weigh(NULL, key_of(owner), size);
}

EXPORT void grunning_freed(void *owner)
{
	if (sampler_may_hold(key_of(owner)))
		sampler_remove(key_of(owner));
}
