/* The recorder's windows, each with an aggregate for every type that is wanted. */
#include "probes/profiler/record/aggregator.h"

#include "base/time.h"

struct window_data {
	struct window window;
	struct aggregate aggregates[KINDS];
};

static struct window_data *data_of(struct window *window)
{
	return container_of(window, struct window_data, window);
}

/* A deschedule between two readings would look like a step, so take the tightest of a few. */
static int64_t read_offset(void)
{
	int64_t offset = 0, best = INT64_MAX;

	for (int i = 0; i < 4; i++) {
		int64_t before = read_clock(CLOCK_MONOTONIC), real = read_clock(CLOCK_REALTIME);
		int64_t spread = read_clock(CLOCK_MONOTONIC) - before;

		if (spread < best) {
			best = spread;
			offset = real - before - spread / 2;
		}
	}
	return offset;
}

static int create_aggregate(const struct aggregator *aggregator, enum kind kind,
			    struct aggregate *aggregate)
{
	const struct recorder_options *options = aggregator->options;
	const struct kind_info *info = &kind_infos[kind];
	bool is_event = kind == KIND_CPU && !options->event.is_time;
	struct profile *profile;
	int error = profile_create(&profile, is_event ? "event" : info->name);

	if (error)
		return error;
	profile_add_type(profile, info->count, "count");
	profile_add_type(profile, is_event ? options->event.name : info->weight,
			 is_event ? "count" : info->unit);
	profile->period_type = profile->types[1];
	if (1U << kind & MEMORY_KINDS) /* as in Go's, by which tools know them */
		profile->period_type.name = profile_add_string(profile, "space");
	profile->period = kind == KIND_CPU ? (int64_t)options->period : 1;
	*aggregate = (struct aggregate){
		.profile = profile,
		.kernel = aggregator->kernel,
		.memory_max = options->memory_max,
	};
	return 0;
}

static void destroy_window(struct window_data *window_data)
{
	for (enum kind kind = 0; kind < KINDS; kind++)
		profile_destroy(aggregate_finish(&window_data->aggregates[kind]));
	free(window_data);
}

static struct window *create_window(const struct aggregator *aggregator)
{
	struct window_data *window_data = calloc(1, sizeof(*window_data));

	for (enum kind kind = 0; window_data && kind < KINDS; kind++) {
		if (options_want(aggregator->options, kind) &&
		    create_aggregate(aggregator, kind, &window_data->aggregates[kind])) {
			destroy_window(window_data);
			return NULL;
		}
	}
	return window_data ? &window_data->window : NULL;
}

void aggregator_begin(struct aggregator *aggregator)
{
	aggregator->started_at = read_clock(CLOCK_MONOTONIC);
	windows_start(&aggregator->windows, aggregator->windows.open, aggregator->started_at,
		      read_offset());
}

int aggregator_open(struct aggregator *aggregator, const struct recorder_options *options,
		    struct image *kernel)
{
	*aggregator = (struct aggregator){
		.options = options,
		.kernel = kernel,
		.windows = { .period = options->window, .refresh = options->clock_refresh },
	};
	if (!(aggregator->windows.open = create_window(aggregator)))
		return -ENOMEM;
	aggregator_begin(aggregator);
	return 0;
}

void aggregator_close(struct aggregator *aggregator)
{
	for (struct window *window = aggregator->windows.oldest, *next; window; window = next) {
		next = window->next;
		destroy_window(data_of(window));
	}
}

struct aggregate *aggregator_at(struct aggregator *aggregator, enum kind kind, uint64_t time)
{
	/* The process wrote the time, and may have written anything. */
	int64_t possible =
		min64(max64((int64_t)time, aggregator->started_at), read_clock(CLOCK_MONOTONIC));

	return &data_of(windows_place(&aggregator->windows, possible))->aggregates[kind];
}

struct aggregate *aggregator_current(struct aggregator *aggregator, enum kind kind)
{
	return &data_of(aggregator->windows.open)->aggregates[kind];
}

struct aggregate *aggregator_first(struct aggregator *aggregator)
{
	return aggregator_current(aggregator, __builtin_ctz(aggregator->options->kinds));
}

void aggregator_name_program(struct aggregator *aggregator, const struct image *program)
{
	for (enum kind kind = 0; kind < KINDS; kind++)
		if (options_want(aggregator->options, kind))
			aggregate_name_program(aggregator_current(aggregator, kind), program);
}

void aggregator_warn(struct aggregator *aggregator, const struct problem *why)
{
	if (!aggregator->totals.warning.text[0])
		aggregator->totals.warning = *why;
}

bool aggregator_prepare(struct aggregator *aggregator)
{
	if (!(aggregator->next = create_window(aggregator)))
		aggregator->totals.error =
			fail(&aggregator->totals.failure, -ENOMEM, "no memory for the next window");
	return aggregator->next;
}

void aggregator_cut(struct aggregator *aggregator, int64_t end, uint64_t lost)
{
	/* Buffers are shared, so nobody knows of which type a lost sample was. */
	aggregator_first(aggregator)->profile->lost = lost - aggregator->lost_before;
	aggregator->lost_before = lost;
	windows_cut(&aggregator->windows, aggregator->next, end, read_offset());
	if (!aggregator->next)
		windows_advance(&aggregator->windows, INT64_MAX);
	aggregator->next = NULL;
}

static void add_aggregate(struct aggregator_totals *totals, const struct aggregate *aggregate)
{
	totals->samples += aggregate->samples;
	totals->weight += aggregate->weight;
	totals->merged_accounts += aggregate->merged_accounts;
	totals->coarsened += aggregate->coarsened;
}

struct aggregator_totals aggregator_totals(const struct aggregator *aggregator)
{
	struct aggregator_totals totals = aggregator->totals;

	for (struct window *window = aggregator->windows.oldest; window; window = window->next)
		for (enum kind kind = 0; kind < KINDS; kind++)
			add_aggregate(&totals, &data_of(window)->aggregates[kind]);
	totals.late = aggregator->windows.late;
	return totals;
}

bool aggregator_take(struct aggregator *aggregator, int64_t now, struct finished_window *finished)
{
	struct window *window = windows_take(&aggregator->windows, now);

	if (!window)
		return false;

	const struct recorder_options *options = aggregator->options;
	struct window_data *window_data = data_of(window);

	for (enum kind kind = 0; kind < KINDS; kind++) {
		struct aggregate *aggregate = &window_data->aggregates[kind];
		struct profile *profile = finished->profiles[kind] = aggregate_finish(aggregate);

		finished->samples[kind] = aggregate->samples;
		if (!profile)
			continue;
		add_aggregate(&aggregator->totals, aggregate);
		profile->start_ns = window_real_start(window);
		profile->duration_ns = window_duration(window);
		if (kind == KIND_CPU) {
			profile->sampler =
				profile_add_string(profile, sampler_names[options->sampler]);
			profile->event = profile_add_string(profile, options->event.name);
		}
	}
	finished->opened_ns = window->start + window->offset;
	aggregator->totals.windows++;
	aggregator->totals.duration += window->end - window->start;
	free(window_data);
	return true;
}
