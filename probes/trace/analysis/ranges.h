/*
 * A range opens at an entity's first start event and closes at its next end event, and then again.
 * Extra starts are ignored, and a range that never closes is dropped.
 */
#ifndef GRUNNING_TRACE_RANGES_H
#define GRUNNING_TRACE_RANGES_H

#include "probes/trace/reader/trace.h"

struct range_query {
	const bool *entities;
	const bool *from;
	const bool *to;	     /* NULL: `from` are states, and each range is an interval in one */
	const bool *anchors; /* or NULL; these entities' starts count for all the others */
};

struct range {
	int64_t start, end;
	uint32_t entity;
};

struct ranges {
	struct range *all; /* by start */
	int64_t *ends;	   /* in order too */
	size_t count;
	size_t unclosed;
};

/* Pair with ranges_free(). */
void ranges_find(const struct trace *trace, const struct range_query *query, struct ranges *ranges);
void ranges_free(struct ranges *ranges);

/* An interval in which `level` ranges, at least 1, are open. Two that only touch do not overlap. */
typedef void level_visitor(void *context, int64_t start, int64_t end, size_t level);

void ranges_sweep(const struct ranges *ranges, level_visitor *visit, void *context);

struct range_totals {
	int64_t covered; /* the length of their union */
	__int128 sum;
	size_t peak;
};

struct range_totals ranges_total(const struct ranges *ranges);

#endif
