/* grunning-sql: runs SQLite queries as green threads, and bills each query and tenant. */
#include "examples/sql/executor.h"
#include "examples/sql/report.h"
#include "examples/sql/source.h"
#include "examples/sql/text.h"

#include <ctype.h>
#include <getopt.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXIT_USAGE 2
#define USAGE "usage: grunning-sql [--repeat N] [--json] DATABASE WORKLOAD.sql...\n"

struct options {
	size_t repeat;
	bool json;
	const char *database;
	char **files;
	size_t file_count;
};

static void print_help(void)
{
	printf(USAGE
	       "\n"
	       "Runs each statement on its own green thread, and reports the CPU time, running\n"
	       "time and queue wait of every query and tenant.\n"
	       "\n"
	       "  DATABASE      a SQLite file, opened read-only, or a .sql script that is loaded\n"
	       "                into a temporary database\n"
	       "  WORKLOAD.sql  one tenant's statements; the file's stem names the tenant\n"
	       "  --repeat N    run every statement N times\n"
	       "  --json        print an entry for each execution, in place of the tables\n"
	       "  --help        print this text\n"
	       "  --version     print the version\n"
	       "\n"
	       "GRUNNING_WORKERS sets the number of processors (default: the CPUs available).\n"
	       "Limits: %d MiB a script, %d tenants, %d statements, %d executions.\n"
	       "Exit status: 0; 1 if a statement or anything else failed; 2 for wrong usage.\n",
	       SOURCE_MAX_MIB, TENANTS_MAX, QUERIES_MAX, EXECUTIONS_MAX);
}

/* A full disk or a closed pipe must not pass for success. */
static int flush_output(int status)
{
	if (fflush(stdout) == 0 && !ferror(stdout))
		return status;
	complain("cannot write the output: %s", strerror(errno));
	return EXIT_FAILURE;
}

static bool parse_repeat(const char *text, size_t *repeat)
{
	char *end;

	*repeat = strtoul(text, &end, 10);
	if (isdigit((unsigned char)*text) && !*end && *repeat >= 1 && *repeat <= EXECUTIONS_MAX)
		return true;
	complain("--repeat takes a whole number from 1 to %d, not '%s'", EXECUTIONS_MAX, text);
	return false;
}

/* False, having said why, for wrong usage. Exits after --help and --version. */
static bool parse_options(int argc, char **argv, struct options *options)
{
	enum {
		REPEAT = 256,
		JSON,
		VERSION_OPTION
	};
	static const struct option known[] = {
		{ "repeat", required_argument, NULL, REPEAT },
		{ "json", no_argument, NULL, JSON },
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, VERSION_OPTION },
		{ 0 },
	};
	int option;

	while ((option = getopt_long(argc, argv, ":h", known, NULL)) != -1) {
		switch (option) {
		case REPEAT:
			if (!parse_repeat(optarg, &options->repeat))
				return false;
			break;
		case JSON:
			options->json = true;
			break;
		case 'h':
			print_help();
			exit(flush_output(EXIT_SUCCESS));
		case VERSION_OPTION:
			printf("grunning-sql %s (SQLite %s)\n", PACKAGE_VERSION,
			       sqlite3_libversion());
			exit(flush_output(EXIT_SUCCESS));
		case ':':
			complain("%s needs a value", argv[optind - 1]);
			return false;
		default:
			if (optopt && optopt < REPEAT)
				complain("unknown option -%c", optopt);
			else
				complain("unknown option %s", argv[optind - 1]);
			return false;
		}
	}
	if (argc - optind < 2) {
		complain("a database and at least one workload file are needed");
		return false;
	}
	options->database = argv[optind];
	options->files = &argv[optind + 1];
	options->file_count = argc - optind - 1;
	if (options->file_count > TENANTS_MAX) {
		complain("%zu workload files are past the limit of %d", options->file_count,
			 TENANTS_MAX);
		return false;
	}
	return true;
}

/* Workloads are read first: a misspelt name should not wait for a long script to load. */
static int run(const struct options *options, struct workload *workload, struct database *database)
{
	if (!workload_load(workload, options->files, options->file_count, options->repeat) ||
	    !database_open(database, options->database) || !execute(workload, database))
		return EXIT_FAILURE;
	if (options->json)
		report_json(workload);
	else
		report_tables(workload);

	int status = flush_output(EXIT_SUCCESS);

	return report_failures(workload) ? EXIT_FAILURE : status;
}

int main(int argc, char **argv)
{
	struct options options = { .repeat = 1 };
	struct workload workload = { 0 };
	struct database database = { 0 };

	setlocale(LC_CTYPE, "C.UTF-8"); /* for wcwidth() */
	if (!parse_options(argc, argv, &options)) {
		fputs(USAGE, stderr);
		return EXIT_USAGE;
	}

	int status = run(&options, &workload, &database);

	database_close(&database);
	workload_free(&workload);
	return status;
}
