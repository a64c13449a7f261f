/* Escaping into a buffer that grows. */
#include "base/text.h"

size_t text_fit_length(const char *text, size_t size, enum text_escapes escapes)
{
	size_t at = 0, length;

	while (at < size && (length = text_plain_length(text + at, size - at, escapes)))
		at += length;
	return at;
}

void text_escape(struct buffer *out, const char *text, size_t size, enum text_escapes escapes)
{
	for (size_t fit; (fit = text_fit_length(text, size, escapes)) < size;) {
		char escape[4];

		escape_hex(escape, 'x', (unsigned char)text[fit], 2);
		buffer_add(out, text, fit);
		buffer_add(out, escape, sizeof(escape));
		text += fit + 1;
		size -= fit + 1;
	}
	buffer_add(out, text, size);
}
