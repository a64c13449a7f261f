/* Escaping the bytes that are not fit to be text. */
#include "base/text.h"

size_t text_fit_length(const char *text, size_t size, enum text_escapes escapes)
{
	size_t at = 0;

	while (at < size) {
		uint32_t character = 0;
		size_t length = utf8_decode(text + at, size - at, &character);

		if (!character || (escapes == TEXT_CONTROLS && text_is_control(character)))
			break;
		at += length;
	}
	return at;
}

void text_escape(struct buffer *out, const char *text, size_t size, enum text_escapes escapes)
{
	static const char digits[] = "0123456789abcdef";

	for (size_t fit; (fit = text_fit_length(text, size, escapes)) < size;) {
		unsigned char byte = text[fit];

		buffer_add(out, text, fit);
		buffer_add(out, (char[]){ '\\', 'x', digits[byte >> 4], digits[byte & 15] }, 4);
		text += fit + 1;
		size -= fit + 1;
	}
	buffer_add(out, text, size);
}
