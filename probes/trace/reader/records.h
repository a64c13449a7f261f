/* The state of reading one file. reader.c parses its rows, and records.c interprets them. */
#ifndef GRUNNING_TRACE_RECORDS_H
#define GRUNNING_TRACE_RECORDS_H

#include "probes/trace/reader/fields.h"
#include "probes/trace/reader/trace.h"

/* A column that the file lacks is empty. */
struct trace_record {
	int64_t time;
	struct field event, uid, state, message;
};

struct trace_reader {
	struct trace *trace;
	struct problem *why;
	struct lines lines;
	struct column_layout layout;

	/* In one of our traces, from its trace_version on. */
	bool ours;
	bool ended;
	uint32_t first_process, process, source;

	size_t title_line;   /* the first that was neither header nor record, before any that was */
	size_t suspect_line; /* the first of those that may be a damaged record */
	size_t quote_line;   /* the last with an open quote */
	size_t short_line;   /* the first that lacked fields */
	size_t short_count;
};

/* Both return -errno, with the file and the line in `why`. */
__attribute__((format(printf, 2, 3))) int reader_fail(struct trace_reader *reader,
						      const char *format, ...);
int records_add(struct trace_reader *reader, struct trace_record *record);

/* Starts the next run of events with a clock of its own; ends one of our traces, if in one. */
void records_begin_segment(struct trace_reader *reader);
void records_end_segment(struct trace_reader *reader);

/* For "%.*s": enough of a field to find it by. */
#define QUOTE(field) (int)((field).size < 60 ? (field).size : 60), (field).text

/* The message of a sync_abs. */
struct clock_sync {
	struct field host; /* host:ip */
	int64_t time;	   /* t_sys */
	int64_t offset;	   /* t_sys - t_ntp */
	bool measured;	   /* against NTP */
};

bool clocks_parse_sync(struct field message, struct clock_sync *sync);

/* The host's number. A sync that is not `shared` speaks for its own file alone. */
uint32_t clocks_add_sync(struct trace *trace, const struct clock_sync *sync, bool shared);

/* Moves every event and process to real time. */
int clocks_correct(struct trace *trace, struct problem *why);

#endif
