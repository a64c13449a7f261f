/* Tables and JSON. */
#include "tools/grunning/cli/table.h"

#include "base/text.h"
#include "tools/grunning/cli/terminal.h"

#include <unistd.h>
#include <wchar.h>

/* One long name pushes its own row aside, and not the whole table. */
#define WIDTH_MAX 48

static size_t width_of(const char *text)
{
	size_t width = 0;

	for (size_t at = 0, size = strlen(text); at < size;) {
		uint32_t character = '?';
		size_t length = utf8_decode(text + at, size - at, &character);
		int columns = wcwidth((wchar_t)character);

		width += columns < 0 ? 1 : columns;
		at += length ? length : 1;
	}
	return width;
}

static void add_cell(struct table *table, const char *text)
{
	size_t start = table->cells.size;
	size_t *widest = &table->column[table->cell_count++ % table->columns].width;

	text_escape(&table->cells, text, strlen(text), TEXT_CONTROLS);
	buffer_add(&table->cells, "", 1);

	size_t width = width_of(cli_string(&table->cells) + start);

	if (width > *widest)
		*widest = width < WIDTH_MAX ? width : WIDTH_MAX;
}

void table_column(struct table *table, const char *heading, bool numeric)
{
	table->column[table->columns++].numeric = numeric;
	add_cell(table, heading);
}

void table_add(struct table *table, const char *const *cells, bool are_headings)
{
	for (; *cells; cells++)
		if (are_headings)
			table_column(table, *cells + (**cells == '-'), **cells != '-');
		else
			add_cell(table, *cells);
}

static void pad(struct buffer *line, size_t from, size_t to)
{
	for (; from < to; from++)
		buffer_add(line, " ", 1);
}

const char *table_format_row(const struct table *table, const char *cells, struct buffer *line)
{
	for (unsigned i = 0; i < table->columns; i++, cells += strlen(cells) + 1) {
		size_t width = width_of(cells);

		if (table->column[i].numeric)
			pad(line, width, table->column[i].width);
		buffer_add_string(line, cells);
		if (i + 1 == table->columns)
			continue;
		if (!table->column[i].numeric)
			pad(line, width, table->column[i].width);
		buffer_add_string(line, "  ");
	}
	while (line->size && line->bytes[line->size - 1] == ' ') /* before an empty last cell */
		line->bytes[--line->size] = '\0';
	return cells;
}

void table_print(struct table *table, FILE *stream)
{
	struct buffer line = { 0 };
	const char *cells = table->cells.bytes;

	for (size_t row = 0; row < table->cell_count / table->columns; row++) {
		line.size = 0;
		cells = table_format_row(table, cells, &line);
		if (row)
			fprintf(stream, "%s\n", cli_string(&line));
		else
			fprintf(stream, "%s%s%s\n", cli_style(stream, STYLE_BOLD),
				cli_string(&line), cli_style(stream, STYLE_PLAIN));
	}
	buffer_free(&line);
	buffer_free(&table->cells);
}

static void *allocate_or_die(size_t size)
{
	return must(malloc(size));
}

/* When it has no memory, jansson may leave a key out of its output and report success. */
__attribute__((constructor)) static void guard_jansson(void)
{
	json_set_alloc_funcs(allocate_or_die, free);
}

json_t *json_text(const char *text)
{
	struct buffer valid = { 0 };

	text_escape(&valid, text, strlen(text), TEXT_BYTES);

	json_t *string = json_string(cli_string(&valid));

	buffer_free(&valid);
	return must(string);
}

void json_print(json_t *value)
{
	/* In ASCII, so that no control character of Unicode reaches a terminal either. */
	size_t flags = JSON_ENSURE_ASCII | JSON_REAL_PRECISION(6) |
		       (isatty(STDOUT_FILENO) ? JSON_INDENT(2) : JSON_COMPACT);

	json_dumpf(must(value), stdout, flags);
	putchar('\n');
	json_decref(value);
}
