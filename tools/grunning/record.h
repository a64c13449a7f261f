/* What `grunning record` was asked for, and how it stands. */
#ifndef GRUNNING_CLI_RECORD_H
#define GRUNNING_CLI_RECORD_H

#include "probes/profiler/record/pipeline.h"

#include <sys/resource.h>

struct recording {
	struct recorder_options options;
	struct pipeline pipeline;
	const char *output, *destination; /* one of them, once parsed */
	int64_t duration;		  /* 0 for no limit */
	bool quiet;
	char **command; /* NULL with -p */

	int signals; /* a signalfd */
	bool has_ended;
	int status;
	struct rusage usage;
};

/* Dies of wrong usage. */
void record_parse(int argc, char **argv, struct recording *recording);

#endif
