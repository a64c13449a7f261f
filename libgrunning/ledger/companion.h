/* The tracer and the profiler, which a variable can bring into a program that links neither. */
#ifndef GRUNNING_COMPANION_H
#define GRUNNING_COMPANION_H

#include <grunning/debug.h>

/* Starts what GRUNNING_TRACE and GRUNNING_PROFILE ask for, if that has not been done. */
void gr_companions_start(const struct grunning_debug *debug);

/* The child of a fork starts a trace of its own, but no profiler. */
void gr_companions_after_fork(void);

#endif
