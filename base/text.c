/* Escaping into a buffer that grows. */
#include "base/text.h"

void text_escape(struct buffer *out, const char *text, size_t size, enum text_escapes escapes)
{
	char piece[256];
	size_t at = 0;

	do {
		at += escape_text(piece, sizeof(piece), text + at, size - at, escapes);
		buffer_add_string(out, piece);
	} while (at < size);
}

void text_escape_json(struct buffer *out, const char *text, size_t size)
{
	char piece[256];

	for (size_t at = 0; at < size; buffer_add_string(out, piece))
		at += escape_json(piece, sizeof(piece), text + at, size - at);
}
