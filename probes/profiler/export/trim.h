/*
 * Fits a profile to a server, which makes a series of each set of labels and refuses what is too
 * large. The limits are within Pyroscope's defaults. Totals are kept: only detail is given up, and
 * that of the lightest samples.
 */
#ifndef GRUNNING_EXPORT_TRIM_H
#define GRUNNING_EXPORT_TRIM_H

#include "probes/profiler/format/profile.h"

/* Encoded, before compression. It is the burst of a rate limit, so a larger one never gets in. */
#define TRIM_BYTES_MAX ((size_t)2 << 20)
#define TRIM_LABEL_MAX 2048
#define TRIM_SAMPLES_MAX 16000
#define TRIM_SERIES_MAX 1000

/* In place of a stack, or of an account. */
#define MARKER_TRIMMED "[size limit]"

/*
 * Makes a copy whose strings are UTF-8, whose labels are all text, whose types are plain words, and
 * whose accounts have at most `depth` names. It fits even if the server makes `copies` of it. Pair
 * with profile_destroy(). The profile's own error, or -ENOMEM.
 */
int profile_trim(struct profile **out, const struct profile *profile, unsigned depth,
		 unsigned copies);

#endif
