/* What libgrunning-probes needs of a profiler beyond <grunning/probes.h>. */
#ifndef GRUNNING_RECORD_PROFILER_H
#define GRUNNING_RECORD_PROFILER_H

#include <grunning/probes.h>

/* As grunning_profiler_stop(), but leaves the file alone. */
void profiler_discard(grunning_profiler *profiler);

#endif
