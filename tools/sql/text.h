/* Users' text, made fit for JSON and for terminals; and messages, which quote such text. */
#ifndef GRUNNING_SQL_TEXT_H
#define GRUNNING_SQL_TEXT_H

#include <stddef.h>

/* The length of the longest prefix that is UTF-8. */
size_t text_valid_length(const char *text);

/* A copy with U+FFFD for each byte that is not UTF-8. The caller frees it. */
char *text_as_utf8(const char *text);

/*
 * A copy on one line, with nothing that could command a terminal, cut with "..." to at most
 * `columns` wide. The caller frees it. `width` may be NULL.
 */
char *text_for_terminal(const char *text, int columns, int *width);

/* Writes one line to standard error. */
__attribute__((format(printf, 1, 2))) void complain(const char *format, ...);

/* These two end the program if memory has run out. The caller frees the result. */
__attribute__((returns_nonnull)) void *must(void *allocated);
__attribute__((format(printf, 1, 2))) char *text_format(const char *format, ...);

#endif
