/* The command line of `grunning record`. */
#ifndef GRUNNING_CLI_RECORD_OPTIONS_H
#define GRUNNING_CLI_RECORD_OPTIONS_H

#include "probes/profiler/record/options.h"

struct record_request {
	struct recorder_options options;
	const char *output, *destination; /* one of them, once parsed */
	int64_t duration;		  /* 0 for no limit */
	bool quiet;
	char **command; /* NULL with -p */
};

/* Dies of wrong usage. */
void record_parse(int argc, char **argv, struct record_request *request);

#endif
