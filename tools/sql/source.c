/* Reading a file of SQL, however an editor saved it. */
#include "tools/sql/source.h"

#include "tools/sql/text.h"

#include <errno.h>
#include <iconv.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define SOURCE_MAX ((size_t)SOURCE_MAX_MIB << 20)

/* A NUL follows the last byte. */
struct bytes {
	char *data;
	size_t size;
};

/* Returns 0 or an errno. A pipe has no size to ask for, so the limit is also kept while reading. */
static int read_all(FILE *file, struct bytes *bytes)
{
	struct stat status;

	if (fstat(fileno(file), &status) == 0 && status.st_size > (off_t)SOURCE_MAX)
		return EFBIG;
	for (size_t room = (1 << 16) + 1;; room = room * 2 - 1) {
		bytes->data = must(realloc(bytes->data, room + 1));
		bytes->size += fread(bytes->data + bytes->size, 1, room - bytes->size, file);
		bytes->data[bytes->size] = '\0';
		if (ferror(file))
			return errno;
		if (bytes->size > SOURCE_MAX)
			return EFBIG;
		if (bytes->size < room)
			return 0;
	}
}

static bool starts_with(const struct bytes *bytes, const char *prefix, size_t size)
{
	return bytes->size >= size && memcmp(bytes->data, prefix, size) == 0;
}

static bool convert_utf16(struct bytes *bytes)
{
	iconv_t converter = iconv_open("UTF-8", "UTF-16");

	if (converter == (iconv_t)-1)
		return false;

	size_t room = bytes->size / 2 * 3;
	char *from = bytes->data, *utf8 = must(malloc(room + 1)), *to = utf8;
	bool converted = iconv(converter, &from, &bytes->size, &to, &room) != (size_t)-1;

	iconv_close(converter);
	*to = '\0';
	free(bytes->data);
	*bytes = (struct bytes){ utf8, to - utf8 };
	return converted;
}

/* SQLite ends a "--" comment only at LF, so with bare CRs the first would swallow the file. */
static void convert_bare_returns(char *text)
{
	if (strchr(text, '\n'))
		return;
	while ((text = strchr(text, '\r')))
		*text = '\n';
}

static size_t line_of(const char *text, size_t offset)
{
	size_t line = 1;

	for (size_t i = 0; i < offset; i++)
		line += text[i] == '\n';
	return line;
}

static bool decode(const char *path, struct bytes *bytes)
{
	if (starts_with(bytes, SQLITE_MAGIC, sizeof(SQLITE_MAGIC))) {
		complain("%s: this is a database, where SQL text is expected", path);
		return false;
	}
	if ((starts_with(bytes, "\xFF\xFE", 2) || starts_with(bytes, "\xFE\xFF", 2)) &&
	    !convert_utf16(bytes)) {
		complain("%s:%zu: cannot be read as UTF-16", path,
			 line_of(bytes->data, bytes->size));
		return false;
	}
	if (strlen(bytes->data) < bytes->size) {
		complain("%s:%zu: a NUL byte; save the file as UTF-8 text", path,
			 line_of(bytes->data, strlen(bytes->data)));
		return false;
	}
	convert_bare_returns(bytes->data);

	size_t valid = text_valid_length(bytes->data);

	if (valid < bytes->size)
		complain("%s:%zu: warning: not UTF-8, so its strings may not match the database's",
			 path, line_of(bytes->data, valid));
	return true;
}

char *source_read(const char *path)
{
	struct bytes bytes = { 0 };
	FILE *file = fopen(path, "rbe");

	if (!file) {
		complain("%s: %s", path, strerror(errno));
		return NULL;
	}

	int error = read_all(file, &bytes);

	fclose(file);
	if (error == EFBIG)
		complain("%s: larger than the limit of %d MiB", path, SOURCE_MAX_MIB);
	else if (error)
		complain("%s: %s", path, strerror(error));
	else if (decode(path, &bytes))
		return bytes.data;
	free(bytes.data);
	return NULL;
}
