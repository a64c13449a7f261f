/* Adding windows to steps of time, and finding the gaps between them. */
#include "tools/grunning/report/timeline.h"

#include "probes/profiler/format/profile.h"
#include "tools/grunning/cli/terminal.h"

#define STEPS_WANTED 25
#define STEPS_MAX 10000

/* In seconds. Each divides the next, so that steps merge whole. */
static int64_t next_step(int64_t step)
{
	static const int ladder[] = { 1, 5, 10, 30, 60, 300, 600, 1800, 3600, 10800, 21600, 86400 };

	for (size_t i = 0; i < ARRAY_SIZE(ladder); i++)
		if (ladder[i] * SECOND > step)
			return ladder[i] * SECOND;
	return 2 * step;
}

static void add_to_cell(struct intern *cells, struct cell_key key, int64_t value)
{
	int64_t *sum = intern_value(cells, must_intern(cells, &key, sizeof(key)));

	*sum = value_sum(*sum, value);
}

static void coarsen(struct timeline *timeline)
{
	struct intern steps = timeline->steps, cells = timeline->cells;

	timeline->step = next_step(timeline->step);
	timeline->steps = (struct intern){ 0 };
	timeline->cells = (struct intern){ .value_size = sizeof(int64_t) };
	for (uint32_t i = 0; i < steps.count; i++) {
		int64_t start = *(const int64_t *)intern_key(&steps, i);

		must_intern(&timeline->steps, &(int64_t){ start - start % timeline->step },
			    sizeof(start));
	}
	for (uint32_t i = 0; i < cells.count; i++) {
		struct cell_key key = *(const struct cell_key *)intern_key(&cells, i);

		key.step_start -= key.step_start % timeline->step;
		add_to_cell(&timeline->cells, key, *(const int64_t *)intern_value(&cells, i));
	}
	intern_clear(&steps);
	intern_clear(&cells);
}

void timeline_add_window(struct timeline *timeline, struct window window)
{
	int64_t length = window.end - window.start;

	if (!timeline->windows.size)
		timeline->is_fixed = timeline->step;
	must_add(&timeline->windows, &window, sizeof(window));

	/* Steps shorter than a window would show detail that nobody measured. */
	while (!timeline->is_fixed && (timeline->step < length / 2 || !timeline->step))
		coarsen(timeline);
	timeline->cells.value_size = sizeof(int64_t);
	for (int64_t at = window.start - window.start % timeline->step; at < window.end;
	     at += timeline->step) {
		if (must_intern(&timeline->steps, &at, sizeof(at)) == STEPS_MAX)
			cli_die("--step makes more than %d rows; choose a longer one", STEPS_MAX);
	}
	while (!timeline->is_fixed && timeline->steps.count > STEPS_WANTED)
		coarsen(timeline);
}

void timeline_add_value(struct timeline *timeline, int64_t series, int64_t value)
{
	const struct window *window =
		(struct window *)(timeline->windows.bytes + timeline->windows.size) - 1;
	int64_t given = 0;

	for (int64_t at = window->start - window->start % timeline->step; at < window->end && value;
	     at += timeline->step) {
		int64_t elapsed = min64(at + timeline->step, window->end) - window->start;
		int64_t due = (int64_t)((__int128)value * elapsed / (window->end - window->start));

		add_to_cell(&timeline->cells, (struct cell_key){ at, series }, due - given);
		given = due;
	}
}

/* Of structs that begin with a time. */
static int earlier_first(const void *left, const void *right)
{
	int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;

	return (a > b) - (a < b);
}

/* The clock may have been set between two windows, so a little room between them is no gap. */
static bool is_gap(const struct window *before, int64_t start)
{
	return start - before->end > (before->end - before->start) / 4;
}

void timeline_finish(struct timeline *timeline)
{
	struct intern latest = { .value_size = sizeof(struct window) }; /* by process */
	struct window *span = NULL, last = { 0 };

	if (timeline->windows.size)
		qsort(timeline->windows.bytes, timeline->windows.size / sizeof(last), sizeof(last),
		      earlier_first);
	buffer_for_each(struct window, window, timeline->windows) {
		struct window *own = intern_value(
			&latest, must_intern(&latest, &window->process, sizeof(window->process)));
		int64_t length = max64(own->end - own->start, window->end - window->start);
		struct gap gap = { 0 };

		if (own->end && is_gap(own, window->start))
			gap = (struct gap){ own->end, window->start, window->process,
					    max64((window->start - own->end + length / 2) / length,
						  1) };
		else if (span && is_gap(&last, window->start))
			gap = (struct gap){ .start = last.end, .end = window->start };
		if (gap.end)
			must_add(&timeline->gaps, &gap, sizeof(gap));
		if (!span || window->start > span->end) {
			must_add(&timeline->spans, window, sizeof(*window));
			span = (struct window *)(timeline->spans.bytes + timeline->spans.size) - 1;
		}
		span->end = max64(span->end, window->end);
		*own = window->end > own->end ? *window : *own;
		last = window->end > last.end ? *window : last;
	}
	buffer_for_each(struct window, each, timeline->spans)
		timeline->covered += each->end - each->start;
	if (timeline->gaps.size)
		qsort(timeline->gaps.bytes, timeline->gaps.size / sizeof(struct gap),
		      sizeof(struct gap), earlier_first);
	intern_clear(&latest);
}

int64_t *timeline_steps(const struct timeline *timeline)
{
	int64_t *starts = must_array(timeline->steps.count, int64_t);

	for (uint32_t i = 0; i < timeline->steps.count; i++)
		starts[i] = *(const int64_t *)intern_key(&timeline->steps, i);
	qsort(starts, timeline->steps.count, sizeof(*starts), earlier_first);
	return starts;
}

int64_t timeline_value(const struct timeline *timeline, int64_t step_start, int64_t series)
{
	int cell = intern_find(&timeline->cells, &(struct cell_key){ step_start, series },
			       sizeof(struct cell_key));

	return cell < 0 ? 0 : *(const int64_t *)intern_value(&timeline->cells, cell);
}

int64_t timeline_covered(const struct timeline *timeline, int64_t step_start)
{
	int64_t covered = 0;

	buffer_for_each(const struct window, span, timeline->spans)
		covered += max64(min64(span->end, step_start + timeline->step) -
					 max64(span->start, step_start),
				 0);
	return covered;
}
