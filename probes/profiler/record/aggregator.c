/* The recorder's windows, each with a tally for every type that is wanted. */
#include "probes/profiler/record/aggregator.h"

#include "base/time.h"

struct sheet {
	struct window window;
	struct tally tallies[KINDS];
};

static struct sheet *sheet_of(struct window *window)
{
	return container_of(window, struct sheet, window);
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

static int create_tally(const struct aggregator *aggregator, enum kind kind, struct tally *tally)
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
	profile->period = kind == KIND_CPU ? (int64_t)options->period : 1;
	*tally = (struct tally){
		.profile = profile,
		.kernel = aggregator->kernel,
		.memory_max = options->memory_max,
	};
	return 0;
}

static void destroy_sheet(struct sheet *sheet)
{
	for (enum kind kind = 0; kind < KINDS; kind++)
		profile_destroy(tally_finish(&sheet->tallies[kind]));
	free(sheet);
}

static struct window *create_sheet(const struct aggregator *aggregator)
{
	struct sheet *sheet = calloc(1, sizeof(*sheet));

	for (enum kind kind = 0; sheet && kind < KINDS; kind++) {
		if (options_want(aggregator->options, kind) &&
		    create_tally(aggregator, kind, &sheet->tallies[kind])) {
			destroy_sheet(sheet);
			return NULL;
		}
	}
	return sheet ? &sheet->window : NULL;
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
	if (!(aggregator->windows.open = create_sheet(aggregator)))
		return -ENOMEM;
	aggregator_begin(aggregator);
	return 0;
}

void aggregator_close(struct aggregator *aggregator)
{
	for (struct window *window = aggregator->windows.oldest, *next; window; window = next) {
		next = window->next;
		destroy_sheet(sheet_of(window));
	}
}

struct tally *aggregator_at(struct aggregator *aggregator, enum kind kind, uint64_t time)
{
	/* The process wrote the time, and its clock may be in another namespace. */
	int64_t possible =
		min64(max64((int64_t)time, aggregator->started_at), read_clock(CLOCK_MONOTONIC));

	return &sheet_of(windows_place(&aggregator->windows, possible))->tallies[kind];
}

struct tally *aggregator_current(struct aggregator *aggregator, enum kind kind)
{
	return &sheet_of(aggregator->windows.open)->tallies[kind];
}

struct tally *aggregator_first(struct aggregator *aggregator)
{
	return aggregator_current(aggregator, __builtin_ctz(aggregator->options->kinds));
}

void aggregator_name_program(struct aggregator *aggregator, const struct image *program)
{
	for (enum kind kind = 0; kind < KINDS; kind++)
		if (options_want(aggregator->options, kind))
			tally_name_program(aggregator_current(aggregator, kind), program);
}

void aggregator_warn(struct aggregator *aggregator, const struct problem *why)
{
	if (!aggregator->totals.trouble.text[0])
		aggregator->totals.trouble = *why;
}

bool aggregator_prepare(struct aggregator *aggregator)
{
	if (!(aggregator->next = create_sheet(aggregator)))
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

static void add_tally(struct recorder_totals *totals, const struct tally *tally)
{
	totals->samples += tally->samples;
	totals->weight += tally->weight;
	totals->coarsened += tally->coarsened;
}

struct recorder_totals aggregator_totals(const struct aggregator *aggregator)
{
	struct recorder_totals totals = aggregator->totals;

	for (struct window *window = aggregator->windows.oldest; window; window = window->next)
		for (enum kind kind = 0; kind < KINDS; kind++)
			add_tally(&totals, &sheet_of(window)->tallies[kind]);
	totals.late = aggregator->windows.late;
	return totals;
}

bool aggregator_take(struct aggregator *aggregator, int64_t now, struct harvest *harvest)
{
	struct window *window = windows_take(&aggregator->windows, now);

	if (!window)
		return false;

	const struct recorder_options *options = aggregator->options;
	struct sheet *sheet = sheet_of(window);

	for (enum kind kind = 0; kind < KINDS; kind++) {
		struct tally *tally = &sheet->tallies[kind];
		struct profile *profile = harvest->profiles[kind] = tally_finish(tally);

		harvest->samples[kind] = tally->samples;
		if (!profile)
			continue;
		add_tally(&aggregator->totals, tally);
		profile->start_ns = window_real_start(window);
		profile->duration_ns = window_duration(window);
		if (kind == KIND_CPU) {
			profile->sampler =
				profile_add_string(profile, sampler_names[options->sampler]);
			profile->event = profile_add_string(profile, options->event.name);
		}
	}
	harvest->opened_ns = window->start + window->offset;
	aggregator->totals.windows++;
	aggregator->totals.duration += window->end - window->start;
	free(sheet);
	return true;
}
