/*
 * The backends. An encoder fills a payload's address and body, and returns the profile's own error
 * or -ENOMEM.
 *
 * A new server protocol is a file like pyroscope.c, a value of enum export_backend that
 * destination.c chooses by the URL, and a row in exporter.c's table.
 */
#ifndef GRUNNING_EXPORT_BACKENDS_H
#define GRUNNING_EXPORT_BACKENDS_H

#include "probes/profiler/export/destination.h"
#include "probes/profiler/export/http.h"
#include "probes/profiler/format/profile.h"

struct folder {
	const struct destination *destination;
	int64_t next_pruning;
};

/* Makes the folder if it is missing, and tries whether it takes a file. */
int folder_open(struct folder *folder, const struct destination *destination, struct problem *why);

/* `opened_ns`, since the epoch, goes into the name. */
int folder_encode(const struct destination *destination, const struct profile *profile,
		  int64_t opened_ns, struct payload *payload);

/* `transport` is the struct folder. */
enum delivery_status folder_deliver(void *transport, const struct payload *payload,
				    struct delivery_attempt *attempt);

/* The servers. Their profiles come from profile_trim(), and they may change them. */
extern const struct http_protocol pyroscope_protocol, otlp_protocol;

int pyroscope_encode(const struct destination *destination, struct profile *profile,
		     struct payload *payload);

/* How many of OTLP's profiles one of ours makes. */
unsigned otlp_profile_count(const struct profile *profile);

int otlp_encode(const struct destination *destination, struct profile *profile,
		struct payload *payload);

#endif
