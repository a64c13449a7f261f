/* Any bytes as the value of a label. One bad byte would make Prometheus drop the whole scrape. */
#include "base/escape.h"
#include "libgrunning/metrics/accounts.h"

#include <string.h>

/* The length of the character at `text`, or 0 if it is ill-formed or a control. */
static size_t printable_length(const unsigned char *text)
{
	uint32_t point = 0;
	size_t length = utf8_decode((const char *)text, UTF8_TERMINATED, &point);

	return point < 0x20 || (point >= 0x7f && point < 0xa0) ? 0 : length;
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
			*out++ = '\\';
			out = escape_hex(out, 'x', *in++, 2);
		}
	}
	*out = '\0';
	return out;
}
