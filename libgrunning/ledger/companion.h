/* The tracer and the profiler, which a variable can bring into a program that links neither. */
#ifndef GRUNNING_COMPANION_H
#define GRUNNING_COMPANION_H

#include "base/problem.h"

#include <grunning/debug.h>

#define COMPANION_TRACE "libgrunning-trace.so.0"
#define COMPANION_PROBES "libgrunning-probes.so.0"

/* Loads the library for good, and finds the function in it; or returns NULL. */
void *gr_companion_load(const char *library, const char *function, struct problem *why);

/* Starts what GRUNNING_TRACE and GRUNNING_PROFILE ask for, if that has not been done. */
void gr_companions_start(const struct grunning_debug *debug);

/* The child of a fork starts a trace of its own, but no profiler. */
void gr_companions_after_fork(void);

#endif
