/* Making any bytes fit to be shown or stored as text. */
#ifndef GRUNNING_PROBES_TEXT_H
#define GRUNNING_PROBES_TEXT_H

#include "base/buffer.h"
#include "base/utf8.h"

/* Whether the character would move the cursor, end the line or reorder it. */
static inline bool text_is_control(uint32_t c)
{
	bool breaks_or_reorders = (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);

	return c < 0x20 || (c >= 0x7f && c <= 0x9f) || breaks_or_reorders;
}

enum text_escapes {
	TEXT_BYTES,    /* what is not UTF-8, and NUL */
	TEXT_CONTROLS, /* also what would move the cursor, end the line or reorder it */
};

/* How many bytes at the start of `text` need no escape. */
size_t text_fit_length(const char *text, size_t size, enum text_escapes escapes);

/* Appends `text`, with each unfit byte written as \xNN. */
void text_escape(struct buffer *out, const char *text, size_t size, enum text_escapes escapes);

/* Whether `path` is the account `ancestor`, or is below it. Every path is within "". */
static inline bool path_is_within(const char *path, const char *ancestor)
{
	size_t size = strlen(ancestor);

	return !size || (!strncmp(path, ancestor, size) && (!path[size] || path[size] == '/'));
}

#endif
