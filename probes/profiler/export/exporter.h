/* Encodes profiles for a destination, and has them delivered in the background. */
#ifndef GRUNNING_EXPORT_EXPORTER_H
#define GRUNNING_EXPORT_EXPORTER_H

#include "probes/profiler/export/destination.h"
#include "probes/profiler/export/sender.h"
#include "probes/profiler/format/profile.h"

struct profile_exporter;

/*
 * Fails for a folder or file that cannot be used, but not for a server that is down. Pair with
 * exporter_stop().
 */
int exporter_start(struct profile_exporter **out, const struct destination *destination,
		   struct problem *why);

/*
 * Never waits. A profile that cannot be encoded is counted as dropped, with its `samples`.
 * `opened_ns` is when its window was opened, since the epoch.
 */
void exporter_put(struct profile_exporter *exporter, const struct profile *profile,
		  uint64_t samples, int64_t opened_ns);

struct sender_totals exporter_totals(struct profile_exporter *exporter);

/* Delivers what it can in the destination's flush time, and ends the handle. */
struct sender_totals exporter_stop(struct profile_exporter *exporter);

#endif
