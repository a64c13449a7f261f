/* Escaping and reading into a buffer that grows. */
#include "base/text.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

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

int buffer_read_file(struct buffer *out, const char *path, size_t limit)
{
	FILE *file = path ? fopen(path, "re") : stdin;
	struct stat status;

	if (!file)
		return -errno;

	bool fits = fstat(fileno(file), &status) || (size_t)status.st_size <= limit;

	while (fits && !feof(file) && !ferror(file) && buffer_reserve(out, BUFSIZ)) {
		out->size += fread(out->bytes + out->size, 1, BUFSIZ, file);
		out->bytes[out->size] = '\0';
		fits = out->size <= limit;
	}

	int error = !fits ? -EFBIG : out->failed ? -ENOMEM : ferror(file) ? -errno : 0;

	if (path)
		fclose(file);
	return error;
}
