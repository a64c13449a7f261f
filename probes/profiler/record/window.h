/*
 * Cuts time into windows, and finds the window of a sample that may come late and out of order. It
 * reads no clock and knows nothing of profiles. Its promises, in order of rank:
 *
 * 1. A sample's time lies inside its window.
 * 2. No sample is refused for being late.
 * 3. A window's duration is the time for which it was open.
 * 4. Starts never go back, and windows meet.
 *
 * A window that has been cut is held until the watermark passes its end, or WINDOW_HOLD has gone
 * by. A sample that comes later still stretches the oldest window back, which gives up 3 and 4.
 *
 * Times are monotonic. Each window has one offset to real time, so a step of the real-time clock
 * falls between two windows, and changes no duration.
 */
#ifndef GRUNNING_RECORD_WINDOW_H
#define GRUNNING_RECORD_WINDOW_H

#include "base/compiler.h"

#include <stdbool.h>

#define WINDOW_HOLD (2 * SECOND)

/* An offset that differs by less is taken for an error in reading the two clocks. */
#define WINDOW_STEP_MIN MILLISECOND

/* Its owner allocates it, inside whatever holds the samples. */
struct window {
	struct window *next; /* in time */
	int64_t start;	     /* included */
	int64_t end;	     /* excluded; while it is open, just after its latest sample */
	int64_t stretch;     /* how far before `start` its late samples reach */
	int64_t offset;	     /* real time less monotonic time */
};

/* Set the first two, and zero the rest. */
struct windows {
	int64_t period;	 /* 0 for one window that is never due */
	int64_t refresh; /* the time between looks at the offset; 0 for never */

	struct window *oldest;
	struct window *open; /* the newest; NULL once the last has been cut */
	int64_t due;	     /* when to cut: a whole number of periods after the first start */
	int64_t offset;	     /* as last looked at */
	int64_t next_refresh;
	int64_t watermark;
	uint64_t late; /* samples that came after their own window had gone */
};

/* `offset` is real time less `now`. */
void windows_start(struct windows *windows, struct window *first, int64_t now, int64_t offset);

/* Ends the open window and opens `next` at the same instant. `next` is NULL after the last. */
void windows_cut(struct windows *windows, struct window *next, int64_t now, int64_t offset);

/* The window in which a sample of this time must be put. There must be one left. */
struct window *windows_place(struct windows *windows, int64_t time);

/* Every sample from before `until` has been placed. */
static inline void windows_advance(struct windows *windows, int64_t until)
{
	windows->watermark = max64(windows->watermark, until);
}

/* Hands back the oldest window if it need be held no longer, or NULL. */
struct window *windows_take(struct windows *windows, int64_t now);

static inline int64_t window_real_start(const struct window *window)
{
	return window->start - window->stretch + window->offset;
}

static inline int64_t window_duration(const struct window *window)
{
	return window->end - window->start + window->stretch;
}

#endif
