/* UTF-8 as RFC 3629 has it, whatever the locale of the process. */
#ifndef GRUNNING_BASE_UTF8_H
#define GRUNNING_BASE_UTF8_H

#include <stddef.h>
#include <stdint.h>

/* A `size` for text that ends with a NUL, past which nothing is read. */
#define UTF8_TERMINATED SIZE_MAX

/* The length of the well-formed character at `text`, or 0. `size` is at least 1. */
static inline size_t utf8_decode(const char *text, size_t size, uint32_t *character)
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

#endif
