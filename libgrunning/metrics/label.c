/* Any bytes as the value of a label. One bad byte would make Prometheus drop the whole scrape. */
#include "libgrunning/metrics/accounts.h"

#include <string.h>

/* The length of the character at `text`, or 0 if it is ill-formed or a control. */
static size_t printable_length(const unsigned char *text)
{
	static const uint32_t lowest[] = { [2] = 0xa0, [3] = 0x800, [4] = 0x10000 };

	if (*text < 0x80)
		return *text >= 0x20 && *text != 0x7f;
	if (*text < 0xc0 || *text >= 0xf8)
		return 0;

	size_t length = *text < 0xe0 ? 2 : *text < 0xf0 ? 3 : 4;
	uint32_t point = *text & (0x7fU >> length);

	for (size_t i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		point = point << 6 | (text[i] & 0x3f);
	}

	bool surrogate = point >= 0xd800 && point <= 0xdfff;

	return point < lowest[length] || point > 0x10ffff || surrogate ? 0 : length;
}

char *gr_label_escape(char *out, const char *text)
{
	for (const unsigned char *in = (const unsigned char *)text; *in;) {
		size_t length = printable_length(in);

		if (*in == '\n') {
			out = stpcpy(out, "\\n");
			in++;
		} else if (length) {
			if (*in == '\\' || *in == '"')
				*out++ = '\\';
			out = mempcpy(out, in, length);
			in += length;
		} else { /* The format has no escape for it, so the value itself gets \xHH. */
			out = stpcpy(out, "\\\\x");
			*out++ = "0123456789abcdef"[*in >> 4];
			*out++ = "0123456789abcdef"[*in++ & 0xf];
		}
	}
	*out = '\0';
	return out;
}
