/* Splitting a line, and reading a time from it exactly. */
#include "probes/trace/reader/fields.h"

#include "base/compiler.h"
#include "probes/trace/reader/trace.h"

#include <ctype.h>

#define DECIMALS 9

static bool is_blank(char c, char separator)
{
	return (c == ' ' || c == '\t') && c != separator;
}

/* The length of the blank that `at` begins or ends with. Web pages pad with no-break spaces. */
static size_t leading_blank(const char *at, const char *end, char separator)
{
	if (at < end && is_blank(*at, separator))
		return 1;
	return end - at >= 2 && at[0] == '\xc2' && at[1] == '\xa0' ? 2 : 0;
}

static size_t trailing_blank(const char *at, const char *end)
{
	if (at < end && is_blank(end[-1], 0))
		return 1;
	return end - at >= 2 && end[-2] == '\xc2' && end[-1] == '\xa0' ? 2 : 0;
}

static char *skip_blanks(char *at, const char *end, char separator)
{
	for (size_t blank; (blank = leading_blank(at, end, separator));)
		at += blank;
	return at;
}

static ALWAYS_INLINE struct field trim(char *at, char *end, bool quoted)
{
	at = skip_blanks(at, end, 0);
	for (size_t blank; (blank = trailing_blank(at, end));)
		end -= blank;
	return (struct field){ at, end - at, quoted };
}

/* Where the quoted field at `at` ends, or NULL if it is not one after all. */
static char *take_quoted(struct field_list *row, char *at, char *end, char separator)
{
	char *quote = at + 1;

	while ((quote = memchr(quote, '"', end - quote)) && quote + 1 < end && quote[1] == '"')
		quote += 2;
	if (!quote) {
		row->open_quote = true;
		return NULL;
	}

	char *after = skip_blanks(quote + 1, end, separator);

	if (after < end && *after != separator)
		return NULL;
	row->fields[row->count] = trim(at + 1, quote, true);
	return after;
}

void row_split(struct field_list *row, char *text, size_t size, char separator, unsigned most)
{
	char *end = text + size;

	row->count = 0;
	row->open_quote = false;
	for (char *at = text;; at++) {
		char *start = skip_blanks(at, end, separator);
		bool last = row->count + 1 == most;

		at = unlikely(start < end && *start == '"')
			     ? take_quoted(row, start, end, separator)
			     : NULL;
		if (!at) {
			at = last ? NULL : memchr(start, separator, end - start);
			at = at ? at : end;
			row->fields[row->count] = trim(start, at, false);
		}
		row->count++;
		if (at == end || last)
			return;
	}
}

void field_unquote(struct field *field)
{
	size_t size = 0;

	for (size_t at = 0; at < field->size; at++) {
		field->text[size++] = field->text[at];
		at += field->text[at] == '"';
	}
	field->size = size;
	field->quoted = false;
}

/* %00 stays as it is, so that every text is a C string. */
void field_decode(struct field *field)
{
	char *text = field->text;
	size_t size = 0;

	if (!field->size || !memchr(text, '%', field->size))
		return;
	for (size_t at = 0; at < field->size; at++) {
		bool escape = text[at] == '%' && at + 2 < field->size &&
			      isxdigit((unsigned char)text[at + 1]) &&
			      isxdigit((unsigned char)text[at + 2]);
		long byte =
			escape ? strtol((char[]){ text[at + 1], text[at + 2], 0 }, NULL, 16) : 0;

		text[size++] = (char)(byte ?: text[at]);
		at += byte ? 2 : 0;
	}
	field->size = size;
}

static const char *skip_digits(const char *at, const char *end)
{
	while (at < end && *at >= '0' && *at <= '9')
		at++;
	return at;
}

static bool take_sign(const char **at, const char *end)
{
	return *at < end && (**at == '-' || **at == '+') && *(*at)++ == '-';
}

static bool parse_exponent(const char *at, const char *end, int *exponent)
{
	if (*at != 'e' && *at != 'E')
		return false;
	at++;

	bool negative = take_sign(&at, end);

	if (at == end || end - at > 3 || skip_digits(at, end) != end)
		return false;
	for (; at < end; at++)
		*exponent = 10 * *exponent + (negative ? '0' - *at : *at - '0');
	return true;
}

int parse_seconds(const char *text, size_t size, int64_t *nanos)
{
	const char *end = text + size;
	bool negative = take_sign(&text, end);
	const char *point = skip_digits(text, end);
	const char *fraction = point + (point < end && (*point == '.' || *point == ','));
	const char *stop = skip_digits(fraction, end);
	ptrdiff_t whole = point - text, digits = whole + (stop - fraction);
	int exponent = 0;

	if (!digits || (stop < end && !parse_exponent(stop, end, &exponent)))
		return -EINVAL;

	ptrdiff_t wanted = whole + exponent + DECIMALS;
	uint64_t value = 0;

	/* The digit after the last that is wanted rounds it. */
	for (ptrdiff_t i = 0; i <= wanted; i++) {
		int digit = i < whole ? text[i] - '0' : i < digits ? fraction[i - whole] - '0' : 0;

		if (i == wanted)
			value += digit >= 5;
		else if (value > TRACE_TIME_MAX / 10)
			return -ERANGE;
		else
			value = 10 * value + digit;
	}
	if (value > TRACE_TIME_MAX)
		return -ERANGE;
	if (exponent > stop - fraction && value >= 1000000 * SECOND)
		return -EDOM;
	*nanos = negative ? -(int64_t)value : (int64_t)value;
	return 0;
}
