/* A preload that refuses requests for memory and threads, as shortage.h asks. */
#include "tests/memory/shortage.h"

#include "libgrunning/base/compiler.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FRAMES_MAX 24
#define OWN_FRAMES 2
#define STACKS_MAX (2 * SHORTAGE_PLACES)

/* glibc's own, which need no lookup. */
void *libc_malloc(size_t size) __asm__("__libc_malloc");
void *libc_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *libc_realloc(void *block, size_t size) __asm__("__libc_realloc");
void *libc_memalign(size_t alignment, size_t size) __asm__("__libc_memalign");
void libc_free(void *block) __asm__("__libc_free");

static struct shortage *_Atomic page; /* NULL before the start and after the end */
static __typeof__(pthread_create) *libc_pthread_create;
static atomic_long live_blocks, mapped_pages;

static struct {
	_Atomic uint64_t hash;
	atomic_uint requests;
} stacks[STACKS_MAX];

static void *map(void *addr, size_t len, int prot, int flags, int fd, off_t offset)
{
	return (void *)syscall(SYS_mmap, addr, len, prot, flags, fd, offset);
}

__attribute__((constructor)) static void begin(void)
{
	void *frame;

	backtrace(&frame, 1); /* The first call allocates. */
	libc_pthread_create = dlsym(RTLD_NEXT, "pthread_create");
	page = map(NULL, sizeof(*page), PROT_READ | PROT_WRITE, MAP_SHARED, SHORTAGE_FD, 0);
	if (page == MAP_FAILED)
		abort();
}

void shortage_end(void)
{
	page = NULL;
}

long shortage_live_blocks(void)
{
	return live_blocks;
}

long shortage_mapped_pages(void)
{
	return mapped_pages;
}

/* Address randomization leaves the offset in the page alone. */
static uint64_t hash_stack(void *const *frames, int depth)
{
	uint64_t hash = 1;

	for (int i = 0; i < depth; i++)
		hash = (hash + ((uintptr_t)frames[i] & 0xfff)) * 0x9e3779b97f4a7c15;
	return hash;
}

/* Takes no lock, since the runtime may stop a thread anywhere. */
static unsigned count_request(uint64_t hash)
{
	for (unsigned tries = 0; tries < STACKS_MAX; tries++) {
		unsigned slot = ((hash >> 32) + tries) % STACKS_MAX;
		uint64_t found = 0;

		if (atomic_compare_exchange_strong(&stacks[slot].hash, &found, hash) ||
		    found == hash)
			return stacks[slot].requests++;
	}
	abort();
}

static void describe(char *text, size_t room, void *const *frames, int depth)
{
	size_t used = 0;
	Dl_info object;

	for (int i = 0; i < depth && used < room && dladdr(frames[i], &object); i++)
		used += snprintf(text + used, room - used, "\t%s %#tx\n", object.dli_fname,
				 (char *)frames[i] - 1 - (char *)object.dli_fbase);
}

/* liburcu aborts if it cannot map its table of threads, and gives its caller no say. */
static bool is_spared(const void *caller)
{
	Dl_info object;

	return dladdr(caller, &object) && strstr(object.dli_fname, "/liburcu");
}

static NOINLINE bool refuses(bool is_mapping)
{
	struct shortage *shortage = page;
	void *all[OWN_FRAMES + FRAMES_MAX], **frames = all + OWN_FRAMES;

	if (!shortage)
		return false;

	int depth = backtrace(all, OWN_FRAMES + min64(shortage->depth, FRAMES_MAX)) - OWN_FRAMES;

	if (is_mapping && is_spared(frames[0]))
		return false;
	if (!shortage->lasting || !__atomic_load_n(&shortage->refused, __ATOMIC_RELAXED)) {
		uint64_t hash = hash_stack(frames, depth);
		unsigned repeat = count_request(hash);

		if (repeat >= shortage->repeats)
			return false;

		unsigned index = __atomic_fetch_add(&shortage->place_count, 1, __ATOMIC_RELAXED);

		if (index < SHORTAGE_PLACES)
			shortage->places[index] = hash + repeat;
		if (hash + repeat != shortage->refuse)
			return false;
		describe(shortage->stack, sizeof(shortage->stack), frames, depth);
	}
	__atomic_fetch_add(&shortage->refused, 1, __ATOMIC_RELAXED);
	errno = ENOMEM;
	return true;
}

static void *counted(void *block)
{
	live_blocks += block != NULL;
	return block;
}

void *malloc(size_t size)
{
	return refuses(false) ? NULL : counted(libc_malloc(size));
}

void *calloc(size_t nmemb, size_t size)
{
	return refuses(false) ? NULL : counted(libc_calloc(nmemb, size));
}

void *aligned_alloc(size_t alignment, size_t size)
{
	return refuses(false) ? NULL : counted(libc_memalign(alignment, size));
}

int posix_memalign(void **memptr, size_t alignment, size_t size)
{
	return !refuses(false) && (*memptr = counted(libc_memalign(alignment, size))) ? 0 : ENOMEM;
}

void *realloc(void *ptr, size_t size)
{
	if (size && refuses(false))
		return NULL;
	live_blocks -= ptr && !size;
	return ptr ? libc_realloc(ptr, size) : counted(libc_malloc(size));
}

void free(void *ptr)
{
	live_blocks -= ptr != NULL;
	libc_free(ptr);
}

static long pages_in(size_t size)
{
	return (long)((size + getpagesize() - 1) / getpagesize());
}

void *mmap(void *addr, size_t len, int prot, int flags, int fd, off_t offset)
{
	void *memory = refuses(true) ? MAP_FAILED : map(addr, len, prot, flags, fd, offset);

	if (memory != MAP_FAILED && !(flags & MAP_FIXED))
		mapped_pages += pages_in(len);
	return memory;
}

__typeof__(mmap64) mmap64 __attribute__((alias("mmap")));

int munmap(void *addr, size_t len)
{
	int result = (int)syscall(SYS_munmap, addr, len);

	if (result == 0)
		mapped_pages -= pages_in(len);
	return result;
}

int pthread_create(pthread_t *newthread, const pthread_attr_t *attr, void *(*start_routine)(void *),
		   void *arg)
{
	return refuses(false) ? EAGAIN : libc_pthread_create(newthread, attr, start_routine, arg);
}
