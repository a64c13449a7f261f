/* Escaping the bytes that are not fit to be text. */
#include "probes/base/text.h"

void text_escape(struct buffer *out, const char *text, size_t size, enum text_escapes escapes)
{
	static const char digits[] = "0123456789abcdef";
	size_t copied = 0;

	for (size_t at = 0; at < size;) {
		uint32_t character = 0;
		size_t length = utf8_decode(text + at, size - at, &character);

		if (character && !(escapes == TEXT_CONTROLS && text_is_control(character))) {
			at += length;
			continue;
		}

		unsigned char byte = text[at];

		buffer_add(out, text + copied, at - copied);
		buffer_add(out, (char[]){ '\\', 'x', digits[byte >> 4], digits[byte & 15] }, 4);
		copied = ++at;
	}
	buffer_add(out, text + copied, size - copied);
}
