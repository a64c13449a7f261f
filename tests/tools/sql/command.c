/* The command line, tenants' names, and the form of the output. */
#include "tests/tools/sql/fixture.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#define REPLACEMENT "\xEF\xBF\xBD"

SQL_SUITE(command);

Test(command, wrong_usage_is_status_2_with_the_cause)
{
	const char *repeats[] = { "0", "-1", "", "2x", " 2", "99999999999999999999999" };

	for (size_t i = 0; i < ARRAY_SIZE(repeats); i++) {
		expect_status(RUN("--repeat", repeats[i], "db.sql", "db.sql"), 2);
		expect_in(last.err, "--repeat takes a whole number");
	}
	expect_status(RUN("db.sql", "db.sql", "--repeat"), 2);
	expect_in(last.err, "--repeat needs a value");
	expect_status(RUN("--jsno", "db.sql", "db.sql"), 2);
	expect_in(last.err, "unknown option --jsno");
	expect_status(RUN("db.sql"), 2);
	expect_in(last.err, "usage:");
	cr_assert_str_empty(last.out);
}

Test(command, help_and_version_go_to_standard_output)
{
	expect_status(RUN("--help"), 0);
	expect_in(last.out, "--repeat N");
	expect_status(RUN("--version"), 0);
	expect_in(last.out, PACKAGE_VERSION);
}

Test(command, entries_come_in_file_order_and_options_may_come_last)
{
	write_text("b.sql", "SELECT * FROM t; SELECT 1");
	write_text("a.v2.sql", "SELECT 1 WHERE 0");
	RUN("db.sql", "b.sql", "--json", "./a.v2.sql", "--repeat=2");
	expect_rows("3 1 3 1 0 0");
	cr_assert_str_eq(string_at(3, "tenant"), "b");
	cr_assert_str_eq(string_at(3, "account"), "b/q2");
	cr_assert_str_eq(string_at(4, "tenant"), "a.v2");
	cr_assert_str_eq(string_at(4, "file"), "./a.v2.sql");
}

Test(command, files_with_one_stem_stay_apart)
{
	char longest[256] = "";

	memset(longest, 'n', sizeof(longest) - 1);
	cr_assert_eq(mkdir("other", 0700), 0);
	write_text("w.sql", "SELECT 1");
	write_text("other/w.sql", "SELECT * FROM t");
	write_text(longest, "SELECT 1");
	RUN("--json", "db.sql", "w.sql", "other/w.sql", longest, longest);
	expect_rows("1 3 1 1");
	cr_assert_str_eq(string_at(0, "tenant"), "w");
	cr_assert_str_eq(string_at(1, "tenant"), "w#2");
	cr_assert_str_eq(string_at(2, "tenant"), longest);
	expect_in(string_at(3, "tenant"), "n#2");
}

Test(command, tenants_are_served_up_to_the_limit)
{
	const char *argv[3 + 257 + 1] = { PROGRAM, "--json", "db.sql" };

	write_text("w.sql", "SELECT 1");
	for (int i = 0; i < 256; i++)
		argv[3 + i] = "w.sql";
	expect_status(finish(start(argv)), 0);
	cr_assert_eq(entries(), 256);
	cr_assert_eq(number_at(255, "rows"), 1);

	argv[3 + 256] = "w.sql";
	expect_status(finish(start(argv)), 2);
	expect_in(last.err, "limit of 256");
}

Test(command, bytes_that_are_not_utf8_still_give_json)
{
	write_text("caf\xE9.sql", "SELECT 'é\xED\xA0\x80\xC0\xAF\"\\';\nSELECT \xFF");
	RUN("--json", "db.sql", "caf\xE9.sql");
	expect_rows("1 E");
	cr_assert_str_eq(string_at(0, "tenant"), "caf" REPLACEMENT);
	cr_assert_str_eq(string_at(0, "sql"),
			 "SELECT 'é" REPLACEMENT REPLACEMENT REPLACEMENT REPLACEMENT REPLACEMENT
			 "\"\\'");
	cr_assert_str_eq(string_at(1, "error"), "no such column: " REPLACEMENT);
	expect_in(last.err, ":1: warning: not UTF-8");
}

Test(command, users_text_cannot_command_the_terminal)
{
	const char *commands[] = { "\033", "\a", "\r", "\xC2\x9B", "\xE2\x80\x8F" };

	write_text("\033[2J%n.sql", "SELECT [\033]\a\r\xC2\x9B\xE2\x80\x8F");
	expect_status(RUN("db.sql", "\033[2J%n.sql"), 1);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		cr_assert(!strstr(last.out, commands[i]) && !strstr(last.err, commands[i]));
	expect_in(last.out, REPLACEMENT "[2J%n/q1");
}

Test(command, tables_sum_by_tenant_and_put_the_dearest_query_first)
{
	write_repeated("w.sql", "", "SELECT * FROM t;", 11, COUNT_TO(300000));
	write_text("店.sql", "SELECT 1");
	expect_status(RUN("--repeat", "2", "db.sql", "w.sql", "店.sql"), 0);
	expect_in(last.out, "\nw                   24      0        68 ");
	expect_in(last.out, "\n店                   2      0         2 ");
	expect_in(last.out, "SQL\nw/q12                2      0         2 ");
	expect_in(last.out, "WITH RECURSIVE c(n) AS (SELEC...\n");
	expect_in(last.out, "getrusage");
}

Test(command, output_that_cannot_be_written_is_a_failure)
{
	const char *argv[] = { "/bin/sh", "-c", "\"$0\" db.sql w.sql >/dev/full", PROGRAM, NULL };

	write_text("w.sql", "SELECT 1");
	expect_status(finish(start(argv)), 1);
	expect_in(last.err, "No space left");
}

Test(command, a_bad_variable_is_pointed_at)
{
	setenv("GRUNNING_WORKERS", "many", 1);
	expect_status(run_workload("SELECT 1"), 1);
	expect_in(last.err, "GRUNNING_");
}
