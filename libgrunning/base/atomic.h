/* Short names for atomic access to plain fields. Without a suffix, the order is relaxed. */
#ifndef GRUNNING_BASE_ATOMIC_H
#define GRUNNING_BASE_ATOMIC_H

#include <stdbool.h>

#define load(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define load_acquire(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define load_ordered(place) __atomic_load_n(&(place), __ATOMIC_SEQ_CST)
#define store(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELAXED)
#define store_release(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)
#define store_ordered(place, value) __atomic_store_n(&(place), value, __ATOMIC_SEQ_CST)

/* For a field with one writer and any readers: no locked instruction. */
#define bump(place, amount) store(place, (place) + (amount))

/* Locked and sequentially consistent. add_fetch() returns the new value. */
#define add_fetch(place, amount) __atomic_add_fetch(&(place), amount, __ATOMIC_SEQ_CST)
#define exchange(place, value) __atomic_exchange_n(&(place), value, __ATOMIC_SEQ_CST)
#define compare_exchange(place, expected, value)                                        \
	__atomic_compare_exchange_n(&(place), expected, value, false, __ATOMIC_SEQ_CST, \
				    __ATOMIC_SEQ_CST)

/* Orders this thread's accesses against its own signal handlers. */
#define signal_fence() __atomic_signal_fence(__ATOMIC_SEQ_CST)

#endif
