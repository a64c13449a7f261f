/* `grunning trace`: finds its subcommand and runs it. */
#include "tools/grunning/cli/options.h"
#include "tools/grunning/cli/terminal.h"
#include "tools/grunning/commands.h"
#include "tools/grunning/trace/commands.h"

static const struct command commands[] = {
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

static void print_help(FILE *stream)
{
	fputs("Usage: grunning trace COMMAND [OPTION]...\n"
	      "Record a timeline of events, and analyse it.\n"
	      "\n"
	      "Commands:\n",
	      stream);
	for (const struct command *command = commands; command->name; command++)
		fprintf(stream, "  %-12s %s\n", command->name, command->summary);
	fputs("\n"
	      "Each command takes --help.\n",
	      stream);
}

int command_trace(int argc, char **argv)
{
	static char full_name[32];

	if (argc < 2) {
		print_help(stderr);
		return EXIT_USAGE;
	}
	if (!strcmp(argv[1], "-h") || !strcmp(argv[1], "--help")) {
		print_help(stdout);
		return EXIT_SUCCESS;
	}

	const struct command *command = cli_find_command(commands, argv[1]);

	snprintf(full_name, sizeof(full_name), "trace %s", command->name);
	cli_command = full_name;
	return command->run(argc - 1, argv + 1);
}
