/* Classifying the lines of a file as headers, records, titles, comments or blanks. */
#include "probes/trace/reader/trace.h"

#include "base/compiler.h"
#include "probes/trace/reader/records.h"

#define TITLE_LINES_MAX 50

static bool holds_nothing(const struct line *line)
{
	for (size_t i = 0; i < line->size; i++)
		if (!strchr(" \t,;|\"\f\x1a\xc2\xa0", line->text[i]))
			return false;
	return true;
}

/* What a spreadsheet puts in place of a number, such as #N/A or #DIV/0!. */
static bool is_error_cell(const char *text, size_t size)
{
	static const char *const errors[] = { "#N/A",  "#DIV/0!", "#VALUE!", "#REF!",
					      "#NUM!", "#NAME?",  "#NULL!" };

	for (size_t i = 0; i < ARRAY_SIZE(errors); i++)
		if (size >= strlen(errors[i]) && !memcmp(text, errors[i], strlen(errors[i])))
			return true;
	return false;
}

static bool is_comment(const struct line *line)
{
	size_t at = 0;

	while (at < line->size && (line->text[at] == ' ' || line->text[at] == '"'))
		at++;
	if (line->size - at >= 3 && !memcmp(line->text + at, "```", 3))
		return true;
	return at < line->size && line->text[at] == '#' &&
	       !is_error_cell(line->text + at, line->size - at);
}

/* A header may be a repeat, or the start of another file that was joined to this one. */
static void adopt(struct trace_reader *reader, const struct column_layout *layout)
{
	bool same = !memcmp(layout->place, reader->layout.place, sizeof(layout->place));

	reader->layout = *layout;
	reader->title_line = reader->suspect_line = 0;
	if (reader->ours && (reader->ended || !same))
		records_begin_segment(reader);
}

/* 1 if the line is a header, a comment or blank; else 0, or -errno. */
static int take_non_record(struct trace_reader *reader, const struct line *line)
{
	struct column_layout layout;
	const char *cause = "";

	if (holds_nothing(line))
		return 1;
	switch (layout_from_header(&layout, line, &cause)) {
	case FOUND_LAYOUT:
		adopt(reader, &layout);
		return 1;
	case FOUND_ERROR:
		return line->whole ? reader_fail(reader, "%s", cause) : 0;
	default:
		return is_comment(line);
	}
}

static int skip_cut_line(struct trace_reader *reader)
{
	trace_note(reader->trace, "%s:%zu: the last line is cut short, and is left out",
		   reader->lines.path, reader->lines.number);
	return 0;
}

/* A title has a few fields at most. */
static bool has_many_fields(const struct line *line)
{
	unsigned filled = 0;

	for (size_t i = 1; i < line->size; i++)
		filled += strchr(",;|\t", line->text[i - 1]) && !strchr(",;|\t ", line->text[i]);
	return filled >= 2;
}

static int refuse_untitled(const struct trace_reader *reader)
{
	if (reader->suspect_line)
		return fail(reader->why, -EINVAL,
			    "%s:%zu: this is neither a header such as #time,event,uid,msg nor a "
			    "record, which starts with a number of seconds and a name",
			    reader->lines.path, reader->suspect_line);
	return fail(reader->why, -EINVAL,
		    "%s:%zu: this is not a trace: it has no header such as #time,event,uid,msg, "
		    "and no line of such fields",
		    reader->lines.path, reader->title_line);
}

/* Before the first record. 1 if this line is it; else 0, or -errno. */
static int find_layout(struct trace_reader *reader, const struct line *line)
{
	const char *cause = "";
	int skipped = take_non_record(reader, line);

	if (skipped)
		return skipped < 0 ? skipped : 0;

	enum layout_match finding = layout_from_record(&reader->layout, line, &cause);

	if (finding == FOUND_LAYOUT && reader->suspect_line)
		return refuse_untitled(reader);
	if (finding == FOUND_LAYOUT && reader->title_line)
		trace_note(reader->trace, "%s:%zu: skipped as a title, though no header follows",
			   reader->lines.path, reader->title_line);
	if (finding == FOUND_LAYOUT)
		return 1;
	if (!line->whole && !reader->title_line && line->text[0] >= '0' && line->text[0] <= '9')
		return skip_cut_line(reader);
	if (finding == FOUND_ERROR)
		return reader_fail(reader, "%s", cause);
	if (!reader->suspect_line && has_many_fields(line))
		reader->suspect_line = reader->lines.number;
	if (!reader->title_line)
		reader->title_line = reader->lines.number;
	return reader->lines.number - reader->title_line < TITLE_LINES_MAX
		       ? 0
		       : refuse_untitled(reader);
}

static int refuse_time(struct trace_reader *reader, struct field time, int error)
{
	if (error == -ERANGE)
		return reader_fail(reader, "the time '%.*s' is too large; times are in seconds",
				   QUOTE(time));
	if (error == -EDOM)
		return reader_fail(reader,
				   "the time '%.*s' has lost its digits; save the column as text",
				   QUOTE(time));
	if (reader->quote_line && reader->quote_line + 1 == reader->lines.number)
		return reader_fail(reader, "the line before has a quote that is not closed; a "
					   "record cannot span lines");
	return reader_fail(reader, "the time '%.*s' is not a number of seconds, such as 12.5",
			   QUOTE(time));
}

static struct field field_of(const struct trace_reader *reader, const struct field_list *row,
			     enum column column)
{
	int place = reader->layout.place[column];

	if (place < 0 || (unsigned)place >= row->count)
		return (struct field){ .text = row->fields[0].text };
	return row->fields[place];
}

static struct field text_of(const struct trace_reader *reader, const struct field_list *row,
			    enum column column)
{
	struct field field = field_of(reader, row, column);

	if (unlikely(field.quoted))
		field_unquote(&field);
	if (reader->ours)
		field_decode(&field);
	return field;
}

/*
 * An editor may leave out the last newline. A line with all its fields can then have lost only
 * some of its message, which matters in our own traces alone; and those end with END.
 */
static bool is_cut(const struct trace_reader *reader, const struct field_list *row)
{
	struct field event = field_of(reader, row, COLUMN_EVENT);

	if (row->count < reader->layout.width || row->open_quote || reader->lines.cut)
		return true;
	if (field_is(&event, "sync_abs") || field_is(&event, "sync abs") ||
	    field_is(&event, "trace_version"))
		return true;
	return reader->ours && !field_is(&event, "END");
}

static int take_record(struct trace_reader *reader, const struct line *line)
{
	const struct column_layout *layout = &reader->layout;
	bool raw_message = !reader->ours && layout->place[COLUMN_MESSAGE] + 1 == (int)layout->width;
	struct trace_record record;
	struct field_list row;

	row_split(&row, line->text, line->size, layout->separator,
		  min64(layout->width + !raw_message, FIELDS_MAX));

	struct field time = field_of(reader, &row, COLUMN_TIME);
	int error = parse_seconds(time.text, time.size, &record.time);

	if (unlikely(error)) {
		int skipped = take_non_record(reader, line);

		if (skipped)
			return skipped < 0 ? skipped : 0;
	}
	if (unlikely(!line->whole) && is_cut(reader, &row))
		return skip_cut_line(reader);
	if (unlikely(error))
		return refuse_time(reader, time, error);
	if (unlikely(row.open_quote) && row.count < layout->width)
		return reader_fail(reader, "a quote is not closed; a record cannot span lines");
	if (unlikely(row.open_quote))
		reader->quote_line = reader->lines.number;
	if (unlikely(row.count < layout->width) && !reader->short_count++)
		reader->short_line = reader->lines.number;

	record.event = text_of(reader, &row, COLUMN_EVENT);
	record.uid = text_of(reader, &row, COLUMN_UID);
	record.state = text_of(reader, &row, COLUMN_STATE);
	record.message = text_of(reader, &row, COLUMN_MESSAGE);
	while (raw_message && record.message.size &&
	       record.message.text[record.message.size - 1] == layout->separator)
		record.message.size--; /* empty columns to the right */
	if (unlikely(!record.event.size))
		return reader_fail(reader, "the record names no event");
	return records_add(reader, &record);
}

static int take_lines(struct trace_reader *reader)
{
	struct line line;
	int result;

	while ((result = lines_next(&reader->lines, &line, reader->why)) > 0) {
		if (unlikely(!reader->layout.width))
			result = find_layout(reader, &line);
		if (result > 0)
			result = take_record(reader, &line);
		if (result < 0)
			return result;
	}
	if (!result && !reader->layout.width && reader->title_line)
		return refuse_untitled(reader);
	return result;
}

int trace_read(struct trace *trace, int fd, const char *path, struct problem *why)
{
	struct trace_reader reader = { .trace = trace, .why = why };
	int error = lines_open(&reader.lines, fd, path, why);

	records_begin_segment(&reader);
	if (!error)
		error = take_lines(&reader);
	lines_close(&reader.lines);
	if (error)
		return error;

	records_end_segment(&reader);
	if (reader.lines.cut)
		trace_note(trace, "%s: the file is cut short, and is read as far as it goes", path);
	if (reader.short_count)
		trace_note(trace, "%s:%zu: fields are missing, and taken as empty (lines: %zu)",
			   path, reader.short_line, reader.short_count);
	trace->files++;
	return 0;
}
