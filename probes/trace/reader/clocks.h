/* Putting the events of many files on one clock. */
#ifndef GRUNNING_TRACE_CLOCKS_H
#define GRUNNING_TRACE_CLOCKS_H

#include "probes/trace/reader/fields.h"
#include "probes/trace/reader/trace.h"

/* The message of a sync_abs. */
struct clock_sync {
	struct field host; /* host:ip */
	int64_t time;	   /* t_sys */
	int64_t offset;	   /* t_sys - t_ntp */
	bool measured;	   /* against NTP */
};

bool clocks_parse_sync(struct field message, struct clock_sync *sync);

/* The host's number, or -ENOMEM. A sync that is not `shared` speaks for its own file alone. */
int clocks_add_sync(struct trace *trace, const struct clock_sync *sync, bool shared);

/* Moves every event and process to real time. */
int clocks_correct(struct trace *trace, struct problem *why);

#endif
