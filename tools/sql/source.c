/* Reading a file of SQL, however an editor saved it. */
#include "base/text.h"
#include "tools/sql/text.h"

#include <iconv.h>

static bool convert_utf16(struct buffer *text)
{
	iconv_t converter = iconv_open("UTF-8", "UTF-16");

	if (converter == (iconv_t)-1)
		return false;

	size_t room = text->size / 2 * 3;
	char *from = text->bytes, *utf8 = must(malloc(room + 1)), *to = utf8;
	bool converted = iconv(converter, &from, &text->size, &to, &room) != (size_t)-1;

	iconv_close(converter);
	*to = '\0';
	free(text->bytes);
	*text = (struct buffer){ .bytes = utf8, .size = to - utf8 };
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

static bool decode(const char *path, struct buffer *text)
{
	if (!strcmp(text->bytes, SQLITE_MAGIC)) {
		complain("%s: this is a database, where SQL text is expected", path);
		return false;
	}
	if ((!strncmp(text->bytes, "\xFF\xFE", 2) || !strncmp(text->bytes, "\xFE\xFF", 2)) &&
	    !convert_utf16(text)) {
		complain("%s:%zu: cannot be read as UTF-16", path,
			 line_of(text->bytes, text->size));
		return false;
	}
	if (strlen(text->bytes) < text->size) {
		complain("%s:%zu: a NUL byte; save the file as UTF-8 text", path,
			 line_of(text->bytes, strlen(text->bytes)));
		return false;
	}
	convert_bare_returns(text->bytes);

	size_t valid = text_valid_length(text->bytes);

	if (valid < text->size)
		complain("%s:%zu: warning: not UTF-8, so its strings may not match the database's",
			 path, line_of(text->bytes, valid));
	return true;
}

char *source_read(const char *path)
{
	struct buffer text = { 0 };
	int error = -buffer_read_file(&text, path, (size_t)SOURCE_MAX_MIB << 20);

	must_not_fail(text.failed);
	if (error == EFBIG)
		complain("%s: larger than the limit of %d MiB", path, SOURCE_MAX_MIB);
	else if (error)
		complain("%s: %s", path, strerror(error));
	else if (decode(path, &text))
		return text.bytes;
	free(text.bytes);
	return NULL;
}
