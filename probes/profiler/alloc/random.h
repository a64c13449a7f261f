/* Random numbers for sampling: SplitMix64, for which any seed will do. */
#ifndef GRUNNING_ALLOC_RANDOM_H
#define GRUNNING_ALLOC_RANDOM_H

#include <stdint.h>

#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

static inline uint64_t random_below(uint64_t *state, uint64_t bound)
{
	uint64_t bits = *state += GOLDEN_RATIO;

	bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
	return (uint64_t)((unsigned __int128)(bits ^ bits >> 31) * bound >> 64);
}

/* Rounds up or down by chance, so that a sum of such quotients has no bias. */
static inline uint64_t random_quotient(uint64_t *state, uint64_t dividend, uint64_t divisor)
{
	return dividend / divisor + (random_below(state, divisor) < dividend % divisor);
}

#endif
