/* Where a tracer hears of what happens, and how GRUNNING_TRACE brings one into the process. */
#ifndef GRUNNING_TRACE_POINTS_H
#define GRUNNING_TRACE_POINTS_H

#include "base/atomic.h"
#include "base/compiler.h"

#include <grunning/grunning.h>

enum trace_point {
	TRACE_MOVED,   /* the task left the state `from` at its ledger's `lastsched` */
	TRACE_WORKER,  /* the caller's worker opened a slice; `from` is its state before */
	TRACE_BORN,    /* the task was created */
	TRACE_NAMED,   /* the task was renamed */
	TRACE_ENTERED, /* the caller, in the task or in none, entered an account */
};

/* Under the same rules as a transition_hook. */
typedef void trace_hook(enum trace_point point, const grunning_task *task, unsigned from);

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

/* What that calls in libgrunning-trace. It reports its own failures. */
struct grunning_debug;
void grunning_trace_autostart(const struct grunning_debug *debug, const char *destination);

#endif
