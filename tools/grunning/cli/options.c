/* Reading the command line, and saying what is wrong with it. */
#include "tools/grunning/cli/options.h"
#include "tools/grunning/cli/terminal.h"

#include "base/duration.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>

#define WORD_MAX 32
#define OPTIONS_MAX 32

/* Insertions, deletions, changes and swaps of neighbours. Both words are within WORD_MAX. */
static size_t edit_distance(const char *a, size_t a_size, const char *b, size_t b_size)
{
	int64_t cost[WORD_MAX + 1][WORD_MAX + 1] = { 0 };

	for (size_t i = 0; i <= a_size; i++) {
		for (size_t j = 0; j <= b_size; j++) {
			if (!i || !j) {
				cost[i][j] = i + j;
				continue;
			}
			cost[i][j] = min64(min64(cost[i - 1][j], cost[i][j - 1]) + 1,
					   cost[i - 1][j - 1] + (tolower(a[i - 1]) != b[j - 1]));
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				cost[i][j] = min64(cost[i][j], cost[i - 2][j - 2] + 1);
		}
	}
	return cost[a_size][b_size];
}

void cli_suggest(struct suggestion *suggestion, const char *word)
{
	size_t typed_size = strcspn(suggestion->typed, "="), size = strlen(word);

	if (typed_size > WORD_MAX || size > WORD_MAX)
		return;

	bool is_prefix = typed_size >= 3 && !strncmp(word, suggestion->typed, typed_size);
	size_t distance = is_prefix ? 1 : edit_distance(suggestion->typed, typed_size, word, size);

	if (distance <= (size + 2) / 3 && (!suggestion->best || distance < suggestion->distance)) {
		suggestion->best = word;
		suggestion->distance = distance;
	}
}

static _Noreturn void die_of_option(const char *word, const struct option *options)
{
	if (optopt && strncmp(word, "--", 2) != 0)
		cli_die_usage("unknown option '-%c'", optopt);
	if (optopt)
		cli_die_usage("option '%.*s' takes no value", (int)strcspn(word, "="), word);

	struct suggestion near = { .typed = word + strspn(word, "-") };

	for (; options->name; options++)
		cli_suggest(&near, options->name);
	if (near.best)
		cli_die_usage("unknown option '%s'; did you mean '--%s'?", word, near.best);
	cli_die_usage("unknown option '%s'", word);
}

int cli_option(int argc, char **argv, const char *letters, const struct option *options,
	       const char *help)
{
	struct option all[OPTIONS_MAX] = { { "help", no_argument, NULL, 'h' } };
	bool in_order = letters[0] == '+';
	char spec[2 * OPTIONS_MAX];
	int before = optind;

	for (size_t i = 0; options[i].name && i + 2 < OPTIONS_MAX; i++)
		all[i + 1] = options[i];
	snprintf(spec, sizeof(spec), "%s:h%s", in_order ? "+" : "", letters + in_order);

	int option = getopt_long(argc, argv, spec, all, NULL);

	if (option == 'h') {
		fputs(help, stdout);
		exit(EXIT_SUCCESS);
	}
	if (option == ':')
		cli_die_usage("option '%s' needs a value", argv[optind - 1]);
	if (option == '?') /* In the middle of a word such as -xy, optind has not moved. */
		die_of_option(argv[optind == before ? optind : optind - 1], all);
	return option;
}

int64_t cli_duration(const char *option, const char *text)
{
	int64_t nanos = 0;
	const char *fault = duration_parse(text, &nanos);

	if (fault)
		cli_die_usage(DURATION_COMPLAINT, option, fault, text);
	return nanos;
}

int64_t cli_integer(const char *option, const char *text, int64_t least, int64_t most)
{
	char *end;

	errno = 0;

	int64_t number = strtoll(text, &end, 10);

	if (errno || end == text || *end || number < least || number > most)
		cli_die_usage("%s needs a whole number from %" PRId64 " to %" PRId64 ", not '%s'",
			      option, least, most, text);
	return number;
}

pid_t cli_pid(const char *text)
{
	if (strspn(text, "0123456789") != strlen(text))
		cli_die_usage("-p needs one process id, not '%s'", text);
	return (pid_t)cli_integer("-p", text, 1, INT_MAX);
}

void take_text(const char *name, const char *text, void *into)
{
	(void)name;
	*(const char **)into = text;
}

void take_duration(const char *name, const char *text, void *into)
{
	*(int64_t *)into = cli_duration(name, text);
}

void take_count(const char *name, const char *text, void *into)
{
	*(int64_t *)into = cli_integer(name, text, 1, INT32_MAX);
}

void take_pid(const char *name, const char *text, void *into)
{
	(void)name;
	*(int64_t *)into = cli_pid(text);
}

char **cli_parse(int argc, char **argv, const struct cli_option *options, bool in_order,
		 const char *help)
{
	struct option longs[OPTIONS_MAX] = { 0 };
	char letters[2 * OPTIONS_MAX] = "", *end = stpcpy(letters, in_order ? "+" : "");

	for (int i = 0; options[i].name; i++) {
		longs[i] = (struct option){ options[i].name + strlen("--"), !!options[i].take, NULL,
					    options[i].letter ?: UCHAR_MAX + i };
		if (options[i].letter)
			end += sprintf(end, options[i].take ? "%c:" : "%c", options[i].letter);
	}
	for (int found; (found = cli_option(argc, argv, letters, longs, help)) != -1;) {
		const struct cli_option *option = options;

		while (longs[option - options].val != found)
			option++;
		if (option->take)
			option->take(option->name, optarg, option->into);
		else
			*(bool *)option->into = true;
	}
	return argv + optind;
}

void cli_parse_for_process(int argc, char **argv, const struct cli_option *options,
			   const char *help)
{
	const char *operand = *cli_parse(argc, argv, options, false, help);

	if (!*(int64_t *)options->into)
		cli_die_usage("name a process with -p %s", operand ?: "PID");
	if (operand)
		cli_die_usage("unexpected argument '%s'", operand);
}

int cli_choice(const char *option, const char *text, const char *const *choices)
{
	char list[256] = "";

	for (int i = 0; choices[i]; i++) {
		const char *joint = !i ? "" : choices[i + 1] ? ", " : " or ";
		size_t used = strlen(list);

		if (!strcmp(choices[i], text))
			return i;
		snprintf(list + used, sizeof(list) - used, "%s%s", joint, choices[i]);
	}
	cli_die_usage("%s takes %s, not '%s'", option, list, text);
}

static const struct command *find_command(const struct command *commands, const char *name)
{
	struct suggestion near = { .typed = name };

	for (const struct command *command = commands; command->name; command++) {
		if (!strcmp(command->name, name))
			return command;
		cli_suggest(&near, command->name);
	}
	if (near.best)
		cli_die_usage("unknown command '%s'; did you mean '%s'?", name, near.best);
	cli_die_usage("unknown %s '%s'", name[0] == '-' ? "option" : "command", name);
}

int cli_dispatch(int argc, char **argv, const struct command *commands, const char *before,
		 const char *after)
{
	bool wants_help = argc > 1 && (!strcmp(argv[1], "-h") || !strcmp(argv[1], "--help") ||
				       !strcmp(argv[1], "help"));

	if (argc - wants_help < 2) {
		FILE *stream = wants_help ? stdout : stderr;

		fprintf(stream, "%s\nCommands:\n", before);
		for (; commands->name; commands++)
			fprintf(stream, "  %-12s %s\n", commands->name, commands->summary);
		fprintf(stream, "\n%s", after);
		return wants_help ? EXIT_SUCCESS : EXIT_USAGE;
	}

	const struct command *command = find_command(commands, argv[1 + wants_help]);
	size_t length = strlen(cli_command);

	snprintf(cli_command + length, sizeof(cli_command) - length, " %s", command->name);
	return wants_help ? command->run(2, (char *[]){ argv[2], "--help", NULL })
			  : command->run(argc - 1, argv + 1);
}
