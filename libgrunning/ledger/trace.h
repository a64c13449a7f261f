/* Where a tracer hears of what happens, and how GRUNNING_TRACE brings one into the process. */
#ifndef GRUNNING_TRACE_POINTS_H
#define GRUNNING_TRACE_POINTS_H

#include "base/atomic.h"
#include "base/compiler.h"

#include <grunning/debug.h>

extern HIDDEN trace_hook *gr_trace_hook;

/* How many of gr_hook and gr_trace_hook are set: the one word that a switch tests. */
extern HIDDEN unsigned gr_hooks_set;

static ALWAYS_INLINE void tell_tracer(enum trace_point point, const grunning_task *task,
				      unsigned from)
{
	trace_hook *hook = load_acquire(gr_trace_hook);

	if (unlikely(hook))
		hook(point, task, from);
}

/* Starts the trace that GRUNNING_TRACE asks for, if any: once, and once more after each fork. */
void gr_trace_if_asked(void);
void gr_trace_after_fork(void);

#endif
