/* The slab allocator behind tasks, cells and workers. */
#include "libgrunning/ledger/pool.h"

#include "libgrunning/ledger/thread.h"
#include "libgrunning/seam.h"

#include <sys/mman.h>
#include <unistd.h>

static struct pool *pools;

/* Before the pool is first locked. It may be repeated, and a fork may come at any point. */
static void enlist(struct pool *pool)
{
	for (struct pool **link = &pools, *found = NULL;; link = &found->next, found = NULL)
		if (compare_exchange(*link, &found, pool) || found == pool)
			return;
}

static void **link_of(const struct pool *pool, void *object)
{
	return (void **)((char *)object + pool->link_offset);
}

static bool is_full(const struct pool *pool, const struct slab *slab)
{
	return slab->used == (SLAB_SIZE - sizeof(*slab)) / pool->object_size;
}

static struct slab *map_slab(void)
{
	int saved = errno;
	char *map = mmap(NULL, 2 * SLAB_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			 -1, 0);

	errno = saved;
	if (map == MAP_FAILED)
		return NULL;

	size_t lead = -(uintptr_t)map & (SLAB_SIZE - 1);

	if (lead)
		munmap(map, lead);
	munmap(map + lead + SLAB_SIZE, SLAB_SIZE - lead);
	return (struct slab *)(map + lead);
}

static void *take_one(struct pool *pool)
{
	struct slab *slab = pool->with_room;

	if (!slab) {
		slab = map_slab();
		if (!slab)
			return NULL;
		slab->next = pool->slabs;
		store_release(pool->slabs, slab);
		pool->with_room = slab;
	}

	void *object = slab->free;

	if (object) {
		slab->free = *link_of(pool, object);
	} else {
		object = slab_object(pool, slab, slab->carved);
		bump(slab->carved, 1);
	}
	slab->used++;
	if (is_full(pool, slab))
		pool->with_room = slab->next_with_room;
	return object;
}

static void give_one(struct pool *pool, void *object)
{
	struct slab *slab = slab_of(object);

	if (is_full(pool, slab)) {
		slab->next_with_room = pool->with_room;
		pool->with_room = slab;
	}
	*link_of(pool, object) = slab->free;
	slab->free = object;

	/* A pool's only slab stays warm, or one object coming and going would fault each time. */
	if (--slab->used == 0 && pool->slabs->next) {
		size_t page = getpagesize();

		slab->free = NULL;
		store(slab->carved, 0);
		madvise((char *)slab + page, SLAB_SIZE - page, MADV_DONTNEED);
	}
}

unsigned gr_pool_take(struct pool *pool, void **objects, unsigned count)
{
	unsigned taken = 0;

	if (injected(FAULT_NO_POOL_MEMORY))
		return 0;
	if (unlikely(!load(pool->slabs)))
		enlist(pool);
	busy_lock(&pool->lock);
	while (taken < count && (objects[taken] = take_one(pool)))
		taken++;
	busy_unlock(&pool->lock);
	return taken;
}

void gr_pool_give(struct pool *pool, void *const *objects, unsigned count)
{
	busy_lock(&pool->lock);
	for (unsigned i = 0; i < count; i++)
		give_one(pool, objects[i]);
	busy_unlock(&pool->lock);
}

/* If a thread was in mid-change, no slab is trusted to be full, to be empty or to have room. */
void gr_pools_after_fork(void)
{
	for (struct pool *pool = pools; pool; pool = pool->next) {
		if (!pool->lock.held)
			continue;
		for (struct slab *slab = pool->slabs; slab; slab = slab->next)
			slab->used = UINT32_MAX;
		pool->with_room = NULL;
		spin_unlock(&pool->lock);
	}
}
