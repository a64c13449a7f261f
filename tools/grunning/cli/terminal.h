/* Messages, fatal errors, progress and colour. */
#ifndef GRUNNING_CLI_TERMINAL_H
#define GRUNNING_CLI_TERMINAL_H

#include "base/must.h"
#include "base/problem.h"

#define EXIT_USAGE 2

/* "grunning", and the running subcommand. */
extern char cli_command[32];

#define PRINTF(at) __attribute__((format(printf, at, (at) + 1)))

/* One line on standard error, after "grunning COMMAND: ", and safe whatever the arguments hold. */
PRINTF(1) void cli_note(const char *format, ...);

/* A note, and exit(): with EXIT_FAILURE, or with EXIT_USAGE and a pointer to --help. */
PRINTF(1) _Noreturn void cli_die(const char *format, ...);
PRINTF(1) _Noreturn void cli_die_usage(const char *format, ...);

/* Dies if the buffer ran out of memory. */
const char *cli_string(const struct buffer *buffer);

/* Prints anyone's text so that it cannot control the terminal. */
void cli_print_text(FILE *stream, const char *text);

enum style {
	STYLE_PLAIN,
	STYLE_BOLD,
	STYLE_DIM,
	STYLE_GOOD,
	STYLE_WARNING,
	STYLE_BAD
};

/* Whether `stream` is a terminal that is not dumb; and whether NO_COLOR is unset as well. */
bool cli_is_terminal(FILE *stream);
bool cli_has_color(FILE *stream);

/* The escape sequence, or "" where there is no colour. */
const char *cli_style(FILE *stream, enum style style);

/* One line that rewrites itself on standard error, if that is a terminal. Notes erase it. */
PRINTF(1) void cli_progress(const char *format, ...);
void cli_progress_end(void);

#endif
