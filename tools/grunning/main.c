/* The `grunning` command: finds the subcommand and runs it. */
#include "tools/grunning/cli/options.h"
#include "tools/grunning/cli/terminal.h"
#include "tools/grunning/commands.h"

#include <locale.h>

static const struct command trace_commands[] = {
	{ "record", command_trace_record, "run a program, and write its trace" },
	{ "collect", command_trace_collect, "gather one trace from many processes" },
	{ "summary", command_trace_summary, "list a trace's entities, events, states and threads" },
	{ "duration", command_trace_duration,
	  "print the seconds between two events, or in a state" },
	{ "concurrency", command_trace_concurrency,
	  "show how many were between two events, over time" },
	{ "rate", command_trace_rate, "show events a second, over time" },
	{ "utilization", command_trace_utilization,
	  "show each worker's running, scheduler and idle time" },
	{ "export", command_trace_export, "write Chrome trace JSON, for Perfetto or DevTools" },
	{ NULL, NULL, NULL },
};

static int command_trace(int argc, char **argv)
{
	return cli_dispatch(argc, argv, trace_commands,
			    "Usage: grunning trace COMMAND [OPTION]...\n"
			    "Record a timeline of events, and analyse it.\n",
			    "Each command takes --help.\n");
}

static const struct command commands[] = {
	{ "record", command_record, "sample a program, and write a profile" },
	{ "report", command_report, "show a profile as tables or as a flame graph" },
	{ "top", command_top, "watch the accounts and green threads of a process" },
	{ "dump", command_dump, "list the green threads of a process, with their stacks" },
	{ "trace", command_trace, "record a timeline of events, and analyse it" },
	{ "doctor", command_doctor, "check what works on this machine, and how to get the rest" },
	{ NULL, NULL, NULL },
};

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

	if (argc > 1 && (!strcmp(argv[1], "-V") || !strcmp(argv[1], "--version") ||
			 !strcmp(argv[1], "version"))) {
		puts("grunning " PACKAGE_VERSION);
		return EXIT_SUCCESS;
	}
	return cli_dispatch(argc, argv, commands,
			    "Usage: grunning COMMAND [OPTION]...\n"
			    "Show where the time of green threads, queries and tenants goes.\n",
			    "Options:\n"
			    "  -h, --help     show this help; after a command, that command's\n"
			    "  -V, --version  show the version\n"
			    "\n"
			    "Examples:\n"
			    "  grunning record -o cpu.pb.gz -- ./server\n"
			    "  grunning report cpu.pb.gz --html flame.html\n"
			    "  grunning top -p 4242\n");
}
