/*
 * The other ways into an allocator: C++'s operators, and the calls of jemalloc and tcmalloc. Those
 * two go straight to their heaps, whereas libstdc++ calls malloc(). So a block is counted here only
 * if the call has not passed through us a second time.
 *
 * Every argument and result is a word, so one signature serves to forward them all.
 */
#include "probes/profiler/alloc/sampler.h"

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

/* clang-format off */

/*
 * Each row has a name, the block that it frees, the size that it allocates, and the same call in
 * libc's terms. Programs test for these names with weak symbols, and will find ours even if the
 * process has no such allocator.
 */
#define CXX_OPERATORS(X, new, delete) \
	X(new, 0, a, or_abort(malloc(a))) \
	X(new##RKSt9nothrow_t, 0, a, malloc(a)) \
	X(new##St11align_val_t, 0, a, or_abort(memalign(b, a))) \
	X(new##St11align_val_tRKSt9nothrow_t, 0, a, memalign(b, a)) \
	X(delete, a, 0, release(a)) \
	X(delete##m, a, 0, release(a)) \
	X(delete##RKSt9nothrow_t, a, 0, release(a)) \
	X(delete##St11align_val_t, a, 0, release(a)) \
	X(delete##mSt11align_val_t, a, 0, release(a)) \
	X(delete##St11align_val_tRKSt9nothrow_t, a, 0, release(a))

#define CXX(X) CXX_OPERATORS(X, _Znwm, _ZdlPv) CXX_OPERATORS(X, _Znam, _ZdaPv)

#define LIBC(X) \
	X(reallocarray, a, b * c, resize_array(a, b, c)) \
	X(free_sized, a, 0, release(a)) \
	X(free_aligned_sized, a, 0, release(a))

#define JEMALLOC(X) \
	X(mallocx, 0, a, move_block(0, a, b)) \
	X(rallocx, a, b, move_block(a, b, c)) \
	X(dallocx, a, 0, release(a)) \
	X(sdallocx, a, 0, release(a))

#define TCMALLOC_OPERATORS(X, new, delete) \
	X(new, 0, a, or_abort(malloc(a))) \
	X(new##_nothrow, 0, a, malloc(a)) \
	X(new##_aligned, 0, a, or_abort(memalign(b, a))) \
	X(new##_aligned_nothrow, 0, a, memalign(b, a)) \
	X(delete, a, 0, release(a)) \
	X(delete##_sized, a, 0, release(a)) \
	X(delete##_nothrow, a, 0, release(a)) \
	X(delete##_aligned, a, 0, release(a)) \
	X(delete##_sized_aligned, a, 0, release(a)) \
	X(delete##_aligned_nothrow, a, 0, release(a))

#define TCMALLOC(X) \
	TCMALLOC_OPERATORS(X, tc_new, tc_delete) \
	TCMALLOC_OPERATORS(X, tc_newarray, tc_deletearray) \
	X(tc_malloc, 0, a, malloc(a)) \
	X(tc_malloc_skip_new_handler, 0, a, malloc(a)) \
	X(tc_calloc, 0, a * b, calloc(a, b)) \
	X(tc_realloc, a, b, realloc((void *)a, b)) \
	X(tc_memalign, 0, b, memalign(a, b)) \
	X(tc_valloc, 0, a, valloc(a)) \
	X(tc_pvalloc, 0, a, pvalloc(a)) \
	X(tc_free, a, 0, release(a)) \
	X(tc_free_sized, a, 0, release(a)) \
	X(tc_cfree, a, 0, release(a))

/* clang-format on */

#define MALLOCX_ALIGNMENT(flags) ((size_t)1 << ((flags)&0x3f))
#define MALLOCX_ZERO 0x40

typedef void *entry_point(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d);

static void *or_abort(void *block)
{
	if (!block)
		abort(); /* There is no C++ library to throw with. */
	return block;
}

static void *release(uintptr_t block)
{
	free((void *)block);
	return NULL;
}

static void *resize_array(uintptr_t block, size_t count, size_t size)
{
	size_t bytes;

	return realloc((void *)block,
		       __builtin_mul_overflow(count, size, &bytes) ? SIZE_MAX : bytes);
}

static void *move_block(uintptr_t old, size_t size, uintptr_t flags)
{
	char *block = memalign(MALLOCX_ALIGNMENT(flags), size);
	size_t kept = old ? malloc_usable_size((void *)old) : 0;

	if (block && flags & MALLOCX_ZERO)
		memset(block, 0, malloc_usable_size(block));
	if (block && old) {
		memcpy(block, (void *)old, kept < size ? kept : size);
		release(old);
	}
	return block;
}

/* The functions of one family take each other's blocks, so all are looked up in the same place. */
struct allocator_family {
	const char *const *names;
	entry_point **next; /* NULL for one that the process does not have */
	unsigned count;
	bool is_known;
};

static bool look_in(struct allocator_family *family, void *scope)
{
	bool has_any = false;
	Dl_info ours, theirs;

	dladdr(family, &ours);
	for (unsigned i = 0; i < family->count; i++) {
		void *found = dlsym(scope, family->names[i]);

		if (found && dladdr(found, &theirs) && theirs.dli_fbase != ours.dli_fbase) {
			store(family->next[i], (entry_point *)found);
			has_any = true;
		}
	}
	return has_any;
}

/* It stays loaded if we are to call into it. */
static bool look_in_library(struct allocator_family *family, const char *name)
{
	void *library = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
	bool has_any = library && look_in(family, library);

	if (library && !has_any)
		dlclose(library);
	return has_any;
}

/* What a library brought with it through dlopen() is not among the next definitions. */
static COLD void find_family(struct allocator_family *family, const void *caller)
{
	int saved = errno;
	bool was_busy = sampler_thread.is_busy;
	Dl_info from;

	sampler_thread.is_busy = true; /* What the dynamic linker allocates is not the caller's. */
	if (!look_in(family, RTLD_NEXT) &&
	    !(dladdr(caller, &from) && look_in_library(family, from.dli_fname)))
		look_in_library(family, "libstdc++.so.6");
	dlerror();
	sampler_thread.is_busy = was_busy;
	errno = saved;
	store_release(family->is_known, true);
}

static ALWAYS_INLINE entry_point *next_of(struct allocator_family *family, unsigned index)
{
	if (unlikely(!load_acquire(family->is_known)))
		find_family(family, __builtin_return_address(0));
	return load(family->next[index]);
}

/* Not inlined: the call in between may have moved a green thread to another kernel thread. */
static NOINLINE void *count_once(void *block, size_t size, uint64_t progress)
{
	if (sampler_progress() != progress || sampler_passes(size))
		return block;
	return sampler_weigh(block, (uintptr_t)block, size);
}

static ALWAYS_INLINE void forget(uintptr_t block)
{
	if (block && sampler_may_hold(block))
		sampler_remove(block);
}

#define NUMBER(name, ...) NUMBER_OF_##name,
#define NAME(name, ...) #name,

/* `more` is for the members that are written out below. */
#define FAMILY(family, rows, more)                                                               \
	enum {                                                                                   \
		rows(NUMBER) more(NUMBER) family##_count                                         \
	};                                                                                       \
	static entry_point *family##_next[family##_count];                                       \
	static const char *const family##_names[] = { rows(NAME) more(NAME) };                   \
	static struct allocator_family family = { family##_names, family##_next, family##_count, \
						  false }

#define NO_MORE(X)
#define JEMALLOC_MORE(X) X(xallocx, 0)
#define TCMALLOC_MORE(X) X(tc_posix_memalign, 0)

FAMILY(cxx, CXX, NO_MORE);
FAMILY(libc, LIBC, NO_MORE);
FAMILY(jemalloc, JEMALLOC, JEMALLOC_MORE);
FAMILY(tcmalloc, TCMALLOC, TCMALLOC_MORE);

/* The label keeps the name apart from any that a header has declared. */
#define ENTRY_POINT(name)                                 \
	EXPORT entry_point forward_##name __asm__(#name); \
	void *forward_##name(uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d)

#define FORWARD(family, name, freed, size, in_libc)                               \
	ENTRY_POINT(name)                                                         \
	{                                                                         \
		entry_point *next = next_of(&(family), NUMBER_OF_##name);         \
		uint64_t progress = sampler_progress();                           \
                                                                                  \
		if (unlikely(!next))                                              \
			return in_libc;                                           \
		forget(freed);                                                    \
		return (size) != 0 ? count_once(next(a, b, c, d), size, progress) \
				   : next(a, b, c, d);                            \
	}

#define FORWARD_CXX(...) FORWARD(cxx, __VA_ARGS__)
#define FORWARD_LIBC(...) FORWARD(libc, __VA_ARGS__)
#define FORWARD_JEMALLOC(...) FORWARD(jemalloc, __VA_ARGS__)
#define FORWARD_TCMALLOC(...) FORWARD(tcmalloc, __VA_ARGS__)

CXX(FORWARD_CXX)
LIBC(FORWARD_LIBC)
JEMALLOC(FORWARD_JEMALLOC)
TCMALLOC(FORWARD_TCMALLOC)

/* Resizes the block `a` in place to `b` bytes, if it can, and returns the size that it then has. */
ENTRY_POINT(xallocx)
{
	entry_point *next = next_of(&jemalloc, NUMBER_OF_xallocx);
	size_t before = malloc_usable_size((void *)a);
	size_t after = next ? (size_t)next(a, b, c, d) : before;

	if (after != before) {
		forget(a);
		count_once((void *)a, b < after ? b : after, sampler_progress());
	}
	return (void *)after;
}

ENTRY_POINT(tc_posix_memalign)
{
	entry_point *next = next_of(&tcmalloc, NUMBER_OF_tc_posix_memalign);
	uint64_t progress = sampler_progress();
	intptr_t error = next ? (int)(intptr_t)next(a, b, c, d) : posix_memalign((void **)a, b, c);

	if (!error)
		count_once(*(void **)a, c, progress);
	return (void *)error;
}
