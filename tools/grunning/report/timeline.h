/* When the windows of a recording were, what is missing between them, and who was busy when. */
#ifndef GRUNNING_REPORT_TIMELINE_H
#define GRUNNING_REPORT_TIMELINE_H

#include "base/must.h"

struct window {
	int64_t start, end;
	int64_t process; /* its id, or 0 if that is not known */
};

/* Time that no window covers; or that one process has no window for, though it went on. */
struct gap {
	int64_t start, end;
	int64_t process; /* or 0, if it lies between two processes */
	int64_t dropped; /* windows, judging by the length of its neighbour; 0 if `process` ended */
};

/* Besides the nodes of accounts. */
enum {
	SERIES_TOTAL = -1,
	SERIES_OS = -2,
	SERIES_LOST = -3,
};

/*
 * A window's values are spread over the steps that it overlaps. Steps are doubled, or so, whenever
 * there are too many, so memory does not grow with the length of a recording.
 */
struct timeline {
	int64_t step; /* set it first to keep it fixed */
	bool is_fixed;
	struct buffer windows; /* of struct window; by start, after timeline_finish() */
	struct intern steps;   /* the int64_t start of each that a window overlaps */
	struct intern cells;   /* struct cell_key -> int64_t */

	/* After timeline_finish(). */
	struct buffer spans; /* of struct window: the union of the windows */
	struct buffer gaps;
	int64_t covered;
};

struct cell_key {
	int64_t step_start;
	int64_t series;
};

void timeline_add_window(struct timeline *timeline, struct window window);

/* To the window that was added last. */
void timeline_add_value(struct timeline *timeline, int64_t series, int64_t value);

void timeline_finish(struct timeline *timeline);

/* The starts of the steps in order, `steps.count` of them. The caller frees them. */
int64_t *timeline_steps(const struct timeline *timeline);

int64_t timeline_value(const struct timeline *timeline, int64_t step_start, int64_t series);

/* How much of that step some window covers. */
int64_t timeline_covered(const struct timeline *timeline, int64_t step_start);

#define buffer_for_each(type, item, buffer)       \
	for (type *item = (type *)(buffer).bytes; \
	     item && (char *)item < (buffer).bytes + (buffer).size; item++)

#endif
