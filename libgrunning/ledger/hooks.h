/* Where profilers and tracers hear of what happens. <grunning/debug.h> has the rules. */
#ifndef GRUNNING_HOOKS_H
#define GRUNNING_HOOKS_H

#include "base/atomic.h"
#include "base/compiler.h"

#include <grunning/debug.h>

extern HIDDEN transition_hook *gr_hook;
extern HIDDEN account_hook *gr_account_hook;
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

#endif
