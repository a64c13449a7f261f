/* Growing arrays, and sorted arrays of structs that begin with `uint64_t start, end`. */
#ifndef GRUNNING_SYMBOLIZE_ARRAY_H
#define GRUNNING_SYMBOLIZE_ARRAY_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

/* Makes room for one more element. False if memory is short, and then nothing has changed. */
#define GROW(array, count, capacity) \
	((array) = array_grow(array, count, &(capacity), sizeof(*(array))), (count) < (capacity))

/* The last element that starts at or before the address, if it also ends after it; or NULL. */
#define FIND_RANGE(array, count, address) range_find(array, count, sizeof(*(array)), address)

#define SORT_RANGES(array, count) range_sort(array, count, sizeof(*(array)))

static inline void *array_grow(void *array, size_t count, size_t *capacity, size_t size)
{
	if (count < *capacity)
		return array;

	size_t wanted = count ? 2 * count : 16;
	void *larger = reallocarray(array, wanted, size);

	if (!larger)
		return array;
	*capacity = wanted;
	return larger;
}

static inline void *range_find(void *array, size_t count, size_t size, uint64_t address)
{
	uint64_t *found = NULL;

	for (size_t low = 0, high = count; low < high;) {
		size_t middle = low + (high - low) / 2;
		uint64_t *range = (uint64_t *)((char *)array + middle * size);

		if (range[0] <= address) {
			found = range;
			low = middle + 1;
		} else {
			high = middle;
		}
	}
	return found && address < found[1] ? found : NULL;
}

static inline int range_compare(const void *left, const void *right)
{
	const uint64_t *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

static inline void range_sort(void *array, size_t count, size_t size)
{
	if (count)
		qsort(array, count, size, range_compare);
}

#endif
