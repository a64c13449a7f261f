/*
 * Load by a key that cuts across accounts, such as a range or a shard: CPU rates over a sliding
 * window, for any number of keys in fixed memory.
 *
 * Calls return 0 or -errno. A rate is in nanoseconds per second, so 1e9 is one whole CPU. Any
 * thread may make any call, and none switches green threads.
 */
#ifndef GRUNNING_LOAD_H
#define GRUNNING_LOAD_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct grunning_load grunning_load;

#define GRUNNING_LOAD_CAPACITY_MAX (1 << 20)

/* Zero means the default. Set `size` to the struct's sizeof. */
struct grunning_load_opts {
	size_t size;

	/* A rate covers this long, and up to an eighth more. 10 s; at least 1 ms. */
	int64_t window_ns;

	/*
	 * With up to twice this many keys, rates are exact. With more, the error of a key's rate is
	 * at most the total rate over `capacity`. 1,024; memory is about 600 bytes for each.
	 */
	size_t capacity;

	/* The time in nanoseconds, for simulations and tests. By default, the wall clock. */
	int64_t (*now)(void *arg);
	void *now_arg;
};

/* The true rate is between `rate` and `rate + error`, both rounded down. */
struct grunning_load_entry {
	uint64_t key;
	int64_t rate;
	int64_t error;
};

/* `opts` may be NULL. Pair with grunning_load_destroy(). -EINVAL, -E2BIG, -ENOMEM. */
int grunning_load_create(grunning_load **out, const struct grunning_load_opts *opts);

/* No call on it may be in progress. */
void grunning_load_destroy(grunning_load *tracker);

/*
 * Adds time to `key` at this instant; usually the difference of two grunning_cpu_time() readings.
 * Does not allocate. -EINVAL if it is negative.
 */
int grunning_load_add(grunning_load *tracker, uint64_t key, int64_t nanos);

/* Any key may be read, also one that was never added. */
int grunning_load_read(grunning_load *tracker, uint64_t key, struct grunning_load_entry *out);

/* The rate of all keys together. */
int64_t grunning_load_total(grunning_load *tracker);

/* Stores up to `max` keys, highest `rate` first, and returns how many. -ENOMEM. */
int grunning_load_top(grunning_load *tracker, struct grunning_load_entry *out, size_t max);

/*
 * The next three rewrite the past, so that a rate is right at once, and not a window later. They
 * carry errors along with rates: an entry still holds the truth, but may exceed the bound above.
 */

/* Gives `share` of the key's load, from 0 to 1, to `new_key`. -EINVAL. */
int grunning_load_split(grunning_load *tracker, uint64_t key, uint64_t new_key, double share);

/* Gives all of the load of `from` to `into`. -EINVAL if they are equal. */
int grunning_load_merge(grunning_load *tracker, uint64_t into, uint64_t from);

/* As if the key had always had this rate: 0 if it leaves, its old rate if it comes. -EINVAL. */
int grunning_load_set(grunning_load *tracker, uint64_t key, int64_t rate);

/*
 * Where to split a hot range. A position is a place within a key's range, such as a row's key.
 * Positions are ordered as by memcmp(), a prefix first; so write numbers big-endian.
 */

#define GRUNNING_LOAD_POSITION_MAX 128 /* bytes; the rest of a longer one is ignored */

/*
 * grunning_load_add(), for time that was used at `position`. The first call allocates 3 MB for a
 * sample of positions; with -ENOMEM the time is still added. -EINVAL.
 */
int grunning_load_add_at(grunning_load *tracker, uint64_t key, int64_t nanos, const void *position,
			 size_t length);

/* Set `size` to the struct's sizeof. */
struct grunning_split_point {
	size_t size;
	double share; /* of the time, from `position` on; what grunning_load_split() takes */
	size_t length;
	unsigned char position[GRUNNING_LOAD_POSITION_MAX]; /* the first of the new range */
};

/*
 * Finds the position that comes nearest to halving the key's time over the window. A split or a
 * set forgets the key's positions, and a merge keeps them.
 * -EAGAIN (too few of its positions are in the sample), -ENOENT (no split would leave each side a
 * quarter: one position is hot, or the load moves along the range), -EINVAL, -ENOMEM.
 */
int grunning_load_find_split(grunning_load *tracker, uint64_t key,
			     struct grunning_split_point *out);

#ifdef __cplusplus
}
#endif

#endif
