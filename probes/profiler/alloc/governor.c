/*
 * Each adjustment answers two questions. How many samples a second does the target pay for, with
 * what has been saved or overspent? And which interval would have given that many, had it held over
 * the recent past?
 *
 * Nothing here may divide by zero or underflow: the program may trap on those.
 */
#include "probes/profiler/alloc/governor.h"

#include <stdbool.h>

#define BATCH_MAX 32
#define BATCHES_PER_SECOND 8 /* at least, when the target pays for few samples */
#define MEMORY_BATCHES 2     /* the moving sums reach about this far back */

#define COST_GUESS (10.0 * MICROSECOND)
#define COST_MEMORY 32	/* readings */
#define COST_OUTLIER 16 /* times the average */
#define DEAR_MAX 32

/* The rate is halved for each time that the debt holds the cost of this many batches. */
#define DEBT_BATCHES 4
#define HALVINGS_MAX 6

/* What a lull leaves unspent is kept for a spike: this much at most, and spent this fast. */
#define CREDIT_TIME (250.0 * MILLISECOND)
#define SPENDING_TIME (50.0 * MILLISECOND)

#define NEGLIGIBLE 1e-6
#define INTERVAL_MAX 0x1p48

static double smaller(double a, double b)
{
	return a < b ? a : b;
}

static double larger(double a, double b)
{
	return a > b ? a : b;
}

double cost_average_add(double *average, double reading)
{
	if (*average == 0)
		*average = COST_GUESS;
	reading = smaller(larger(reading, 1), COST_OUTLIER * *average);
	*average += (reading - *average) / COST_MEMORY;
	return reading;
}

/* In samples a nanosecond. */
static double affordable_rate(const struct governor *governor)
{
	return governor->target / governor->cost;
}

static double allowed_rate(const struct governor *governor)
{
	if (governor->debt < 0)
		return (governor->target - governor->debt / SPENDING_TIME) / governor->cost;

	double halvings = smaller(
		governor->debt / (governor->cost * governor->batch * DEBT_BATCHES), HALVINGS_MAX);
	unsigned whole = (unsigned)halvings;

	return affordable_rate(governor) / (1U << whole) / (1 + halvings - whole);
}

static void choose_batch(struct governor *governor)
{
	double batch = affordable_rate(governor) * SECOND / BATCHES_PER_SECOND;

	governor->batch = (unsigned)smaller(larger(batch, 2), BATCH_MAX);
}

void governor_start(struct governor *governor, double target, int64_t now)
{
	*governor = (struct governor){
		.interval = 1,
		.target = target,
		.cost = COST_GUESS,
		.adjusted_at = now,
	};
	choose_batch(governor);
}

/*
 * Allocations above the interval take a sample each, and the others share the rest by bytes. To
 * divide all the bytes by the samples would let one huge allocation starve every small one.
 */
static uint64_t interval_for(const struct governor *governor, double samples)
{
	double bytes[SIZE_CLASSES], sum = 0; /* up to and including each class */

	for (int i = 0; i < SIZE_CLASSES; i++)
		bytes[i] = sum += governor->classes[i].bytes;
	for (int i = SIZE_CLASSES - 1; i >= 0; i--) {
		const struct size_class *class = &governor->classes[i];

		if (class->count == 0)
			continue;

		double interval = bytes[i] / samples;

		if (class->count >= samples || class->bytes / class->count < interval)
			return (uint64_t)smaller(interval + 1, INTERVAL_MAX);
		samples -= class->count;
	}
	return 1;
}

static void forget(struct governor *governor, double kept)
{
	governor->span *= kept;
	for (int i = 0; i < SIZE_CLASSES; i++) {
		struct size_class *class = &governor->classes[i];
		bool stays = class->count * kept > NEGLIGIBLE;

		class->count = stays ? class->count * kept : 0;
		class->bytes = stays ? class->bytes * kept : 0;
	}
}

static void adjust(struct governor *governor, int64_t now)
{
	double elapsed = (double)max64(now - governor->adjusted_at, 1);
	double memory = MEMORY_BATCHES * governor->batch;

	/* The past fades with each sample, and in a lull with each that could have been taken. */
	double news = larger(governor->samples, affordable_rate(governor) * elapsed);

	governor->debt = larger(governor->debt - governor->target * elapsed,
				-governor->target * CREDIT_TIME);
	governor->span += elapsed;
	governor->interval = interval_for(governor, allowed_rate(governor) * governor->span);
	forget(governor, memory / (memory + news));
	choose_batch(governor);
	governor->adjusted_at = max64(now, governor->adjusted_at);
	governor->samples = 0;
}

void governor_poll(struct governor *governor, int64_t now)
{
	/* While samples seem too dear, to thin them out would only put off the verdict. */
	bool has_batch = governor->samples >= governor->batch && !governor->dear;

	if (governor->interval && (has_batch || now - governor->adjusted_at >= SECOND))
		adjust(governor, now);
}

void governor_count(struct governor *governor, uint64_t size, uint64_t weight, int64_t cost,
		    int64_t now)
{
	struct size_class *class = &governor->classes[63 - __builtin_clzll(size)];

	class->count += (double)weight / (double)size;
	class->bytes += (double)weight;
	governor->samples++;
	governor->debt += cost_average_add(&governor->cost, (double)cost);
	if (affordable_rate(governor) * SECOND >= GOVERNOR_RATE_MIN)
		governor->dear = 0;
	else if (++governor->dear >= DEAR_MAX)
		governor->interval = 0;
	governor_poll(governor, now);
}
