/*
 * A sliding window of summaries, one for each eighth of it and one for the eighth in progress.
 *
 * Adders append to the lane of their CPU, and so do not meet. Whoever needs the summaries, or finds
 * a lane full, takes the mutex and empties lanes into them. The mutex comes before a lane's lock.
 * The holder of either is busy, so it is never preempted with the lock, and it never calls
 * malloc().
 *
 * Each step also has a sample of positions. Most are below its threshold, and need no mutex.
 */
#include <grunning/load.h>

#include "base/sized.h"
#include "base/spinlock.h"
#include "libgrunning/ledger/init.h"
#include "libgrunning/ledger/worker.h"
#include "libgrunning/load/sample.h"
#include "libgrunning/load/summary.h"

#include <pthread.h>
#include <sys/random.h>

#define STEPS 8
#define SLOTS (STEPS + 1)
#define LANES_MAX 64
#define LANE_LENGTH 64

struct addition {
	uint64_t key;
	int64_t nanos;
	int64_t age;
};

struct lane {
	spinlock lock;
	unsigned count;
	uint64_t draws; /* counts up from a random number; atomic */
	struct addition additions[LANE_LENGTH];
} CACHE_ALIGNED;

/* Time is an age, in nanoseconds since the creation. Step n has the ages from n * step_ns. */
struct grunning_load {
	int64_t (*now)(void *arg);
	void *now_arg;
	int64_t born; /* by now(), or else in ticks */
	int64_t step_ns;
	int64_t step_began; /* for adders; stored under the mutex, once a step */
	unsigned lane_mask;
	struct sample *samples; /* like `slots`, and under the mutex; set at the first position */

	pthread_mutex_t mutex CACHE_ALIGNED; /* guards the rest */
	int64_t age;			     /* the highest that was seen */
	int64_t step;			     /* that it lies in */
	struct summary slots[SLOTS];	     /* by step, modulo their number */

	struct lane lanes[];
};

/* If the clock goes back, time stands still, and nothing that is added is lost. */
static int64_t read_age(const grunning_load *tracker)
{
	int64_t age = tracker->now ? grunning_elapsed(tracker->born, tracker->now(tracker->now_arg))
				   : ticks_to_ns(clock_not_before(tracker->born) - tracker->born);

	return max64(age, load(tracker->step_began));
}

static void advance(grunning_load *tracker, int64_t age)
{
	if (age <= tracker->age)
		return;
	tracker->age = age;
	if (likely(age - tracker->step_began < tracker->step_ns))
		return;

	int64_t step = age / tracker->step_ns;
	struct sample *samples = load_acquire(tracker->samples);

	for (int64_t fresh = max64(tracker->step + 1, step - STEPS); fresh <= step; fresh++) {
		gr_summary_clear(&tracker->slots[fresh % SLOTS]);
		if (samples)
			gr_sample_clear(&samples[fresh % SLOTS]);
	}
	tracker->step = step;
	store_release(tracker->step_began, step * tracker->step_ns);
}

static void record(grunning_load *tracker, const struct addition *addition)
{
	advance(tracker, addition->age);

	int64_t step = tracker->step;

	if (unlikely(addition->age < tracker->step_began))
		step = addition->age / tracker->step_ns;
	if (unlikely(step < tracker->step - STEPS))
		return; /* It lay in its lane until it left the window. */

	struct summary *slot = &tracker->slots[step % SLOTS];

	slot->total = add_saturating(slot->total, addition->nanos);
	bounds_add(gr_summary_open(slot, addition->key),
		   (struct bounds){ addition->nanos, addition->nanos });
}

/* Under the mutex. */
static void empty_lane(grunning_load *tracker, struct lane *lane)
{
	struct addition additions[LANE_LENGTH];

	spin_lock(&lane->lock);
	unsigned count = lane->count;

	memcpy(additions, lane->additions, count * sizeof(*additions));
	lane->count = 0;
	spin_unlock(&lane->lock);
	for (unsigned i = 0; i < count; i++)
		record(tracker, &additions[i]);
}

/* Takes the mutex, and brings the summaries up to the present. */
static void begin(grunning_load *tracker)
{
	int64_t age = read_age(tracker);

	busy_begin();
	pthread_mutex_lock(&tracker->mutex);
	advance(tracker, age);
	for (unsigned lane = 0; lane <= tracker->lane_mask; lane++)
		empty_lane(tracker, &tracker->lanes[lane]);
}

static void end(grunning_load *tracker)
{
	pthread_mutex_unlock(&tracker->mutex);
	busy_end();
}

/* How long the summaries cover. A step at the least, so that a first amount is no spike. */
static int64_t span_of(const grunning_load *tracker)
{
	return max64(tracker->step_ns,
		     tracker->age - max64(0, tracker->step - STEPS) * tracker->step_ns);
}

/* value * times / over, for values that are not negative. Saturates. */
static int64_t scale(int64_t value, int64_t times, int64_t over)
{
	__int128 scaled = (__int128)value * times / over;

	return scaled > INT64_MAX ? INT64_MAX : (int64_t)scaled;
}

static struct grunning_load_entry to_rates(uint64_t key, struct bounds sum, int64_t span)
{
	int64_t rate = scale(sum.low, SECOND, span);

	return (struct grunning_load_entry){
		key, rate, grunning_elapsed(rate, scale(sum.high, SECOND, span))
	};
}

EXPORT int grunning_load_create(grunning_load **out, const struct grunning_load_opts *opts)
{
	struct grunning_load_opts options;
	int error = sized_read(&options, sizeof(options), opts);

	if (error || (error = gr_init()))
		return error;
	if (!out || (options.window_ns && options.window_ns < MILLISECOND))
		return -EINVAL;
	if (options.capacity > GRUNNING_LOAD_CAPACITY_MAX)
		return -E2BIG;

	long cpus = min64(sysconf(_SC_NPROCESSORS_CONF), LANES_MAX);
	unsigned lanes = 1;

	while (lanes < cpus)
		lanes *= 2;

	size_t size = sizeof(grunning_load) + lanes * sizeof(struct lane);
	grunning_load *tracker = aligned_alloc(CACHE_LINE, size);
	uint64_t seed;

	if (!tracker)
		return -ENOMEM;
	memset(tracker, 0, size);
	tracker->now = options.now;
	tracker->now_arg = options.now_arg;
	tracker->born = options.now ? options.now(options.now_arg) : clock_now();
	tracker->step_ns = (options.window_ns ? options.window_ns : 10 * SECOND) / STEPS;
	tracker->lane_mask = lanes - 1;
	pthread_mutex_init(&tracker->mutex, NULL);
	if (getrandom(&seed, sizeof(seed), GRND_NONBLOCK) != sizeof(seed))
		seed = (uintptr_t)tracker ^ (uint64_t)clock_now();
	for (unsigned i = 0; i < lanes; i++)
		tracker->lanes[i].draws = seed + ((uint64_t)i << 56);
	for (int i = 0; i < SLOTS; i++) {
		if (!gr_summary_init(&tracker->slots[i], options.capacity ? options.capacity : 1024,
				     seed)) {
			grunning_load_destroy(tracker);
			return -ENOMEM;
		}
	}
	*out = tracker;
	return 0;
}

EXPORT void grunning_load_destroy(grunning_load *tracker)
{
	if (!tracker)
		return;
	for (int i = 0; i < SLOTS; i++)
		gr_summary_free(&tracker->slots[i]);
	pthread_mutex_destroy(&tracker->mutex);
	free(tracker->samples);
	free(tracker);
}

static struct lane *own_lane(grunning_load *tracker)
{
	return &tracker->lanes[(unsigned)sched_getcpu() & tracker->lane_mask];
}

EXPORT int grunning_load_add(grunning_load *tracker, uint64_t key, int64_t nanos)
{
	if (unlikely(!tracker || nanos <= 0))
		return tracker && !nanos ? 0 : -EINVAL;

	struct addition addition = { key, nanos, read_age(tracker) };
	struct lane *lane = own_lane(tracker);

	busy_begin();
	spin_lock(&lane->lock);
	while (unlikely(lane->count == LANE_LENGTH)) {
		spin_unlock(&lane->lock);
		pthread_mutex_lock(&tracker->mutex);
		empty_lane(tracker, lane);
		pthread_mutex_unlock(&tracker->mutex);
		spin_lock(&lane->lock);
	}
	lane->additions[lane->count++] = addition;
	spin_unlock(&lane->lock);
	busy_end();
	return 0;
}

static struct sample *make_samples(grunning_load *tracker)
{
	struct sample *fresh = calloc(SLOTS, sizeof(*fresh)), *none = NULL;

	if (fresh && !compare_exchange(tracker->samples, &none, fresh))
		free(fresh);
	return load_acquire(tracker->samples);
}

EXPORT int grunning_load_add_at(grunning_load *tracker, uint64_t key, int64_t nanos,
				const void *position, size_t length)
{
	int error = position || !length ? grunning_load_add(tracker, key, nanos) : -EINVAL;

	if (error || !nanos)
		return error;

	struct sample *samples = load_acquire(tracker->samples);

	if (unlikely(!samples) && !(samples = make_samples(tracker)))
		return -ENOMEM;

	int64_t priority = gr_sample_priority(nanos, add_fetch(own_lane(tracker)->draws, 1));
	int64_t began = load_acquire(tracker->step_began), age = read_age(tracker);

	if (age - began < tracker->step_ns &&
	    priority <= load(samples[began / tracker->step_ns % SLOTS].threshold))
		return 0;

	struct observation observation = {
		.key = key, .priority = priority, .nanos = nanos, .age = age
	};

	observation.length =
		length < GRUNNING_LOAD_POSITION_MAX ? length : GRUNNING_LOAD_POSITION_MAX;
	if (length)
		memcpy(observation.position, position, observation.length);
	busy_begin();
	pthread_mutex_lock(&tracker->mutex);
	advance(tracker, age);
	gr_sample_add(&samples[tracker->step % SLOTS], &observation);
	end(tracker);
	return 0;
}

EXPORT int grunning_load_find_split(grunning_load *tracker, uint64_t key,
				    struct grunning_split_point *out)
{
	if (!tracker || !out || out->size < sizeof(*out))
		return -EINVAL;

	const struct sample *samples = load_acquire(tracker->samples);

	if (!samples)
		return -EAGAIN;

	struct observation *copies = malloc(sizeof(*copies) * SLOTS * SAMPLE_SIZE);
	struct grunning_split_point point = { 0 };
	size_t count = 0;

	if (!copies)
		return -ENOMEM;
	begin(tracker);
	for (int i = 0; i < SLOTS; i++)
		count += gr_sample_copy(&samples[i], key, copies + count);
	end(tracker);

	int error = gr_sample_halve(copies, count, &point);

	free(copies);
	return error ? error : sized_write(out, &point, sizeof(point));
}

EXPORT int grunning_load_read(grunning_load *tracker, uint64_t key, struct grunning_load_entry *out)
{
	struct bounds sum = { 0 };

	if (!tracker || !out)
		return -EINVAL;
	begin(tracker);
	for (int i = 0; i < SLOTS; i++)
		bounds_add(&sum, gr_summary_read(&tracker->slots[i], key));
	*out = to_rates(key, sum, span_of(tracker));
	end(tracker);
	return 0;
}

EXPORT int64_t grunning_load_total(grunning_load *tracker)
{
	int64_t total = 0;

	if (!tracker)
		return -EINVAL;
	begin(tracker);
	for (int i = 0; i < SLOTS; i++)
		total = add_saturating(total, tracker->slots[i].total);
	total = scale(total, SECOND, span_of(tracker));
	end(tracker);
	return total;
}

/* Returns how many. A key's upper bound is `floor` plus those of its entries. */
static size_t copy_entries(const grunning_load *tracker, struct entry *entries, int64_t *floor)
{
	size_t count = 0;

	for (const struct summary *slot = tracker->slots; slot < tracker->slots + SLOTS; slot++) {
		for (uint32_t i = 0; i < slot->count; i++) {
			entries[count] = slot->entries[i];
			entries[count++].sum.high -= slot->floor;
		}
		*floor = add_saturating(*floor, slot->floor);
	}
	return count;
}

/* Adders wait only for the copy. The sums by key are made in a summary too large to purge. */
EXPORT int grunning_load_top(grunning_load *tracker, struct grunning_load_entry *out, size_t max)
{
	if (!tracker || (!out && max))
		return -EINVAL;

	struct entry *entries = malloc(sizeof(*entries) * SLOTS * tracker->slots->room);
	struct summary keys;
	int64_t floor = 0;
	int count = -ENOMEM;

	if (!entries)
		return -ENOMEM;
	begin(tracker);
	size_t copied = copy_entries(tracker, entries, &floor);
	int64_t span = span_of(tracker);

	end(tracker);
	if (gr_summary_init(&keys, copied / 2 + 1, tracker->slots->seed)) {
		keys.floor = floor;
		for (size_t i = 0; i < copied; i++)
			bounds_add(gr_summary_open(&keys, entries[i].key), entries[i].sum);
		max = max < keys.count ? max : keys.count;
		gr_summary_rank(&keys, max);
		for (count = 0; count < (int)max && keys.entries[count].sum.low; count++)
			out[count] =
				to_rates(keys.entries[count].key, keys.entries[count].sum, span);
	}
	gr_summary_free(&keys);
	free(entries);
	return count;
}

static int64_t part_of(int64_t whole, double share)
{
	return share < 1 ? (int64_t)((long double)whole * share) : whole;
}

static void move_share(struct summary *slot, uint64_t from, uint64_t to, double share)
{
	if (!gr_summary_read(slot, from).high)
		return;

	struct bounds *source = gr_summary_open(slot, from);
	struct bounds moved = { part_of(source->low, share), part_of(source->high, share) };

	bounds_add(source, (struct bounds){ -moved.low, -moved.high });
	bounds_add(gr_summary_open(slot, to), moved);
}

EXPORT int grunning_load_split(grunning_load *tracker, uint64_t key, uint64_t new_key, double share)
{
	if (!tracker || key == new_key || !(share >= 0 && share <= 1))
		return -EINVAL;
	begin(tracker);
	for (int i = 0; i < SLOTS; i++)
		move_share(&tracker->slots[i], key, new_key, share);

	/* We are not told where a range was cut, and so which positions went. */
	struct sample *samples = load_acquire(tracker->samples);

	for (int i = 0; samples && share > 0 && i < SLOTS; i++) {
		if (share < 1)
			gr_sample_forget(&samples[i], key);
		else
			gr_sample_rename(&samples[i], key, new_key);
	}
	end(tracker);
	return 0;
}

EXPORT int grunning_load_merge(grunning_load *tracker, uint64_t into, uint64_t from)
{
	return grunning_load_split(tracker, from, into, 1);
}

EXPORT int grunning_load_set(grunning_load *tracker, uint64_t key, int64_t rate)
{
	if (!tracker || rate < 0)
		return -EINVAL;
	begin(tracker);

	/* Differences of running sums, so that no rounding is lost between the steps. */
	int64_t span = span_of(tracker), covered = 0, given = 0;

	for (int64_t step = max64(0, tracker->step - STEPS); step <= tracker->step; step++) {
		struct summary *slot = &tracker->slots[step % SLOTS];

		covered += min64(tracker->step_ns, span - covered);

		int64_t amount = scale(rate, covered, SECOND) - given;

		given += amount;
		if (!amount && !gr_summary_read(slot, key).high)
			continue;

		struct bounds *sum = gr_summary_open(slot, key);

		/* What the key may have had beyond its lower bound stays in the total. */
		slot->total = add_saturating(max64(0, slot->total - sum->low), amount);
		*sum = (struct bounds){ amount, amount };
	}

	struct sample *samples = load_acquire(tracker->samples);

	for (int i = 0; samples && i < SLOTS; i++)
		gr_sample_forget(&samples[i], key);
	end(tracker);
	return 0;
}
