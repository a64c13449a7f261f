/* The producers' side: libgrunning's trace points and the program's events become entries. */
#ifndef GRUNNING_TRACE_EMIT_H
#define GRUNNING_TRACE_EMIT_H

#include "base/time.h"
#include "libgrunning/ledger/debug.h"

/*
 * The libgrunning that the program uses. If it was linked statically, that is not the copy which
 * was loaded along with us, so all its state is reached through this pointer.
 */
extern HIDDEN const struct grunning_debug *books;

/* clock_now(), of that libgrunning. */
static ALWAYS_INLINE ticks_t books_now(void)
{
	const struct clock *clock = books->clock;
	ticks_t skew = load_acquire(clock->skew);

	return skew + (likely(clock->counter) ? counter_read() : read_clock(CLOCK_MONOTONIC));
}

/* Switches on the events in `list`. */
void emit_begin(const char *list);

/* A thread that was in mid-event may still finish it. Does nothing if events are off. */
void emit_end(void);

/* In the child of a fork. */
void emit_forget(void);

#endif
