/*
 * Stacks, carved from large mappings that reserve no memory:
 *
 *     low                                                                   high
 *     | descriptors | guard | stack ....... | guard | stack ....... | guard | ...
 *                            ^low            ^low + size, where it starts
 *
 * A guard is 64 KiB because libc has frames of 33 KiB, which would jump a single page. A free stack
 * goes to its processor's cache, from there to the pool, and loses its pages if it lies unused.
 */
#ifndef GRT_STACK_H
#define GRT_STACK_H

#include "runtime/stack/fiber.h"

#define GUARD_SIZE ((size_t)64 << 10)
#define STACK_SIZE_MIN ((size_t)16 << 10)
#define STACK_CLASSES 17 /* powers of two, up to 1 GiB */
#define STACK_CACHE_MAX 64

struct stack {
	char *low;
	char *top; /* a little under low + size, so that the tops of stacks differ in cache set */
	struct stack *next;
	unsigned valgrind_id;
	uint8_t size_class;
	bool dirty; /* it has been run on since its pages were last given back */
};

struct stack_list {
	struct stack *first;
	unsigned count;
};

struct stack_cache {
	struct stack_list free[STACK_CLASSES];
};

static inline size_t stack_size(unsigned size_class)
{
	return STACK_SIZE_MIN << size_class;
}

/* The smallest class that holds `size`; STACK_CLASSES if none does. */
static inline unsigned stack_class(size_t size)
{
	unsigned size_class = 0;

	while (size_class < STACK_CLASSES && stack_size(size_class) < size)
		size_class++;
	return size_class;
}

static ALWAYS_INLINE void stack_push(struct stack_list *list, struct stack *stack)
{
	stack->next = list->first;
	list->first = stack;
	list->count++;
}

static ALWAYS_INLINE struct stack *stack_pop(struct stack_list *list)
{
	struct stack *stack = list->first;

	if (stack) {
		list->first = stack->next;
		list->count--;
	}
	return stack;
}

/* Finds out how stacks can be guarded, and says so. */
const char *rt_stacks_init(void);

/* Unmaps every stack. */
void rt_stacks_destroy(void);

/* A guarded stack, or NULL. Moves some more into `refill`, unless that is NULL. */
struct stack *rt_stack_from_pool(unsigned size_class, struct stack_list *refill);
void rt_stack_to_pool(struct stack *stack);

/* Moves all but `keep` stacks to the pool. */
void rt_stack_spill(struct stack_list *list, unsigned keep);

/* Gives back the pages of stacks that have lain in the pool since the last call. */
void rt_stacks_age(void);

static ALWAYS_INLINE struct stack *stack_get(struct stack_cache *cache, unsigned size_class)
{
	struct stack *stack = stack_pop(&cache->free[size_class]);

	return likely(stack) ? stack : rt_stack_from_pool(size_class, &cache->free[size_class]);
}

/* The stack may still be in use, as long as the cache's lock is held until it is not. */
static ALWAYS_INLINE void stack_put(struct stack_cache *cache, struct stack *stack)
{
	struct stack_list *list = &cache->free[stack->size_class];

	if (unlikely(list->count >= STACK_CACHE_MAX))
		rt_stack_spill(list, STACK_CACHE_MAX / 2);
	stack_push(list, stack);
}

/*
 * A thread gets its stack when it is spawned, so that only the spawn can fail. At its first run it
 * trades an untouched one for a warm one. A burst of short threads then dirties a few stacks only.
 */
static ALWAYS_INLINE struct stack *stack_warm(struct stack_cache *cache, struct stack *stack)
{
	if (unlikely(!stack->dirty)) {
		struct stack *warm = stack_pop(&cache->free[stack->size_class]);

		if (warm) {
			rt_stack_to_pool(stack);
			return warm;
		}
		stack->dirty = true;
	}
	return stack;
}

#endif
