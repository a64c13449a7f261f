/* Keeping a weighted sample of positions, and finding the one that halves it. */
#include "libgrunning/load/sample.h"

#include "base/atomic.h"
#include "base/compiler.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define OBSERVATIONS_MIN 64
#define SHARE_MIN 0.25 /* for each side */

/* The draw is mixed as in SplitMix64. */
int64_t gr_sample_priority(int64_t nanos, uint64_t draw)
{
	draw *= UINT64_C(0x9e3779b97f4a7c15);
	draw = (draw ^ draw >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	draw = (draw ^ draw >> 27) * UINT64_C(0x94d049bb133111eb);

	double priority = (double)nanos * 0x1p53 / (double)((draw >> 11) + 1);

	return priority < 0x1p63 ? (int64_t)priority : INT64_MAX;
}

void gr_sample_clear(struct sample *sample)
{
	sample->count = 0;
	store(sample->threshold, 0);
}

static size_t sift_up(struct observation *heap, size_t hole, int64_t priority)
{
	for (; hole && heap[(hole - 1) / 2].priority > priority; hole = (hole - 1) / 2)
		heap[hole] = heap[(hole - 1) / 2];
	return hole;
}

/* From the top of a full heap. */
static size_t sift_down(struct observation *heap, int64_t priority)
{
	size_t hole = 0;

	for (size_t child; (child = 2 * hole + 1) < SAMPLE_SIZE; hole = child) {
		if (child + 1 < SAMPLE_SIZE && heap[child + 1].priority < heap[child].priority)
			child++;
		if (heap[child].priority >= priority)
			break;
		heap[hole] = heap[child];
	}
	return hole;
}

void gr_sample_add(struct sample *sample, const struct observation *observation)
{
	struct observation *heap = sample->heap;
	int64_t priority = observation->priority;

	if (sample->count < SAMPLE_SIZE) {
		heap[sift_up(heap, sample->count++, priority)] = *observation;
		return;
	}
	store(sample->threshold, max64(sample->threshold, min64(priority, heap->priority)));
	if (priority > heap->priority)
		heap[sift_down(heap, priority)] = *observation;
}

void gr_sample_forget(struct sample *sample, uint64_t key)
{
	for (size_t i = 0; i < sample->count; i++)
		if (sample->heap[i].key == key)
			sample->heap[i].nanos = 0;
}

void gr_sample_rename(struct sample *sample, uint64_t from, uint64_t to)
{
	for (size_t i = 0; i < sample->count; i++)
		if (sample->heap[i].key == from)
			sample->heap[i].key = to;
}

size_t gr_sample_copy(const struct sample *sample, uint64_t key, struct observation *out)
{
	size_t count = 0;

	for (const struct observation *at = sample->heap; at < sample->heap + sample->count; at++) {
		if (at->key == key && at->nanos) {
			out[count] = *at;
			out[count++].nanos = max64(at->nanos, sample->threshold);
		}
	}
	return count;
}

static int by_position(const void *left, const void *right)
{
	const struct observation *a = left, *b = right;
	int order = memcmp(a->position, b->position, a->length < b->length ? a->length : b->length);

	return order ? order : (a->length > b->length) - (a->length < b->length);
}

/* Of those from the age `since` on. */
static double time_of(const struct observation *copies, size_t count, int64_t since)
{
	double sum = 0;

	for (size_t i = 0; i < count; i++)
		if (copies[i].age >= since)
			sum += (double)copies[i].nanos;
	return sum;
}

static double share_from(const struct observation *copies, size_t count, size_t cut, int64_t since)
{
	return time_of(copies + cut, count - cut, since) / time_of(copies, count, since);
}

static bool is_balanced(double share)
{
	return share >= SHARE_MIN && share <= 1 - SHARE_MIN;
}

static int64_t middle_age(const struct observation *copies, size_t count)
{
	int64_t first = INT64_MAX, last = 0;

	for (size_t i = 0; i < count; i++) {
		first = min64(first, copies[i].age);
		last = max64(last, copies[i].age);
	}
	return last - (last - first) / 2;
}

/* The index of the first copy on the right. Equal positions stay together. */
static size_t best_cut(const struct observation *copies, size_t count)
{
	double total = time_of(copies, count, 0), left = 0, least = total;
	size_t best = 0;

	for (size_t i = 1; i < count; i++) {
		left += (double)copies[i - 1].nanos;

		double imbalance = __builtin_fabs(total - 2 * left);

		if (imbalance < least && by_position(&copies[i - 1], &copies[i])) {
			least = imbalance;
			best = i;
		}
	}
	return best;
}

/* Appends have a median too, but all that is new lies beyond it. So the newer half must agree. */
int gr_sample_halve(struct observation *copies, size_t count, struct grunning_split_point *out)
{
	if (count < OBSERVATIONS_MIN)
		return -EAGAIN;
	qsort(copies, count, sizeof(*copies), by_position);

	size_t cut = best_cut(copies, count);

	out->share = share_from(copies, count, cut, 0);
	if (!is_balanced(out->share) ||
	    !is_balanced(share_from(copies, count, cut, middle_age(copies, count))))
		return -ENOENT;
	out->length = copies[cut].length;
	memcpy(out->position, copies[cut].position, out->length);
	return 0;
}
