/* UTF-8 as RFC 3629 has it, whatever the locale of the process. */
#include "probes/base/text.h"

size_t text_decode(const char *text, size_t size, uint32_t *character)
{
	static const uint32_t least[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	const unsigned char *bytes = (const unsigned char *)text;
	uint32_t value = bytes[0];
	size_t length = value < 0xe0 ? 2 : value < 0xf0 ? 3 : 4;

	if (value < 0x80) {
		*character = value;
		return 1;
	}
	if (value < 0xc0 || value > 0xf4 || length > size)
		return 0;
	value &= 0x7f >> length;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		value = value << 6 | (bytes[i] & 0x3f);
	}
	if (value < least[length] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
		return 0;
	*character = value;
	return length;
}

void text_escape(struct buffer *out, const char *text, size_t size, enum text_escapes escapes)
{
	static const char digits[] = "0123456789abcdef";
	size_t copied = 0;

	for (size_t at = 0; at < size;) {
		uint32_t character = 0;
		size_t length = text_decode(text + at, size - at, &character);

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
