/* Lines of UTF-8 from a file or a pipe, which may be gzipped, in UTF-16, or from any system. */
#ifndef GRUNNING_TRACE_LINES_H
#define GRUNNING_TRACE_LINES_H

#include "base/problem.h"

#include <iconv.h>
#include <stdbool.h>
#include <zlib.h>

struct lines {
	const char *path;
	size_t number; /* of the line last returned, from 1 */
	bool cut;      /* the compressed stream stopped short */

	gzFile file;
	bool at_end;
	char ending;	       /* '\n', or '\r' in a file that has no other; 0 until one is seen */
	char *text, *at, *end; /* the window, and the unread part of it */
	char *nul;	       /* the first NUL in that part, or NULL */

	char *wide; /* UTF-16 that is not converted yet; NULL for other files */
	size_t wide_size;
	iconv_t converter;
};

/* The caller may write to it, and to the byte after it, until it asks for the next. */
struct line {
	char *text;
	size_t size;
	bool whole; /* it had its ending */
};

/* Takes over `fd`. Call lines_close() even if it fails. */
int lines_open(struct lines *lines, int fd, const char *path, struct problem *why);
void lines_close(struct lines *lines);

/* 1, or 0 at the end, or -errno. */
int lines_next(struct lines *lines, struct line *line, struct problem *why);

#endif
