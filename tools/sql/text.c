/* Users' text, made fit for JSON and for terminals; and messages, which quote such text. */
#include "tools/sql/text.h"

#include "base/escape.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <wchar.h>

#define ELLIPSIS "..."
#define MESSAGE_COLUMNS 1000

size_t text_valid_length(const char *text)
{
	size_t valid = 0, length;
	uint32_t code;

	while (text[valid] && (length = utf8_decode(text + valid, UTF8_TERMINATED, &code)))
		valid += length;
	return valid;
}

char *text_for_terminal(const char *text, int columns, int *width)
{
	char *copy = must(malloc(strlen(text) * strlen(REPLACEMENT) + sizeof(ELLIPSIS)));
	char *end = copy, *cut = copy;
	int used = 0, used_at_cut = 0;

	while (*text && used <= columns) {
		uint32_t code = 0;
		size_t blanks = strspn(text, " \t\r\n");
		size_t length = utf8_decode(text, UTF8_TERMINATED, &code);
		int cells = text_is_control(code) ? -1 : wcwidth((wchar_t)code);

		if (blanks) {
			*end++ = ' ';
			text += blanks;
			used++;
		} else if (cells >= 0) {
			end = mempcpy(end, text, length);
			text += length;
			used += cells;
		} else {
			end = stpcpy(end, REPLACEMENT);
			text += length ? length : 1;
			used++;
		}
		if (used + (int)strlen(ELLIPSIS) <= columns) {
			cut = end;
			used_at_cut = used;
		}
	}
	if (used > columns) {
		end = stpcpy(cut, ELLIPSIS);
		used = used_at_cut + (int)strlen(ELLIPSIS);
	}
	*end = '\0';
	if (width)
		*width = used;
	return copy;
}

char *text_format(const char *format, ...)
{
	va_list list;
	char *text;

	va_start(list, format);
	must_not_fail(vasprintf(&text, format, list) < 0);
	va_end(list);
	return text;
}

void complain_of(char *message)
{
	char *safe = text_for_terminal(message, MESSAGE_COLUMNS, NULL);

	fprintf(stderr, "grunning-sql: %s\n", safe);
	free(safe);
	free(message);
}
