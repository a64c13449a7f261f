/* A preload that refuses requests for memory and threads, as shortage.h asks. */
#include "tests/memory/shortage.h"

#include "base/compiler.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define FRAMES_MAX 12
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

/*
 * Libraries that are refused nothing, because they give their caller no say. liburcu aborts if it
 * cannot map its table of threads; libdw exits, fails an assertion or crashes.
 */
static struct {
	const char *name;
	uintptr_t start, end;
} spared[] = { { .name = "/liburcu-bp.so" }, { .name = "/libdw.so" } };

static void *map(void *addr, size_t len, int prot, int flags, int fd, off_t offset)
{
	return (void *)syscall(SYS_mmap, addr, len, prot, flags, fd, offset);
}

static int note_if_spared(struct dl_phdr_info *object, UNUSED size_t size, UNUSED void *arg)
{
	for (size_t i = 0; i < ARRAY_SIZE(spared); i++) {
		for (int j = 0; strstr(object->dlpi_name, spared[i].name) && j < object->dlpi_phnum;
		     j++) {
			if (object->dlpi_phdr[j].p_flags & PF_X) {
				spared[i].start = object->dlpi_addr + object->dlpi_phdr[j].p_vaddr;
				spared[i].end = spared[i].start + object->dlpi_phdr[j].p_memsz;
			}
		}
	}
	return 0;
}

/* Returns in each child. Loading the program anew would take most of a sweep's time. */
static void serve_forks(void)
{
	int status;
	char order;

	while (read(SHORTAGE_SOCKET_FD, &order, 1) == 1) {
		pid_t child = fork();

		if (child == 0)
			return;
		if (child < 0 || waitpid(child, &status, 0) != child ||
		    write(SHORTAGE_SOCKET_FD, &status, sizeof(status)) < 0)
			abort();
	}
	_exit(0);
}

__attribute__((constructor)) static void begin(void)
{
	void *frame, *shared = map(NULL, sizeof(*page), PROT_READ | PROT_WRITE, MAP_SHARED,
				   SHORTAGE_PAGE_FD, 0);

	if (shared == MAP_FAILED)
		abort();
	backtrace(&frame, 1); /* The first call allocates. */
	libc_pthread_create = dlsym(RTLD_NEXT, "pthread_create");
	dl_iterate_phdr(note_if_spared, NULL);
	serve_forks();
	alarm(SHORTAGE_SECONDS);
	page = shared;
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

static bool is_spared(void *const *frames, int depth)
{
	for (int i = 0; i < depth; i++)
		for (size_t j = 0; j < ARRAY_SIZE(spared); j++)
			if ((uintptr_t)frames[i] - spared[j].start <
			    spared[j].end - spared[j].start)
				return true;
	return false;
}

static NOINLINE bool refuses(void)
{
	struct shortage *shortage = page;
	void *all[OWN_FRAMES + FRAMES_MAX], **frames = all + OWN_FRAMES;

	if (!shortage)
		return false;

	int depth = backtrace(all, ARRAY_SIZE(all)) - OWN_FRAMES;

	if (is_spared(frames, depth))
		return false;
	if (!shortage->lasting || !__atomic_load_n(&shortage->refused, __ATOMIC_RELAXED)) {
		uint64_t hash = hash_stack(frames, (int)min64(depth, shortage->depth));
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
	return refuses() ? NULL : counted(libc_malloc(size));
}

void *calloc(size_t nmemb, size_t size)
{
	return refuses() ? NULL : counted(libc_calloc(nmemb, size));
}

void *aligned_alloc(size_t alignment, size_t size)
{
	return refuses() ? NULL : counted(libc_memalign(alignment, size));
}

int posix_memalign(void **memptr, size_t alignment, size_t size)
{
	return !refuses() && (*memptr = counted(libc_memalign(alignment, size))) ? 0 : ENOMEM;
}

void *realloc(void *ptr, size_t size)
{
	if (size && refuses())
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
	void *memory = refuses() ? MAP_FAILED : map(addr, len, prot, flags, fd, offset);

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

/* The system's debug files would make a sweep depend on the machine, and take minutes. */
int stat(const char *file, struct stat *buf)
{
	return fstatat(AT_FDCWD, strstr(file, "/usr/lib/debug/") == file ? "" : file, buf, 0);
}

int pthread_create(pthread_t *newthread, const pthread_attr_t *attr, void *(*start_routine)(void *),
		   void *arg)
{
	return refuses() ? EAGAIN : libc_pthread_create(newthread, attr, start_routine, arg);
}
