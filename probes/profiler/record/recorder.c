/* The recorder's life, and its loop. */
#include "base/atomic.h"
#include "base/time.h"
#include "probes/profiler/agent/timers.h"
#include "probes/profiler/record/internal.h"

#include <link.h>
#include <poll.h>
#include <unistd.h>

#define TURN_MAX (50 * MILLISECOND)
#define TURN_MIN (5 * MILLISECOND)
#define SAMPLES_PER_TURN 5

/* A second of typical samples from every CPU: naming a large library can take much of that. */
#define TYPICAL_SAMPLE 16384
#define RING_MIN (INT64_C(8) << 20)
#define RING_MAX (INT64_C(64) << 20)

/* The kernel stamps a sample before it can be read, and does not say that one is on its way. */
#define WATERMARK_LAG (20 * MILLISECOND)

/* Chores take at most one part in this many of a CPU. */
#define CHORE_COST_RATIO 500

static void fill_defaults(struct recorder_options *options)
{
	if (!options->kinds)
		options->kinds = 1U << KIND_CPU;
	if (!options->frequency)
		options->frequency = FREQUENCY_DEFAULT;
	if (options->overhead == 0)
		options->overhead = OVERHEAD_DEFAULT;
	if (!options->period)
		options->period = event_period(&options->event, options->frequency);
	if (!options->memory_max)
		options->memory_max = TALLY_MEMORY_DEFAULT;
	if (!options->ring_size)
		options->ring_size = min64(
			max64(sysconf(_SC_NPROCESSORS_ONLN) * options->frequency * TYPICAL_SAMPLE,
			      RING_MIN),
			RING_MAX);
}

static void end_sources(struct recorder *recorder)
{
	sources_stop(recorder);
	recorder_catch_up(recorder);
	while (recorder->processes)
		process_end(recorder, recorder->processes);
	sources_close(recorder);
}

int recorder_start(struct recorder **out, const struct recorder_options *options,
		   struct problem *why)
{
	struct recorder *recorder = calloc(1, sizeof(*recorder));
	int error = 0;

	if (!recorder)
		return fail(why, -ENOMEM, "out of memory");
	recorder->options = *options;
	recorder->cookie = read_clock(CLOCK_MONOTONIC);
	fill_defaults(&recorder->options);
	if (images_create(&recorder->images) ||
	    unwinder_create(&recorder->unwinder, options->unwind) || sheets_open(recorder))
		error = fail(why, -ENOMEM, "out of memory");
	if (error || (error = sources_start(recorder, why))) {
		end_sources(recorder);
		recorder_destroy(recorder);
		return error;
	}
	sheets_begin(recorder);
	*out = recorder;
	return 0;
}

void recorder_note_trouble(struct recorder *recorder, const struct problem *why)
{
	if (!recorder->totals.trouble.text[0])
		recorder->totals.trouble = *why;
}

void recorder_catch_up(struct recorder *recorder)
{
	uint64_t now = read_clock(CLOCK_MONOTONIC);
	bool is_complete = true;

	if (recorder->bpf)
		bpf_sampler_drain(recorder->bpf, now);
	if (recorder->feed)
		feed_advance(recorder->feed, now);
	for (struct process *process = recorder->processes; process; process = process->next)
		is_complete &= process_drain(recorder, process, false);
	if (is_complete)
		windows_advance(&recorder->windows, (int64_t)now - WATERMARK_LAG);
	recorder->caught_up_at = (int64_t)now;
}

static void read_books(struct recorder *recorder)
{
	for (struct process *process = recorder->processes; process; process = process->next)
		process_read_books(recorder, process, false);
}

/* Not a chore that may be put off: the later it ran, the more it would have to do. */
static void sweep(struct recorder *recorder)
{
	int64_t now = read_clock(CLOCK_MONOTONIC);

	if (now < recorder->next_sweep)
		return;
	recorder->next_sweep = now + TURN_MAX;
	for (struct process *process = recorder->processes, *next; process; process = next) {
		next = process->next;
		if (process->is_gone)
			process_end(recorder, process);
		else
			process->is_gone = kill(process->pid, 0) && errno == ESRCH;
	}
}

static int count_unloads(struct dl_phdr_info *info, UNUSED size_t size, void *unloads)
{
	*(uint64_t *)unloads = info->dlpi_subs;
	return 1;
}

/* With no preload to tell us of new threads and unloaded libraries, we look for ourselves. */
static void look_at_self(struct recorder *recorder)
{
	uint64_t unloads = 0;

	timers_scan();
	dl_iterate_phdr(count_unloads, &unloads);
	if (unloads != recorder->unloads)
		process_refresh(recorder, recorder->processes);
	recorder->unloads = unloads;
}

static void do_when_due(struct recorder *recorder, void (*chore)(struct recorder *), int64_t *due,
			int64_t interval)
{
	int64_t now = read_clock(CLOCK_MONOTONIC);

	if (now < *due)
		return;

	int64_t before = read_clock(CLOCK_THREAD_CPUTIME_ID);

	chore(recorder);
	*due = now +
	       max64(interval, (read_clock(CLOCK_THREAD_CPUTIME_ID) - before) * CHORE_COST_RATIO);
}

bool recorder_turn(struct recorder *recorder, int fd, int64_t timeout_ns)
{
	const struct recorder_options *options = &recorder->options;
	int64_t turn = max64(SAMPLES_PER_TURN * SECOND / options->frequency, TURN_MIN);
	int64_t patience = min64(timeout_ns, recorder->windows.due - read_clock(CLOCK_MONOTONIC));
	struct timespec timeout = to_timespec(max64(0, min64(patience, min64(turn, TURN_MAX))));
	struct pollfd fds[] = {
		{ .fd = fd, .events = POLLIN },
		{ .fd = options->door ? options->door->fd : -1, .events = POLLIN },
		{ .fd = recorder->feed ? feed_fd(recorder->feed) : -1, .events = POLLIN },
		{ .fd = recorder->bpf ? bpf_sampler_fd(recorder->bpf) : -1, .events = POLLIN },
	};

	ppoll(fds, ARRAY_SIZE(fds), &timeout, NULL);
	if (read_clock(CLOCK_MONOTONIC) >= recorder->windows.due && !recorder->totals.error)
		sheets_cut(recorder);
	if (fds[2].revents)
		feed_acknowledge(recorder->feed);
	if (fds[1].revents)
		sources_answer_call(recorder);
	else
		recorder_catch_up(recorder);
	if (options->subject == SUBJECT_SELF && !recorder->feed)
		do_when_due(recorder, look_at_self, &recorder->next_scan, 0);
	do_when_due(recorder, read_books, &recorder->next_reading, 2 * TURN_MAX);
	sweep(recorder);
	return fds[0].revents;
}

struct recorder_totals recorder_totals(const struct recorder *recorder)
{
	struct recorder_totals totals = recorder->totals;

	totals.sampler = recorder->options.sampler;
	sheets_add_totals(recorder, &totals);
	if (recorder->bpf)
		totals.lost += bpf_sampler_lost(recorder->bpf);
	for (struct process *process = recorder->processes; process; process = process->next)
		if (process->ring.header)
			totals.lost += load(process->ring.header->lost[RECORD_SAMPLE]);
	return totals;
}

void recorder_stop(struct recorder *recorder)
{
	int64_t end = read_clock(CLOCK_MONOTONIC);

	/* The books first: an account that closes after this is still reported by its agent. */
	for (struct process *process = recorder->processes; process; process = process->next)
		process_read_books(recorder, process, true);
	recorder_catch_up(recorder);
	sheets_gather(recorder);
	end_sources(recorder);
	sheets_cut_last(recorder, end);
	if (recorder->options.door)
		door_close(recorder->options.door);
}

void recorder_destroy(struct recorder *recorder)
{
	sheets_close(recorder);
	unwinder_destroy(recorder->unwinder);
	images_destroy(recorder->images);
	free(recorder);
}
