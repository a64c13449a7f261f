/* Which separator a file uses, and what its columns mean. */
#ifndef GRUNNING_TRACE_LAYOUT_H
#define GRUNNING_TRACE_LAYOUT_H

#include "probes/trace/reader/lines.h"

enum column {
	COLUMN_TIME,
	COLUMN_EVENT,
	COLUMN_UID,
	COLUMN_STATE,
	COLUMN_MESSAGE,
	COLUMNS
};

struct column_layout {
	char separator;
	unsigned width;	    /* fields in a row; 0 while nothing is known */
	int place[COLUMNS]; /* or -1 */
};

enum layout_match {
	FOUND_NOTHING,
	FOUND_LAYOUT,
	FOUND_ERROR, /* the line is a header or a record, but not of a trace */
};

/* Both leave `layout` alone unless they find one, and set `cause` only for FOUND_ERROR. */
enum layout_match layout_from_header(struct column_layout *layout, const struct line *line,
				     const char **cause);
enum layout_match layout_from_record(struct column_layout *layout, const struct line *line,
				     const char **cause);

#endif
