/* A header names the columns, in any order. Without one, the shape of a record tells the form. */

#include "probes/trace/reader/fields.h"

#include <strings.h>

/* The comma is last: in a file that uses another, it may be the decimal point. */
static const char separators[] = "\t;|,";

static const struct column_layout current = { .width = 7, .place = { 0, 1, 4, 5, 6 } };
static const struct column_layout legacy = { .width = 6, .place = { 0, 4, 2, 3, 5 } };
static const struct column_layout compact = { .width = 4, .place = { 0, 1, 2, -1, 3 } };

static int column_named(struct field field)
{
	static const struct {
		const char *word;
		enum column column;
	} headings[] = {
		{ "time", COLUMN_TIME },       { "timestamp", COLUMN_TIME },
		{ "event", COLUMN_EVENT },     { "uid", COLUMN_UID },
		{ "state", COLUMN_STATE },     { "msg", COLUMN_MESSAGE },
		{ "message", COLUMN_MESSAGE },
	};

	for (; field.size && (*field.text == '#' || *field.text == ' '); field.size--)
		field.text++;
	for (size_t i = 0; i < sizeof(headings) / sizeof(*headings); i++)
		if (field.size == strlen(headings[i].word) &&
		    !strncasecmp(field.text, headings[i].word, field.size))
			return headings[i].column;
	return -1;
}

enum layout_match layout_from_header(struct column_layout *layout, const struct line *line,
				     const char **cause)
{
	for (const char *separator = separators; *separator; separator++) {
		struct column_layout found = { *separator, 0, { -1, -1, -1, -1, -1 } };
		unsigned known = 0;
		bool twice = false;
		struct field_list row;

		row_split(&row, line->text, line->size, *separator, FIELDS_MAX);
		/* A spreadsheet pads the header to the width of a message that had commas. */
		while (row.count && !row.fields[row.count - 1].size)
			row.count--;
		for (; found.width < row.count; found.width++) {
			int column = column_named(row.fields[found.width]);

			if (column < 0)
				continue;
			twice |= found.place[column] >= 0;
			found.place[column] = (int)found.width;
			known++;
		}
		if (known < 2)
			continue;
		if (twice)
			*cause = "the header names a column twice";
		else if (found.place[COLUMN_TIME] < 0)
			*cause = "the header has no 'time' column";
		else if (found.place[COLUMN_EVENT] < 0)
			*cause = "the header has no 'event' column";
		else if (found.place[COLUMN_UID] < 0)
			*cause = "the header has no 'uid' column";
		else {
			*layout = found;
			return FOUND_LAYOUT;
		}
		return FOUND_ERROR;
	}
	return FOUND_NOTHING;
}

static const struct column_layout *form_of(const struct field_list *row)
{
	const struct field *second = &row->fields[1];

	if (row->count == compact.width || field_is(second, "trace_version"))
		return &compact;
	if (row->count >= legacy.width && memchr(second->text, ':', second->size))
		return &legacy; /* component:thread */
	return row->count >= current.width ? &current : NULL;
}

enum layout_match layout_from_record(struct column_layout *layout, const struct line *line,
				     const char **cause)
{
	for (const char *separator = separators; *separator; separator++) {
		struct field_list row;
		int64_t time;

		row_split(&row, line->text, line->size, *separator, FIELDS_MAX);
		if (row.count < 3 || !row.fields[1].size ||
		    parse_seconds(row.fields[0].text, row.fields[0].size, &time) == -EINVAL)
			continue;

		const struct column_layout *form = form_of(&row);

		if (!form) {
			*cause = "there is no header, and the record is in no known form; add a "
				 "header such as #time,event,uid,msg";
			return FOUND_ERROR;
		}
		*layout = *form;
		layout->separator = *separator;
		return FOUND_LAYOUT;
	}
	return FOUND_NOTHING;
}
