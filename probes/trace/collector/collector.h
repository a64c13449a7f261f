/* The collector: answers producers, and merges their lines into one trace. */
#ifndef GRUNNING_TRACE_COLLECTOR_H
#define GRUNNING_TRACE_COLLECTOR_H

#include "base/intern.h"
#include "probes/trace/protocol/wire.h"

struct collector {
	struct trace_wire wire;
	const char *events; /* a checked list */
	FILE *output;

	int64_t began;		  /* on CLOCK_MONOTONIC */
	struct intern producers;  /* by id */
	struct intern partitions; /* the names given out */
	uint64_t last_producer;	  /* whose lines were written last */

	uint64_t written; /* events */
	uint64_t dropped;
	uint64_t ended;	  /* producers that said goodbye */
	uint64_t refused; /* messages that broke the protocol or the format */

	char message[WIRE_MESSAGE_MAX];
};

/* Writes the header. The first three fields are set, and the rest are zero. */
void collector_begin(struct collector *collector);

/* Handles one message. False if none was waiting. */
bool collector_receive(struct collector *collector);

/* Writes END, and frees what the collector has made. */
void collector_end(struct collector *collector);

#endif
