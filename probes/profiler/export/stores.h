/*
 * What each kind of store is given. An encoder fills a parcel's address and body, and returns the
 * profile's own error or -ENOMEM.
 */
#ifndef GRUNNING_EXPORT_STORES_H
#define GRUNNING_EXPORT_STORES_H

#include "probes/profiler/export/destination.h"
#include "probes/profiler/export/http.h"
#include "probes/profiler/format/profile.h"

/*
 * folder.c
 */

struct folder {
	const struct destination *destination;
	int64_t next_pruning;
};

/* Makes the folder if it is missing, and tries whether it takes a file. */
int folder_open(struct folder *folder, const struct destination *destination, struct problem *why);

/* `opened_ns`, since the epoch, goes into the name. */
int folder_encode(const struct destination *destination, const struct profile *profile,
		  int64_t opened_ns, struct parcel *parcel);

/* `courier` is the struct folder. */
enum verdict folder_deliver(void *courier, const struct parcel *parcel, struct attempt *attempt);

/*
 * pyroscope.c and otlp.c. Their profiles come from profile_trim().
 */

extern const struct http_dialect pyroscope_dialect, otlp_dialect;

int pyroscope_encode(const struct destination *destination, const struct profile *profile,
		     struct parcel *parcel);

/* Adds strings to the profile. */
int otlp_encode(const struct destination *destination, struct profile *profile,
		struct parcel *parcel);

#endif
