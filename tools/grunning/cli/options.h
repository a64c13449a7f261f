/* Parsing the command line. */
#ifndef GRUNNING_CLI_OPTIONS_H
#define GRUNNING_CLI_OPTIONS_H

#include <getopt.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

/* A list of these ends with zeros. */
struct command {
	const char *name;
	int (*run)(int argc, char **argv); /* argv[0] is the name; returns the exit status */
	const char *summary;
};

/* Dies if there is none of that name. */
const struct command *cli_find_command(const struct command *commands, const char *name);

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

#endif
