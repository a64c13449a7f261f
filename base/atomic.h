/* Short names for atomic access to plain fields. Without a suffix, the order is relaxed. */
#ifndef GRUNNING_BASE_ATOMIC_H
#define GRUNNING_BASE_ATOMIC_H

#include "base/compiler.h"

#include <stdbool.h>

#define load(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define load_acquire(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define load_ordered(place) __atomic_load_n(&(place), __ATOMIC_SEQ_CST)
#define store(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELAXED)
#define store_release(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)
#define store_ordered(place, value) __atomic_store_n(&(place), value, __ATOMIC_SEQ_CST)

/*
 * For a field with one writer and any readers: no locked instruction. The local_*() forms are also
 * atomic against the writer's own signal handlers.
 */
#if defined(__x86_64__) && !WITH_TSAN && !defined(__clang_analyzer__)
/* Compilers spend three instructions on this, and a switch has twenty of them. */
#define bump(place, amount)                                                                       \
	__extension__({                                                                           \
		_Static_assert(sizeof(place) >= 4, "a word");                                     \
		if (sizeof(place) == 8)                                                           \
			__asm__ volatile("addq %q1, %0" : "+m"(place) : "er"((int64_t)(amount))); \
		else                                                                              \
			__asm__ volatile("addl %k1, %0" : "+m"(place) : "er"((int32_t)(amount))); \
	})
#define bump_release(place, amount)  \
	__extension__({              \
		signal_fence();      \
		bump(place, amount); \
	})
#define local_add(place, amount) bump(place, amount)

/*
 * load_acquire() for a word that is only tested, once, after a fence. Compilers never fold an
 * atomic load into its test, and a switch has a dozen such tests.
 */
#define load_flag(place) (place)

/* store() for a word that may go with its neighbour in one instruction, between two fences. */
#define store_merged(place, value) ((void)((place) = (value)))

static ALWAYS_INLINE bool local_compare_exchange(int64_t *place, int64_t expected, int64_t value)
{
	bool equal;

	__asm__ volatile("cmpxchgq %3, %1"
			 : "=@ccz"(equal), "+m"(*place), "+a"(expected)
			 : "r"(value)
			 : "memory");
	return equal;
}
#else
#define local_add(place, amount) ((void)__atomic_fetch_add(&(place), amount, __ATOMIC_RELAXED))

static ALWAYS_INLINE bool local_compare_exchange(int64_t *place, int64_t expected, int64_t value)
{
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	return __atomic_compare_exchange_n(place, &expected, value, false, __ATOMIC_RELAXED,
					   __ATOMIC_RELAXED);
}

#define load_flag(place) load_acquire(place)
#define store_merged(place, value) store(place, value)
#define bump(place, amount) store(place, (place) + (amount))
#define bump_release(place, amount) store_release(place, (place) + (amount))
#endif

/* Locked and sequentially consistent. add_fetch() returns the new value. */
#define add_fetch(place, amount) __atomic_add_fetch(&(place), amount, __ATOMIC_SEQ_CST)
#define exchange(place, value) __atomic_exchange_n(&(place), value, __ATOMIC_SEQ_CST)
#define compare_exchange(place, expected, value)                                        \
	__atomic_compare_exchange_n(&(place), expected, value, false, __ATOMIC_SEQ_CST, \
				    __ATOMIC_SEQ_CST)

/* Orders this thread's accesses against its own signal handlers. */
#define signal_fence() __atomic_signal_fence(__ATOMIC_SEQ_CST)

#endif
