/* Parsing the command line. */
#ifndef GRUNNING_CLI_OPTIONS_H
#define GRUNNING_CLI_OPTIONS_H

#include <getopt.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

/* A list of these ends with zeros. */
struct command {
	const char *name;
	int (*run)(int argc, char **argv); /* argv[0] is the name; returns the exit status */
	const char *summary;
};

/* Runs the command that argv[1] names, or lists them all between the two texts. */
int cli_dispatch(int argc, char **argv, const struct command *commands, const char *before,
		 const char *after);

/* Checks the value of the option `name`, such as "--limit", and stores it; or dies. */
typedef void option_taker(const char *name, const char *text, void *into);

option_taker take_text, take_duration, take_count, take_pid; /* the numbers are int64_t */

/* A list of these ends with zeros. One with no `take` has no value, and sets a bool. */
struct cli_option {
	const char *name;
	char letter; /* or 0 */
	void *into;
	option_taker *take;
};

/* Returns the operands, which end with NULL. With `in_order`, the first of them ends the options.
 */
char **cli_parse(int argc, char **argv, const struct cli_option *options, bool in_order,
		 const char *help);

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

/* cli_parse() for a command that has no operands, and whose first option is the needed -p. */
void cli_parse_for_process(int argc, char **argv, const struct cli_option *options,
			   const char *help);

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
