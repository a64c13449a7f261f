/* What the subcommands of `grunning` share: errors, options, numbers and text for people. */
#ifndef GRUNNING_CLI_H
#define GRUNNING_CLI_H

#include "base/buffer.h"
#include "base/problem.h"

#include <getopt.h>
#include <stdint.h>
#include <sys/types.h>

#define EXIT_USAGE 2

/* argv[0] is the subcommand's name. Each returns the exit status; main() flushes the output. */
int command_doctor(int argc, char **argv);
int command_dump(int argc, char **argv);
int command_record(int argc, char **argv);
int command_report(int argc, char **argv);
int command_top(int argc, char **argv);
int command_trace(int argc, char **argv);

/* A list of these ends with zeros. */
struct command {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *summary;
};

/* Dies if there is none of that name. */
const struct command *cli_find_command(const struct command *commands, const char *name);

/* The running subcommand, or NULL. */
extern const char *cli_command;

#define PRINTF(at) __attribute__((format(printf, at, (at) + 1)))

/* One line on standard error, after "grunning COMMAND: ", and safe whatever the arguments hold. */
PRINTF(1) void cli_note(const char *format, ...);

/* A note, and exit(): with EXIT_FAILURE, or with EXIT_USAGE and a pointer to --help. */
PRINTF(1) _Noreturn void cli_die(const char *format, ...);
PRINTF(1) _Noreturn void cli_die_usage(const char *format, ...);

/* These die if an allocation failed. */
void *cli_need(void *memory);
const char *cli_string(const struct buffer *buffer);

/*
 * getopt_long(), but it dies of a bad option, and for -h or --help prints `help` and exits.
 * `letters` may start with '+', to stop at the first operand. Neither list needs to name help.
 */
int cli_option(int argc, char **argv, const char *letters, const struct option *options,
	       const char *help);

/* These die of a bad value, naming `option`. A duration is "90s", "1.5m", "250ms" or seconds. */
int64_t cli_duration(const char *option, const char *text);
int64_t cli_integer(const char *option, const char *text, int64_t least, int64_t most);
pid_t cli_pid(const char *text);

/* For a command that takes -p and no operands; `operands` ends with NULL. */
void cli_expect_pid(pid_t pid, char **operands);

/* The index of `text` in `choices`, which ends with NULL. */
int cli_choice(const char *option, const char *text, const char *const *choices);

/* The nearest of the words offered, if any is near enough to be what was meant. */
struct suggestion {
	const char *typed;
	const char *best;
	size_t distance;
};

void cli_suggest(struct suggestion *suggestion, const char *word);

/* A short string by value, so that printf("%s", format_time(t).text) needs no buffer. */
struct words {
	char text[48];
};

struct words format_time(int64_t nanos);		  /* "1.25s", "310ms" */
struct words format_bytes(int64_t bytes);		  /* "1.5MiB" */
struct words format_percent(int64_t part, int64_t whole); /* "12.5%", or "-" of nothing */
struct words format_integer(int64_t number);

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
