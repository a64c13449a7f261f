/* The recorder's windows: each is a sheet, with a tally for every type that is wanted. */
#include "base/time.h"
#include "probes/profiler/record/internal.h"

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

static int create_tally(const struct recorder *recorder, enum kind kind, struct tally *tally)
{
	const struct recorder_options *options = &recorder->options;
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
		.kernel = images_kernel(recorder->images),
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

static struct sheet *create_sheet(const struct recorder *recorder)
{
	struct sheet *sheet = calloc(1, sizeof(*sheet));

	for (enum kind kind = 0; sheet && kind < KINDS; kind++) {
		if (recorder_wants(recorder, kind) &&
		    create_tally(recorder, kind, &sheet->tallies[kind])) {
			destroy_sheet(sheet);
			return NULL;
		}
	}
	return sheet;
}

int sheets_open(struct recorder *recorder)
{
	struct sheet *sheet = create_sheet(recorder);

	if (!sheet)
		return -ENOMEM;
	recorder->windows.period = recorder->options.window;
	recorder->windows.refresh = recorder->options.clock_refresh;
	recorder->started_at = read_clock(CLOCK_MONOTONIC);
	windows_start(&recorder->windows, &sheet->window, recorder->started_at, read_offset());
	return 0;
}

void sheets_begin(struct recorder *recorder)
{
	recorder->started_at = read_clock(CLOCK_MONOTONIC);
	windows_start(&recorder->windows, recorder->windows.open, recorder->started_at,
		      read_offset());
}

void sheets_close(struct recorder *recorder)
{
	for (struct window *window = recorder->windows.oldest, *next; window; window = next) {
		next = window->next;
		destroy_sheet(sheet_of(window));
	}
}

struct tally *recorder_tally(struct recorder *recorder, enum kind kind, uint64_t time)
{
	/* The process wrote the time, and its clock may be in another namespace. */
	int64_t possible =
		min64(max64((int64_t)time, recorder->started_at), read_clock(CLOCK_MONOTONIC));

	return &sheet_of(windows_place(&recorder->windows, possible))->tallies[kind];
}

struct tally *recorder_books_tally(struct recorder *recorder)
{
	return &sheet_of(recorder->windows.open)->tallies[__builtin_ctz(recorder->options.kinds)];
}

void recorder_name_program(struct recorder *recorder, const struct process *process)
{
	struct tally *tallies = sheet_of(recorder->windows.open)->tallies;

	for (enum kind kind = 0; kind < KINDS; kind++)
		if (tallies[kind].profile)
			tally_name_program(&tallies[kind], space_program(process->space));
}

void sheets_gather(struct recorder *recorder)
{
	struct tally *tallies = sheet_of(recorder->windows.open)->tallies;
	struct recorder_totals *totals = &recorder->totals;

	for (enum kind kind = 0; kind < KINDS; kind++) {
		if (!tallies[kind].profile || !kind_infos[kind].gather)
			continue;
		if (!totals->error)
			totals->error =
				kind_infos[kind].gather(recorder, &tallies[kind], &totals->failure);
		if (totals->error) /* Half a snapshot must not pass for a whole one. */
			tallies[kind].profile->error = totals->error;
	}
}

/* Buffers are shared, so nobody knows of which type a lost sample was. */
static void note_losses(struct recorder *recorder)
{
	uint64_t lost = recorder_totals(recorder).lost;

	recorder_books_tally(recorder)->profile->lost = lost - recorder->lost_before;
	recorder->lost_before = lost;
}

void sheets_cut(struct recorder *recorder)
{
	struct sheet *next = create_sheet(recorder);
	struct process *eldest = NULL;

	if (!next) {
		recorder->totals.error =
			fail(&recorder->totals.failure, -ENOMEM, "no memory for the next window");
		return;
	}
	for (struct process *process = recorder->processes; process; process = process->next) {
		process_settle_books(recorder, process);
		eldest = process;
	}
	sheets_gather(recorder);
	if (recorder->totals.error) {
		destroy_sheet(next);
		return;
	}
	note_losses(recorder);
	windows_cut(&recorder->windows, &next->window, read_clock(CLOCK_MONOTONIC), read_offset());
	if (eldest)
		recorder_name_program(recorder, eldest);
}

void sheets_cut_last(struct recorder *recorder, int64_t end)
{
	note_losses(recorder);
	windows_cut(&recorder->windows, NULL, end, 0);
	windows_advance(&recorder->windows, INT64_MAX);
}

static void add_tally(struct recorder_totals *totals, const struct tally *tally)
{
	totals->samples += tally->samples;
	totals->weight += tally->weight;
	totals->coarsened += tally->coarsened;
}

void sheets_add_totals(const struct recorder *recorder, struct recorder_totals *totals)
{
	for (struct window *window = recorder->windows.oldest; window; window = window->next)
		for (enum kind kind = 0; kind < KINDS; kind++)
			add_tally(totals, &sheet_of(window)->tallies[kind]);
	totals->late = recorder->windows.late;
}

bool recorder_take(struct recorder *recorder, struct harvest *harvest)
{
	/* The time of the last look at the buffers: a stall of our own is no reason to give up. */
	struct window *window = windows_take(&recorder->windows, recorder->caught_up_at);

	if (!window)
		return false;

	const struct recorder_options *options = &recorder->options;
	struct sheet *sheet = sheet_of(window);

	for (enum kind kind = 0; kind < KINDS; kind++) {
		struct tally *tally = &sheet->tallies[kind];
		struct profile *profile = harvest->profiles[kind] = tally_finish(tally);

		harvest->samples[kind] = tally->samples;
		if (!profile)
			continue;
		add_tally(&recorder->totals, tally);
		profile->start_ns = window_real_start(window);
		profile->duration_ns = window_duration(window);
		if (kind == KIND_CPU) {
			profile->sampler =
				profile_add_string(profile, sampler_names[options->sampler]);
			profile->event = profile_add_string(profile, options->event.name);
		}
	}
	harvest->opened_ns = window->start + window->offset;
	recorder->totals.windows++;
	recorder->totals.duration += window->end - window->start;
	free(sheet);
	return true;
}
