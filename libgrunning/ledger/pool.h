/*
 * Objects of one size, straight from mmap(). A scheduler needs tasks and cells at moments when a
 * preempted thread may hold malloc's lock, so they cannot come from malloc().
 *
 * Slabs are never unmapped; an empty one gives its pages back. So a stale pointer is always safe to
 * read, and finds a free object, zeros or a newer object. Walking the slabs visits every object
 * with no lock, and with no list to maintain at each allocation.
 */
#ifndef GRUNNING_POOL_H
#define GRUNNING_POOL_H

#include "base/spinlock.h"

#define SLAB_SIZE ((size_t)1 << 20)

/* At the start of each slab, which is aligned to its size. The objects follow. */
struct slab {
	struct slab *next;	     /* of all the pool's slabs */
	struct slab *next_with_room; /* of those that are not full */
	void *free;		     /* objects that were used and came back */
	uint32_t carved;	     /* objects that were ever handed out, from the front */
	uint32_t used;
} CACHE_ALIGNED;

struct pool {
	struct slab *slabs;
	size_t object_size;
	size_t link_offset; /* of a pointer in the object that the pool may use while it is free */
	struct slab *with_room;
	spinlock lock;
	struct pool *next; /* of the pools that have been used */
};

/* They return and take up to `count` objects. */
unsigned gr_pool_take(struct pool *pool, void **objects, unsigned count);
void gr_pool_give(struct pool *pool, void *const *objects, unsigned count);

/*
 * In the child of a fork. Pools are not locked for one: fork() goes on to wait for malloc's locks,
 * whose holder may have been preempted, and a scheduler that needs a cell or a task first would
 * never resume it.
 */
void gr_pools_after_fork(void);

static inline struct slab *slab_of(const void *object)
{
	return (struct slab *)((uintptr_t)object & ~(SLAB_SIZE - 1));
}

static inline void *slab_object(const struct pool *pool, struct slab *slab, size_t index)
{
	return (char *)(slab + 1) + index * pool->object_size;
}

#endif
