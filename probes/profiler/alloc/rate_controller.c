/*
 * Each adjustment answers two questions. How many samples a second does the target pay for, with
 * what has been saved or overspent? And which interval would have given that many, had it held over
 * the recent past?
 *
 * Nothing here may divide by zero or underflow: the program may trap on those.
 */
#include "probes/profiler/alloc/rate_controller.h"

#include <stdbool.h>

#define BATCH_MAX 32
#define BATCHES_PER_SECOND 8 /* at least, when the target pays for few samples */
#define MEMORY_BATCHES 2     /* the moving sums reach about this far back */

#define COST_GUESS (10.0 * MICROSECOND)
#define COST_MEMORY 32	/* readings */
#define COST_OUTLIER 16 /* times the average */
#define COSTLY_MAX 32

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
static double affordable_rate(const struct rate_controller *controller)
{
	return controller->target / controller->cost;
}

static double allowed_rate(const struct rate_controller *controller)
{
	if (controller->debt < 0)
		return (controller->target - controller->debt / SPENDING_TIME) / controller->cost;

	double halvings =
		smaller(controller->debt / (controller->cost * controller->batch * DEBT_BATCHES),
			HALVINGS_MAX);
	unsigned whole = (unsigned)halvings;

	return affordable_rate(controller) / (1U << whole) / (1 + halvings - whole);
}

static void choose_batch(struct rate_controller *controller)
{
	double batch = affordable_rate(controller) * SECOND / BATCHES_PER_SECOND;

	controller->batch = (unsigned)smaller(larger(batch, 2), BATCH_MAX);
}

void rate_controller_start(struct rate_controller *controller, double target, int64_t now)
{
	*controller = (struct rate_controller){
		.interval = 1,
		.target = target,
		.cost = COST_GUESS,
		.adjusted_at = now,
	};
	choose_batch(controller);
}

/*
 * Allocations above the interval take a sample each, and the others share the rest by bytes. To
 * divide all the bytes by the samples would let one huge allocation starve every small one.
 */
static uint64_t interval_for(const struct rate_controller *controller, double samples)
{
	double bytes[SIZE_CLASSES], sum = 0; /* up to and including each class */

	for (int i = 0; i < SIZE_CLASSES; i++)
		bytes[i] = sum += controller->classes[i].bytes;
	for (int i = SIZE_CLASSES - 1; i >= 0; i--) {
		const struct size_class *class = &controller->classes[i];

		if (class->count == 0)
			continue;

		double interval = bytes[i] / samples;

		if (class->count >= samples || class->bytes / class->count < interval)
			return (uint64_t)smaller(interval + 1, INTERVAL_MAX);
		samples -= class->count;
	}
	return 1;
}

static void forget(struct rate_controller *controller, double kept)
{
	controller->span *= kept;
	for (int i = 0; i < SIZE_CLASSES; i++) {
		struct size_class *class = &controller->classes[i];
		bool stays = class->count * kept > NEGLIGIBLE;

		class->count = stays ? class->count * kept : 0;
		class->bytes = stays ? class->bytes * kept : 0;
	}
}

static void adjust(struct rate_controller *controller, int64_t now)
{
	double elapsed = (double)max64(now - controller->adjusted_at, 1);
	double memory = MEMORY_BATCHES * controller->batch;

	/* The past fades with each sample, and in a lull with each that could have been taken. */
	double news = larger(controller->samples, affordable_rate(controller) * elapsed);

	controller->debt = larger(controller->debt - controller->target * elapsed,
				  -controller->target * CREDIT_TIME);
	controller->span += elapsed;
	controller->interval =
		interval_for(controller, allowed_rate(controller) * controller->span);
	forget(controller, memory / (memory + news));
	choose_batch(controller);
	controller->adjusted_at = max64(now, controller->adjusted_at);
	controller->samples = 0;
}

void rate_controller_poll(struct rate_controller *controller, int64_t now)
{
	/* While samples seem too costly, to thin them out would only put off the decision. */
	bool has_batch = controller->samples >= controller->batch && !controller->costly;

	if (controller->interval && (has_batch || now - controller->adjusted_at >= SECOND))
		adjust(controller, now);
}

void rate_controller_count(struct rate_controller *controller, uint64_t size, uint64_t weight,
			   int64_t cost, int64_t now)
{
	struct size_class *class = &controller->classes[63 - __builtin_clzll(size)];

	class->count += (double)weight / (double)size;
	class->bytes += (double)weight;
	controller->samples++;
	controller->debt += cost_average_add(&controller->cost, (double)cost);
	if (affordable_rate(controller) * SECOND >= RATE_CONTROLLER_RATE_MIN)
		controller->costly = 0;
	else if (++controller->costly >= COSTLY_MAX)
		controller->interval = 0;
	rate_controller_poll(controller, now);
}
