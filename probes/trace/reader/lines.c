/* A window slides over the input, so a line that never ends costs no more than the window. */
#include "probes/trace/reader/lines.h"

#include "probes/trace/reader/trace.h"

#include <unistd.h>

#define BLOCK ((size_t)TRACE_LINE_MAX)
#define WINDOW (4 * BLOCK) /* a line in progress, and a block that grew in conversion */

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static int read_block(struct lines *lines, char *into, size_t room, struct problem *why)
{
	int size = gzread(lines->file, into, room), error = Z_OK;

	if (size > 0)
		return size;
	gzerror(lines->file, &error);
	if (error == Z_ERRNO)
		return fail(why, -EIO, "cannot read %s: %m", lines->path);
	must_not_fail(error == Z_MEM_ERROR);
	if (error != Z_OK && error != Z_BUF_ERROR)
		return fail(why, -EINVAL, "%s: the gzip data is damaged", lines->path);
	lines->cut = error == Z_BUF_ERROR;
	lines->at_end = true;
	return 0;
}

/* Half a character stays behind, for the next block to complete. */
static int convert(struct lines *lines, struct problem *why)
{
	char *from = lines->wide;
	size_t room = lines->text + WINDOW - lines->end;

	if (iconv(lines->converter, &from, &lines->wide_size, &lines->end, &room) == (size_t)-1 &&
	    errno != EINVAL)
		return fail(why, -EINVAL, "%s: the UTF-16 text is damaged after line %zu",
			    lines->path, lines->number);
	memmove(lines->wide, from, lines->wide_size);
	return 0;
}

static int refill(struct lines *lines, struct problem *why)
{
	size_t kept = lines->end - lines->at;

	memmove(lines->text, lines->at, kept);
	lines->at = lines->text;
	lines->end = lines->text + kept;

	int size = lines->wide ? read_block(lines, lines->wide + lines->wide_size,
					    BLOCK - lines->wide_size, why)
			       : read_block(lines, lines->end, BLOCK, why);

	if (size < 0)
		return size;
	if (lines->wide) {
		lines->wide_size += size;
		size = convert(lines, why);
	} else {
		lines->end += size;
	}
	lines->nul = memchr(lines->at, '\0', lines->end - lines->at);
	return size < 0 ? size : 0;
}

/* By its mark, or else by two characters of ASCII. */
static const char *wide_encoding(const unsigned char *bytes, size_t size)
{
	bool four = size >= 4;

	if (size < 2)
		return NULL;
	if ((bytes[0] == 0xff && bytes[1] == 0xfe) ||
	    (four && bytes[0] && !bytes[1] && bytes[2] && !bytes[3]))
		return "UTF-16LE";
	if ((bytes[0] == 0xfe && bytes[1] == 0xff) ||
	    (four && !bytes[0] && bytes[1] && !bytes[2] && bytes[3]))
		return "UTF-16BE";
	return NULL;
}

int lines_open(struct lines *lines, int fd, const char *path, struct problem *why)
{
	*lines = (struct lines){ .path = path, .file = must(gzdopen(fd, "r")) };
	lines->text = lines->at = lines->end = must(malloc(WINDOW + 1 + BLOCK));

	char *wide = lines->text + WINDOW + 1;
	int size = read_block(lines, wide, 4, why);

	if (size < 0)
		return size;

	const char *encoding = wide_encoding((unsigned char *)wide, size);

	if (!encoding) {
		lines->end = mempcpy(lines->text, wide, size);
	} else if ((lines->converter = iconv_open("UTF-8", encoding)) == (iconv_t)-1) {
		return fail(why, -EINVAL, "%s: cannot convert from %s: %m", path, encoding);
	} else {
		lines->wide = wide;
		lines->wide_size = size;
	}
	return refill(lines, why);
}

void lines_close(struct lines *lines)
{
	gzclose(lines->file);
	if (lines->wide)
		iconv_close(lines->converter);
	free(lines->text);
}

static char *find_ending(struct lines *lines)
{
	size_t size = lines->end - lines->at;

	if (!lines->ending) {
		if (memchr(lines->at, '\n', size))
			lines->ending = '\n';
		else if (size && memchr(lines->at, '\r', size - !lines->at_end))
			lines->ending = '\r';
		else
			return NULL;
	}
	return memchr(lines->at, lines->ending, size);
}

/* A file system may pad with zeros what was being written when the machine stopped. */
static bool only_zeros_remain(struct lines *lines, struct problem *why)
{
	for (lines->at = lines->nul;; lines->at++) {
		while (lines->at == lines->end) {
			if (lines->at_end)
				return true;
			if (refill(lines, why))
				return false;
		}
		if (*lines->at)
			return false;
	}
}

static int refuse_or_end(struct lines *lines, struct problem *why)
{
	if (lines->number > 1 && only_zeros_remain(lines, why)) {
		lines->cut = true;
		return 0;
	}
	return fail(why, -EINVAL, "%s:%zu: a NUL byte; this is not a text file", lines->path,
		    lines->number);
}

int lines_next(struct lines *lines, struct line *line, struct problem *why)
{
	char *ending;

	while (!(ending = find_ending(lines)) && !lines->at_end &&
	       lines->end - lines->at <= TRACE_LINE_MAX) {
		int error = refill(lines, why);

		if (error)
			return error;
	}
	if (lines->at == lines->end)
		return 0;

	char *start = lines->at, *stop = ending ? ending : lines->end;

	lines->number++;
	if (lines->nul && lines->nul < stop)
		return refuse_or_end(lines, why);
	if (stop - start > TRACE_LINE_MAX)
		return fail(why, -E2BIG, "%s:%zu: the line is longer than %d bytes", lines->path,
			    lines->number, TRACE_LINE_MAX);
	lines->at = stop + !!ending;

	/* Any line may have a mark, since files are joined with cat. */
	while (stop - start >= 3 && !memcmp(start, BYTE_ORDER_MARK, 3))
		start += 3;
	while (stop > start && stop[-1] == '\r')
		stop--;
	*line = (struct line){ start, stop - start, ending };
	return 1;
}
