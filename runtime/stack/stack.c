/* The pool behind the processors' caches: mapping stacks, guarding them, and cleaning them. */
#include "runtime/stack/stack.h"

#include "base/spinlock.h"
#include "base/valgrind.h"
#include "libgrunning/seam.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef MADV_GUARD_INSTALL
#define MADV_GUARD_INSTALL 102 /* Linux 6.13 */
#endif

#define CHUNK_BYTES ((size_t)32 << 20) /* or one stack, if that is more */
#define DIRTY_MAX 16384		       /* of one class; beyond it, cleaning does not wait */
#define REFILL 16
#define COLOURS 16

/* At the start of each mapping. */
struct stack_chunk {
	struct stack_chunk *next;
	size_t bytes;
	char *uncarved;
	unsigned carved;
	unsigned capacity;
	struct stack stacks[];
};

static struct size_class {
	struct stack_list young; /* dirty */
	struct stack_list old;	 /* dirty, and unused since the last rt_stacks_age() */
	struct stack_list clean;
	struct stack_chunk *chunks; /* only the first has room */
} classes[STACK_CLASSES];

static spinlock lock;
static bool guard_by_advice;

static void *map(size_t bytes)
{
	void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);

	return memory == MAP_FAILED ? NULL : memory;
}

/* Emulators accept advice that they do not know, so see that the kernel really faults. */
static bool advice_guards(void)
{
	char *probe = map(GUARD_SIZE);

	if (!probe)
		return false;

	bool works = !madvise(probe, GUARD_SIZE, MADV_GUARD_INSTALL) &&
		     syscall(SYS_faccessat, AT_FDCWD, probe, F_OK) && errno == EFAULT;

	munmap(probe, GUARD_SIZE);
	return works;
}

const char *rt_stacks_init(void)
{
	guard_by_advice =
		!injected(FAULT_NO_GUARD_ADVICE) && !RUNNING_ON_VALGRIND && advice_guards();
	return guard_by_advice ? "madvise" : "mprotect";
}

/* mprotect() splits the mapping, and so fails near vm.max_map_count. Locked memory needs it. */
static bool guard(char *at)
{
	return (guard_by_advice && !madvise(at, GUARD_SIZE, MADV_GUARD_INSTALL)) ||
	       !mprotect(at, GUARD_SIZE, PROT_NONE);
}

static struct stack_chunk *map_chunk(size_t slot)
{
	unsigned capacity = slot < CHUNK_BYTES ? CHUNK_BYTES / slot : 1;
	size_t bytes = GUARD_SIZE + capacity * slot;
	struct stack_chunk *chunk = map(bytes);

	_Static_assert(sizeof(*chunk) + CHUNK_BYTES / GUARD_SIZE * sizeof(struct stack) <=
			       GUARD_SIZE,
		       "the descriptors fit in front of the first guard");
	if (!chunk)
		return NULL;
	madvise(chunk, bytes, MADV_NOHUGEPAGE); /* One touched page must not become 2 MiB. */
	chunk->bytes = bytes;
	chunk->capacity = capacity;
	chunk->uncarved = (char *)chunk + GUARD_SIZE;
	return chunk;
}

static struct stack *carve(unsigned size_class)
{
	struct size_class *pool = &classes[size_class];
	struct stack_chunk *chunk = pool->chunks;
	size_t size = stack_size(size_class);

	if (!chunk || chunk->carved == chunk->capacity) {
		chunk = map_chunk(GUARD_SIZE + size);
		if (!chunk)
			return NULL;
		chunk->next = pool->chunks;
		pool->chunks = chunk;
	}
	if (!guard(chunk->uncarved))
		return NULL;

	struct stack *stack = &chunk->stacks[chunk->carved++];

	stack->low = chunk->uncarved + GUARD_SIZE;
	stack->top = stack->low + size - (size_t)(chunk->carved % COLOURS) * 2 * CACHE_LINE;
	stack->size_class = size_class;
	stack->valgrind_id = VALGRIND_STACK_REGISTER(stack->low, stack->low + size);
	chunk->uncarved = stack->low + size;
	return stack;
}

static struct stack *pop_dirty(struct size_class *pool)
{
	return stack_pop(pool->young.first ? &pool->young : &pool->old);
}

struct stack *rt_stack_from_pool(unsigned size_class, struct stack_list *refill)
{
	struct size_class *pool = &classes[size_class];

	spin_lock(&lock);

	struct stack *stack = pop_dirty(pool), *more;

	while (refill && refill->count < REFILL && (more = pop_dirty(pool)))
		stack_push(refill, more);
	if (!stack)
		stack = stack_pop(&pool->clean);
	if (!stack)
		stack = carve(size_class);
	spin_unlock(&lock);
	return stack;
}

/* Called with the lock, and drops it meanwhile. Guards outlast the advice. */
static void clean(struct stack *stack)
{
	if (stack->dirty) {
		spin_unlock(&lock);
		madvise(stack->low, stack_size(stack->size_class), MADV_DONTNEED);
		stack->dirty = false;
		spin_lock(&lock);
	}
	stack_push(&classes[stack->size_class].clean, stack);
}

static void give(struct stack *stack)
{
	struct size_class *pool = &classes[stack->size_class];

	if (stack->dirty && pool->young.count + pool->old.count < DIRTY_MAX)
		stack_push(&pool->young, stack);
	else
		clean(stack);
}

void rt_stack_to_pool(struct stack *stack)
{
	spin_lock(&lock);
	give(stack);
	spin_unlock(&lock);
}

void rt_stack_spill(struct stack_list *list, unsigned keep)
{
	if (list->count <= keep)
		return;
	spin_lock(&lock);
	while (list->count > keep)
		give(stack_pop(list));
	spin_unlock(&lock);
}

void rt_stacks_age(void)
{
	spin_lock(&lock);
	for (struct size_class *pool = classes; pool < classes + STACK_CLASSES; pool++) {
		while (pool->old.first)
			clean(stack_pop(&pool->old));
		pool->old = pool->young;
		pool->young = (struct stack_list){ 0 };
	}
	spin_unlock(&lock);
}

void rt_stacks_destroy(void)
{
	for (struct size_class *pool = classes; pool < classes + STACK_CLASSES; pool++) {
		for (struct stack_chunk *chunk = pool->chunks, *next; chunk; chunk = next) {
			next = chunk->next;
			for (unsigned i = 0; i < chunk->carved; i++)
				VALGRIND_STACK_DEREGISTER(chunk->stacks[i].valgrind_id);
#if WITH_ASAN
			__asan_unpoison_memory_region(chunk, chunk->bytes);
#endif
			munmap(chunk, chunk->bytes);
		}
	}
	memset(classes, 0, sizeof(classes));
}
