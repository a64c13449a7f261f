/* OpenTelemetry's OTEL_* environment variables, as defaults for a destination's settings. */
#ifndef GRUNNING_EXPORT_VARIABLES_H
#define GRUNNING_EXPORT_VARIABLES_H

#include "probes/profiler/export/destination.h"

#define OTLP_PATH "/v1development/profiles"

/* The URL that "otlp://" stands for. -EINVAL. */
int variables_endpoint(char url[PATH_MAX], struct problem *why);

/*
 * Call it once the backend is known and the user's labels are in. As the specification asks, a
 * variable that is malformed is ignored as a whole, with a `warning`.
 */
void variables_apply(struct destination *destination);

#endif
