/* The CPU's counter. */
#ifndef GRUNNING_BASE_COUNTER_H
#define GRUNNING_BASE_COUNTER_H

#include "base/compiler.h"

typedef int64_t ticks_t;

/* Not ordered against loads and stores around it; that would double its cost. */
static ALWAYS_INLINE ticks_t counter_read(void)
{
#ifdef __x86_64__
	uint64_t low, high;

	__asm__ volatile("rdtsc" : "=a"(low), "=d"(high) : : "memory");
	return (ticks_t)(high << 32 | low);
#else
	ticks_t ticks;

	__asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks) : : "memory");
	return ticks;
#endif
}

#endif
