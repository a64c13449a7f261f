/* The protocol buffer inside a pprof file. */
#ifndef GRUNNING_FORMAT_DECODE_H
#define GRUNNING_FORMAT_DECODE_H

#include "probes/profiler/format/pprof.h"

/* As pprof_decode(), for bytes that are not gzipped. */
int decode_plain(struct profile **out, const void *bytes, size_t size, struct problem *why);

#endif
