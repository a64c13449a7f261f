/* Users' names in our messages. */
#ifndef GRT_TEXT_H
#define GRT_TEXT_H

#include <stddef.h>

/* Copies as much as fits, with quotes and whatever a terminal would obey written as \xNN. */
static inline const char *escape(char *out, size_t size, const char *text)
{
	size_t length = 0;

	for (const unsigned char *at = (const unsigned char *)text; *at && length + 5 < size;
	     at++) {
		int starts_c1 = at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0;
		int lone_or_in_c1 =
			*at >= 0x80 && *at < 0xa0 &&
			(at == (const unsigned char *)text || at[-1] < 0x80 || at[-1] == 0xc2);

		if (*at < 0x20 || *at == 0x7f || *at == '"' || *at == '\\' || starts_c1 ||
		    lone_or_in_c1) {
			out[length++] = '\\';
			out[length++] = 'x';
			out[length++] = "0123456789abcdef"[*at >> 4];
			out[length++] = "0123456789abcdef"[*at & 15];
		} else {
			out[length++] = (char)*at;
		}
	}
	out[length] = '\0';
	return out;
}

#define ESCAPED(text) escape((char[1040]){ 0 }, 1040, text)

#endif
