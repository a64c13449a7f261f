/* The `grunning` command: finds the subcommand and runs it. */
#include "tools/grunning/cli/options.h"
#include "tools/grunning/cli/terminal.h"
#include "tools/grunning/commands.h"
#include "tools/grunning/report/report.h"

#include <locale.h>

static const struct command commands[] = {
	{ "record", command_record, "sample a program, and write a profile" },
	{ "report", command_report, "show a profile as tables or as a flame graph" },
	{ "top", command_top, "watch the accounts and green threads of a process" },
	{ "dump", command_dump, "list the green threads of a process, with their stacks" },
	{ "trace", command_trace, "record a timeline of events, and analyse it" },
	{ "doctor", command_doctor, "check what works on this machine, and how to get the rest" },
	{ NULL, NULL, NULL },
};

static void print_help(FILE *stream)
{
	fputs("Usage: grunning COMMAND [OPTION]...\n"
	      "Show where the time of green threads, queries and tenants goes.\n"
	      "\n"
	      "Commands:\n",
	      stream);
	for (const struct command *command = commands; command->name; command++)
		fprintf(stream, "  %-8s %s\n", command->name, command->summary);
	fputs("\n"
	      "Options:\n"
	      "  -h, --help     show this help; after a command, that command's\n"
	      "  -V, --version  show the version\n"
	      "\n"
	      "Examples:\n"
	      "  grunning record -o cpu.pb.gz -- ./server\n"
	      "  grunning report cpu.pb.gz --html flame.html\n"
	      "  grunning top -p 4242\n",
	      stream);
}

static int run(int argc, char **argv)
{
	const struct command *command = cli_find_command(commands, argv[0]);

	cli_command = command->name;
	return command->run(argc, argv);
}

static bool is_any(const char *word, const char *letter, const char *name)
{
	return !strcmp(word, letter) || !strcmp(word, name) || !strcmp(word, name + strlen("--"));
}

/* Runs at exit, since --help and errors leave from anywhere. */
static void check_output(void)
{
	if (fflush(stdout) || ferror(stdout)) {
		cli_note("cannot write to standard output: %m");
		_Exit(EXIT_FAILURE);
	}
}

int main(int argc, char **argv)
{
	/* Only for the widths of characters; numbers are written the same everywhere. */
	setlocale(LC_CTYPE, "");
	atexit(check_output);

	if (argc < 2) {
		print_help(stderr);
		return EXIT_USAGE;
	}
	if (is_any(argv[1], "-V", "--version")) {
		puts("grunning " PACKAGE_VERSION);
		return EXIT_SUCCESS;
	}
	if (!is_any(argv[1], "-h", "--help"))
		return run(argc - 1, argv + 1);
	if (argc > 2)
		return run(2, (char *[]){ argv[2], "--help", NULL });
	print_help(stdout);
	return EXIT_SUCCESS;
}
