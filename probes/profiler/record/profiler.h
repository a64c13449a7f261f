/* What libgrunning-probes keeps from its public header. */
#ifndef GRUNNING_RECORD_PROFILER_H
#define GRUNNING_RECORD_PROFILER_H

#include <grunning/probes.h>

/* grunning_profiler_start(), for a profiler that nobody will ask: it passes errors to `warn`. */
int profiler_start(grunning_profiler **out, const char *target,
		   const struct grunning_profiler_opts *opts, void (*warn)(const char *text));

#endif
