/* grunning-sql: runs SQLite queries as green threads, and bills each query and tenant. */
#include "base/duration.h"
#include "tools/sql/text.h"
#include "tools/sql/workload.h"

#include <ctype.h>
#include <getopt.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXIT_USAGE 2
#define USAGE "usage: grunning-sql [OPTION]... DATABASE WORKLOAD.sql...\n"

struct weight {
	char *tenant;
	unsigned value;
};

struct sql_options {
	size_t repeat;
	int64_t cpu_limit_ns;
	struct weight weights[TENANTS_MAX];
	size_t weight_count;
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
	       "  DATABASE              a SQLite file, opened read-only, or a .sql script that\n"
	       "                        is loaded into a temporary database\n"
	       "  WORKLOAD.sql          one tenant's statements; the file's stem is its name\n"
	       "  --repeat N            run every statement N times\n"
	       "  --cpu-limit DURATION  stop a query that has used this much CPU, such as 50ms\n"
	       "  --weight TENANT=N     share the CPUs by weight; other tenants weigh 1\n"
	       "  --json                print an entry for each execution, not the tables\n"
	       "  --help                print this text\n"
	       "  --version             print the version\n"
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

/* 0 unless it is a whole number from 1 to `most`. */
static size_t whole_number(const char *text, size_t most)
{
	char *end;
	size_t number = strtoul(text, &end, 10);

	return isdigit((unsigned char)*text) && !*end && number <= most ? number : 0;
}

#define die_of_usage(...) (complain(__VA_ARGS__), fputs(USAGE, stderr), exit(EXIT_USAGE))

/* At the last '=', since a file's name may hold one. */
static void parse_weight(const char *text, struct sql_options *options)
{
	const char *equals = strrchr(text, '=');
	size_t value = equals && equals > text ? whole_number(equals + 1, GRUNNING_WEIGHT_MAX) : 0;

	if (!value)
		die_of_usage("--weight takes TENANT=N, with a whole number from 1 to %d, not '%s'",
			     GRUNNING_WEIGHT_MAX, text);
	if (options->weight_count == TENANTS_MAX)
		die_of_usage("--weight is given more than %d times", TENANTS_MAX);
	options->weights[options->weight_count++] =
		(struct weight){ must(strndup(text, equals - text)), value };
}

/* Exits after wrong usage, --help and --version. */
static void parse_options(int argc, char **argv, struct sql_options *options)
{
	static const struct option known[] = {
		{ "repeat", required_argument, NULL, 'r' },
		{ "cpu-limit", required_argument, NULL, 'c' },
		{ "weight", required_argument, NULL, 'w' },
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'V' },
		{ 0 },
	};
	const char *fault;
	int option;

	while ((option = getopt_long(argc, argv, ":h", known, NULL)) != -1) {
		switch (option) {
		case 'r':
			options->repeat = whole_number(optarg, EXECUTIONS_MAX);
			if (!options->repeat)
				die_of_usage("--repeat takes a whole number from 1 to %d, not '%s'",
					     EXECUTIONS_MAX, optarg);
			break;
		case 'c':
			if ((fault = duration_parse(optarg, &options->cpu_limit_ns)))
				die_of_usage(DURATION_COMPLAINT, "--cpu-limit", fault, optarg);
			break;
		case 'w':
			parse_weight(optarg, options);
			break;
		case 'j':
			options->json = true;
			break;
		case 'h':
			print_help();
			exit(flush_output(EXIT_SUCCESS));
		case 'V':
			printf("grunning-sql %s (SQLite %s)\n", PACKAGE_VERSION,
			       sqlite3_libversion());
			exit(flush_output(EXIT_SUCCESS));
		case ':':
			die_of_usage("%s needs a value", argv[optind - 1]);
		default:
			if (optopt && strncmp(argv[optind - 1], "--", 2) != 0)
				die_of_usage("unknown option -%c", optopt);
			die_of_usage("unknown option %s", argv[optind - 1]);
		}
	}
	if (argc - optind < 2)
		die_of_usage("a database and at least one workload file are needed");
	options->database = argv[optind];
	options->files = &argv[optind + 1];
	options->file_count = argc - optind - 1;
	if (options->file_count > TENANTS_MAX)
		die_of_usage("%zu workload files are past the limit of %d", options->file_count,
			     TENANTS_MAX);
}

/* A tenant with no weight would share one with all others like it, so each gets its own. */
static void set_weights(const struct sql_options *options, const struct workload *workload)
{
	for (size_t i = 0; options->weight_count && i < workload->tenant_count; i++)
		grunning_account_set_weight(workload->tenants[i].account, 1);
	for (size_t i = 0; i < options->weight_count; i++) {
		const struct weight *weight = &options->weights[i];
		const struct tenant *tenant = workload_find(workload, weight->tenant);

		if (!tenant)
			die_of_usage(
				"--weight: no tenant '%s'; a tenant is named by its file's stem",
				weight->tenant);
		grunning_account_set_weight(tenant->account, weight->value);
	}
}

/* Workloads are read first: a misspelt name should not wait for a long script to load. */
static int run(const struct sql_options *options, struct workload *workload)
{
	if (!workload_load(workload, options->files, options->file_count, options->repeat))
		return EXIT_FAILURE;
	set_weights(options, workload);
	if (!database_open(&workload->database, options->database) || !execute(workload))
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
	static struct sql_options options = { .repeat = 1 };
	static struct workload workload;

	setlocale(LC_CTYPE, "C.UTF-8"); /* for wcwidth() */
	parse_options(argc, argv, &options);
	workload.cpu_limit_ns = options.cpu_limit_ns;

	int status = run(&options, &workload);

	database_close(&workload.database);
	return status;
}
