/* Where profilers and tracers hear of what happens. <grunning/debug.h> has the rules. */
#ifndef GRUNNING_HOOKS_H
#define GRUNNING_HOOKS_H

#include "base/atomic.h"
#include "base/compiler.h"

#include <grunning/debug.h>

/* A switch tests only gr_clock.hooks_set, which counts how many of these two are set. */
extern HIDDEN transition_hook *gr_hook;
extern HIDDEN trace_hook *gr_trace_hook;

extern HIDDEN account_hook *gr_account_hook;

static ALWAYS_INLINE void tell_tracer(enum trace_point point, const grunning_task *task,
				      unsigned from)
{
	trace_hook *hook = load_acquire(gr_trace_hook);

	if (unlikely(hook))
		hook(point, task, from);
}

#endif
