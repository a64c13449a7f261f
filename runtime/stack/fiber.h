/* Telling ASan and TSan about switches. In other builds all of this is empty. */
#ifndef GRT_FIBER_H
#define GRT_FIBER_H

#include "base/compiler.h"

#include <stdbool.h>

#if WITH_ASAN

#include <pthread.h>
#include <sanitizer/asan_interface.h>

struct sanitizer_fiber {
	void *low;
	size_t size;
	void *fake_stack;
};

/* Frames that never returned have left their poison on a stack that is used again. */
static inline void fiber_create(struct sanitizer_fiber *fiber, void *low, size_t size)
{
	*fiber = (struct sanitizer_fiber){ .low = low, .size = size };
	__asan_unpoison_memory_region(low, size);
}

static inline void fiber_of_pthread(struct sanitizer_fiber *fiber)
{
	pthread_attr_t attr;

	*fiber = (struct sanitizer_fiber){ 0 };
	if (pthread_getattr_np(pthread_self(), &attr))
		return;
	pthread_attr_getstack(&attr, &fiber->low, &fiber->size);
	pthread_attr_destroy(&attr);
}

static ALWAYS_INLINE void fiber_leave(struct sanitizer_fiber *from, struct sanitizer_fiber *to,
				      bool for_good)
{
	__sanitizer_start_switch_fiber(for_good ? NULL : &from->fake_stack, to->low, to->size);
}

static ALWAYS_INLINE void fiber_arrive(struct sanitizer_fiber *fiber)
{
	__sanitizer_finish_switch_fiber(fiber->fake_stack, NULL, NULL);
}

#elif WITH_TSAN

#include <sanitizer/tsan_interface.h>

struct sanitizer_fiber {
	void *handle;
	void *dead; /* the fiber that ended by switching to this one */
};

static inline void fiber_create(struct sanitizer_fiber *fiber, UNUSED void *low, UNUSED size_t size)
{
	*fiber = (struct sanitizer_fiber){ .handle = __tsan_create_fiber(0) };
}

static inline void fiber_of_pthread(struct sanitizer_fiber *fiber)
{
	*fiber = (struct sanitizer_fiber){ .handle = __tsan_get_current_fiber() };
}

static ALWAYS_INLINE void fiber_leave(struct sanitizer_fiber *from, struct sanitizer_fiber *to,
				      bool for_good)
{
	to->dead = for_good ? from->handle : NULL;
	__tsan_switch_to_fiber(to->handle, 0);
}

static ALWAYS_INLINE void fiber_arrive(struct sanitizer_fiber *fiber)
{
	if (fiber->dead)
		__tsan_destroy_fiber(fiber->dead);
}

#else

struct sanitizer_fiber {
	char unused;
};

#define fiber_create(fiber, low, size) ((void)(fiber))
#define fiber_of_pthread(fiber) ((void)(fiber))
#define fiber_leave(from, to, for_good) ((void)(from), (void)(to))
#define fiber_arrive(fiber) ((void)(fiber))

#endif
#endif
