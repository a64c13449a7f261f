/*
 * Stands in front of whichever allocator the program has. A call that is not sampled ends in a jump
 * to that allocator, and no block is changed in size or content. The rest of libc's allocating
 * functions come through these, and extensions.c has the other ways in. An allocator of the
 * program's own calls the two of <grunning/alloc.h>, at the end.
 */
#include "probes/profiler/alloc/sampler.h"

#include <dlfcn.h>
#include <errno.h>
#include <grunning/alloc.h>
#include <malloc.h>
#include <stdlib.h>

#define EACH_FUNCTION(DO) \
	DO(aligned_alloc) \
	DO(calloc)        \
	DO(free) DO(malloc) DO(memalign) DO(posix_memalign) DO(pvalloc) DO(realloc) DO(valloc)

#define DECLARE(name) __typeof__(name) *(name);

static struct {
	EACH_FUNCTION(DECLARE)
} next;

/*
 * We are called before any constructor. dlsym() may itself allocate, and copes with a refusal; so
 * there is no need of a stopgap heap, which free() would have to look out for ever after.
 */
static COLD bool find_next(void)
{
	static THREAD_LOCAL volatile bool
		is_finding; /* libc declares that dlsym() never calls us */
	int saved = errno;

	if (is_finding) {
		errno = ENOMEM;
		return false;
	}
	is_finding = true;
#define FIND(name) store(next.name, dlsym(RTLD_NEXT, #name));
	EACH_FUNCTION(FIND)
	is_finding = false;
	errno = saved;
	return true;
}

#define HAVE(name) (likely(load(next.name)) || find_next())
#define NEXT(name) load(next.name)

/* Otherwise the first call might come between a program's dlopen() and its dlerror(). */
__attribute__((constructor)) static void on_load(void)
{
	find_next();
}

static ALWAYS_INLINE void *weigh(void *block, size_t size)
{
	return sampler_weigh(block, (uintptr_t)block, size);
}

/* The body of a function that returns a new block of `size` bytes. */
#define ALLOCATE(name, size, ...)                         \
	(!HAVE(name)		? NULL                    \
	 : sampler_passes(size) ? NEXT(name)(__VA_ARGS__) \
				: weigh(NEXT(name)(__VA_ARGS__), size))

static NOINLINE void *malloc_slowly(size_t size)
{
	return HAVE(malloc) ? weigh(NEXT(malloc)(size), size) : NULL;
}

/* This and free() are written out, so that their usual paths need no stack frame. */
EXPORT void *malloc(size_t size)
{
	__typeof__(malloc) *allocate = NEXT(malloc);

	return likely(allocate && sampler_passes(size)) ? allocate(size) : malloc_slowly(size);
}

static ALWAYS_INLINE void forget(void *block)
{
	if (sampler_may_hold((uintptr_t)block))
		sampler_remove((uintptr_t)block);
}

static NOINLINE void free_slowly(void *block)
{
	forget(block);
	if (HAVE(free))
		NEXT(free)(block);
}

EXPORT void free(void *ptr)
{
	__typeof__(free) *release = NEXT(free);

	if (likely(release && !sampler_may_hold((uintptr_t)ptr)))
		release(ptr);
	else
		free_slowly(ptr);
}

/* A product that overflows does no harm: the call fails, and a failure is never a sample. */
EXPORT void *calloc(size_t nmemb, size_t size)
{
	return ALLOCATE(calloc, nmemb * size, nmemb, size);
}

EXPORT void *realloc(void *ptr, size_t size)
{
	forget(ptr);
	return ALLOCATE(realloc, size, ptr, size);
}

EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
	return ALLOCATE(aligned_alloc, size, alignment, size);
}

EXPORT void *memalign(size_t alignment, size_t size)
{
	return ALLOCATE(memalign, size, alignment, size);
}

EXPORT void *valloc(size_t size)
{
	return ALLOCATE(valloc, size, size);
}

EXPORT void *pvalloc(size_t size)
{
	return ALLOCATE(pvalloc, size, size);
}

EXPORT int posix_memalign(void **memptr, size_t alignment, size_t size)
{
	int error = HAVE(posix_memalign) ? NEXT(posix_memalign)(memptr, alignment, size) : ENOMEM;

	if (!error && !sampler_passes(size))
		weigh(*memptr, size);
	return error;
}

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
