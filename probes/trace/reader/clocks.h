/* Putting the events of many files on one clock. */
#ifndef GRUNNING_TRACE_CLOCKS_H
#define GRUNNING_TRACE_CLOCKS_H

#include "probes/trace/reader/fields.h"
#include "probes/trace/reader/trace.h"

/* The message of a sync_abs. */
struct sync {
	struct field host; /* host:ip */
	int64_t time;	   /* t_sys */
	int64_t offset;	   /* t_sys - t_ntp */
	bool measured;	   /* against NTP */
};

/* What the syncs of RADICAL's files say of one host's clock. */
struct host {
	bool known;
	bool measured;
	int64_t time, offset; /* of the earliest sync, among the measured ones if there are any */
	int64_t least, most;  /* of their offsets */
};

bool clocks_parse_sync(struct field message, struct sync *sync);

/* The host's number, or -ENOMEM. A sync that is not `shared` speaks for its own file alone. */
int clocks_add_sync(struct trace *trace, const struct sync *sync, bool shared);

/* Moves every event and process to real time. */
int clocks_correct(struct trace *trace, struct problem *why);

#endif
