/* The windows are a list from the oldest that is held to the one that is open. */
#include "probes/profiler/record/window.h"

#include <stdlib.h>

void windows_start(struct windows *windows, struct window *first, int64_t now, int64_t offset)
{
	*first = (struct window){ .start = now, .end = now + 1, .offset = offset };
	windows->oldest = windows->open = first;
	windows->due = windows->period ? now + windows->period : INT64_MAX;
	windows->offset = offset;
	windows->next_refresh = now + windows->refresh;
}

static void refresh_offset(struct windows *windows, int64_t now, int64_t offset)
{
	if (!windows->refresh || now < windows->next_refresh)
		return;
	windows->next_refresh +=
		((now - windows->next_refresh) / windows->refresh + 1) * windows->refresh;
	if (llabs(offset - windows->offset) >= WINDOW_STEP_MIN)
		windows->offset = offset;
}

void windows_cut(struct windows *windows, struct window *next, int64_t now, int64_t offset)
{
	struct window *last = windows->open;

	last->end = max64(last->end, now);
	last->next = windows->open = next;
	if (!next)
		return;
	refresh_offset(windows, now, offset);
	*next = (struct window){
		.start = last->end,
		.end = last->end + 1,
		/* After a step back, starts advance at half speed until the clock has caught up. */
		.offset = max64(windows->offset, last->offset - (last->end - last->start) / 2),
	};

	/* A stall makes one long window, not a run of empty ones. */
	if (now >= windows->due)
		windows->due += ((now - windows->due) / windows->period + 1) * windows->period;
}

struct window *windows_place(struct windows *windows, int64_t time)
{
	struct window *window = windows->oldest;

	if (time < window->start) {
		window->stretch = max64(window->stretch, window->start - time);
		windows->late++;
	}
	while (window->next && time >= window->end)
		window = window->next;
	window->end = max64(window->end, time + 1);
	return window;
}

struct window *windows_take(struct windows *windows, int64_t now)
{
	struct window *window = windows->oldest;

	if (window == windows->open ||
	    (windows->watermark < window->end && now - window->end < WINDOW_HOLD))
		return NULL;
	windows->oldest = window->next;
	return window;
}
