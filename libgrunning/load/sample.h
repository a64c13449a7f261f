/*
 * A sample of a stream of amounts, in fixed memory: the priority sampling of Duffield, Lund and
 * Thorup. An amount's priority is itself over a random number in (0, 1], and the highest are kept.
 * Each then stands for itself or for `threshold`, whichever is more, and a sum over any subset is
 * unbiased. One long request cannot be missed, and a short stream is kept whole.
 */
#ifndef GRUNNING_LOAD_SAMPLE_H
#define GRUNNING_LOAD_SAMPLE_H

#include <grunning/load.h>

#define SAMPLE_SIZE 2048

/* Time that was used at one position in a key's range. */
struct observation {
	uint64_t key;
	int64_t priority;
	int64_t nanos; /* 0 once it is forgotten */
	int64_t age;
	size_t length;
	unsigned char position[GRUNNING_LOAD_POSITION_MAX];
};

/* All zeros is empty. */
struct sample {
	int64_t threshold; /* the highest priority that was left out; may be read without a lock */
	size_t count;
	struct observation heap[SAMPLE_SIZE]; /* the lowest priority first */
};

/* `draw` must differ from call to call. */
int64_t gr_sample_priority(int64_t nanos, uint64_t draw);

void gr_sample_clear(struct sample *sample);
void gr_sample_add(struct sample *sample, const struct observation *observation);
void gr_sample_forget(struct sample *sample, uint64_t key);
void gr_sample_rename(struct sample *sample, uint64_t from, uint64_t to);

/* Copies the key's observations, each with the time that it stands for. Returns how many. */
size_t gr_sample_copy(const struct sample *sample, uint64_t key, struct observation *out);

/* Sorts such copies, and finds their median. Errors as for grunning_load_find_split(). */
int gr_sample_halve(struct observation *copies, size_t count, struct grunning_split_point *out);

#endif
