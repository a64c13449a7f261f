/* Escaping arbitrary bytes for terminals and for JSON. Async-signal-safe: nothing allocates. */
#ifndef GRUNNING_BASE_ESCAPE_H
#define GRUNNING_BASE_ESCAPE_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* A `size` for text that ends with a NUL, past which nothing is read. */
#define UTF8_TERMINATED SIZE_MAX

/* The length of the RFC 3629 character at `text`, whatever the locale, or 0. `size` is not 0. */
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

/* What is written as \xNN. Each level includes the one before. */
enum text_escapes {
	TEXT_BYTES,    /* what is not UTF-8, and NUL */
	TEXT_CONTROLS, /* what would move the cursor, end the line or reorder it */
	TEXT_QUOTED,   /* '"' and '\', for text that stands between quotes */
};

/* Whether the character would move the cursor, end the line or reorder it. */
static inline bool text_is_control(uint32_t c)
{
	bool breaks_or_reorders = c == 0x061c || c == 0x200e || c == 0x200f ||
				  (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);

	return c < 0x20 || (c >= 0x7f && c <= 0x9f) || breaks_or_reorders;
}

/* The length of the character at `text`, or 0 if its first byte has to be escaped. */
static inline size_t text_plain_length(const char *text, size_t size, enum text_escapes escapes)
{
	uint32_t c = 0;
	size_t length = utf8_decode(text, size, &c);

	if (!c || (escapes >= TEXT_CONTROLS && text_is_control(c)))
		return 0;
	return escapes == TEXT_QUOTED && (c == '"' || c == '\\') ? 0 : length;
}

/* Writes a backslash, `letter` and `digits` hexadecimal digits. Returns the end. */
static inline char *escape_hex(char *out, char letter, uint32_t value, int digits)
{
	*out++ = '\\';
	*out++ = letter;
	while (digits--)
		*out++ = "0123456789abcdef"[value >> 4 * digits & 15];
	return out;
}

/*
 * Escapes as many whole characters as fit in `room` bytes, with a NUL after them. Returns how many
 * bytes of `text` that took, which is at least one if `room` is 5 or more.
 */
static inline size_t escape_text(char *out, size_t room, const char *text, size_t size,
				 enum text_escapes escapes)
{
	size_t taken = 0;

	for (const char *end = out + room; taken < size && end - out > 4;) {
		size_t length = text_plain_length(text + taken, size - taken, escapes);

		if (length)
			out = (char *)memcpy(out, text + taken, length) + length;
		else
			out = escape_hex(out, 'x', (unsigned char)text[taken], 2);
		taken += length ? length : 1;
	}
	*out = '\0';
	return taken;
}

/* A string as it may stand between quotes in a message, cut to `room`. Returns `out`. */
static inline const char *escape_quoted(char *out, size_t room, const char *text)
{
	escape_text(out, room, text, strlen(text), TEXT_QUOTED);
	return out;
}

/* The same for an argument of printf(). It has room for any 256 bytes. */
#define ESCAPED(text) escape_quoted((char[1040]){ 0 }, 1040, text)

/*
 * As escape_text(), for the inside of a JSON string; `room` must be 13 or more. The result is
 * printable ASCII. A byte that is not UTF-8 becomes the four characters \xNN of the value.
 */
static inline size_t escape_json(char *out, size_t room, const char *text, size_t size)
{
	size_t taken = 0;

	for (const char *end = out + room; taken < size && end - out > 12;) {
		uint32_t c = 0;
		size_t length = utf8_decode(text + taken, size - taken, &c);

		if (!length || c == '"' || c == '\\')
			*out++ = '\\';
		if (!length) {
			out = escape_hex(out, 'x', (unsigned char)text[taken], 2);
		} else if (c >= ' ' && c <= '~') {
			*out++ = (char)c;
		} else if (c < 0x10000) {
			out = escape_hex(out, 'u', c, 4);
		} else {
			out = escape_hex(out, 'u', 0xd7c0 + (c >> 10), 4);
			out = escape_hex(out, 'u', 0xdc00 + (c & 0x3ff), 4);
		}
		taken += length ? length : 1;
	}
	*out = '\0';
	return taken;
}

#endif
