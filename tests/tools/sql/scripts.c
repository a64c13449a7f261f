/* How files of SQL are read and split. */
#include "tests/tools/sql/fixture.h"

#include <unistd.h>

SQL_SUITE(scripts);

Test(scripts, bom_crlf_comments_and_no_final_semicolon_are_ordinary)
{
	run_workload("\xEF\xBB\xBF-- it's; a comment\r\nSELECT * FROM t; /* one;\r\n'more */\r\n;;"
		     "\xEF\xBB\xBFSELECT 1 -- and; this\r\n UNION SELECT 2 -- the end");
	expect_rows("3 2");
	cr_assert_str_eq(string_at(0, "sql"), "SELECT * FROM t");
	cr_assert_str_eq(string_at(1, "sql"), "SELECT 1 -- and; this\r\n UNION SELECT 2");
	cr_assert_eq(number_at(0, "line"), 2);
	cr_assert_eq(number_at(1, "line"), 4);
	cr_assert_str_empty(last.err);
}

Test(scripts, a_semicolon_in_any_kind_of_quotes_ends_nothing)
{
	run_workload("SELECT 'a;''--;' AS \"b;\"\"\", 1 AS [c;'], 2 AS `d;/*` FROM t;SELECT 1;");
	expect_rows("3 1");
}

Test(scripts, a_bare_cr_ends_a_comment)
{
	run_workload("-- first\rSELECT * FROM t;\r-- second\rSELECT 1;\r");
	expect_rows("3 1");
	cr_assert_eq(number_at(1, "line"), 4);
}

Test(scripts, a_trigger_is_one_statement)
{
	write_text("db.sql", "CREATE TABLE t(x); CREATE TABLE \"trigger\"(x);\n"
			     "create /**/ temp trigger twice AFTER INSERT ON t BEGIN\n"
			     "  INSERT INTO \"trigger\" SELECT CASE WHEN 1 THEN 2 END;\n"
			     "  INSERT INTO \"trigger\" VALUES ('; END;');\n"
			     "END; BEGIN; INSERT INTO t VALUES (1), (2); END");
	run_workload("CREATE TRIGGER no AFTER INSERT ON t BEGIN SELECT 1; SELECT 2; END;\n"
		     "SELECT * FROM \"trigger\"");
	expect_rows("E 4");
}

Test(scripts, a_failure_names_its_file_and_line_and_the_others_run)
{
	run_workload(
		"SELECT 1;\n\n-- note\nSELEC 2;\nSELECT * FROM\n missing;\n.headers on\n"
		"SELECT * FROM t;\nSELECT abs(-9223372036854775805 - x) FROM t;\nSELECT 'open;");
	expect_rows("1 E E E 3 E E");
	expect_in(last.err, "w.sql:4: near \"SELEC\": syntax error");
	expect_in(last.err, "w.sql:5: no such table: missing");
	expect_in(last.err, "w.sql:9: integer overflow");
	expect_in(last.err, "w.sql:10: unrecognized token");
	cr_assert_str_eq(string_at(2, "error"), "no such table: missing");
}

Test(scripts, a_repeated_failure_is_reported_once)
{
	write_text("w.sql", "SELECT nothing_here");
	expect_status(RUN("--repeat", "30", "db.sql", "w.sql"), 1);
	cr_assert_str_eq(last.err, "grunning-sql: w.sql:1: no such column: nothing_here "
				   "(30 of 30 runs failed)\n");
}

Test(scripts, a_file_without_statements_is_an_idle_tenant)
{
	const char *files[] = { "", "-- nothing\n;; /* at all" };

	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		run_workload(files[i]);
		expect_rows("");
		expect_in(last.err, "w.sql: warning: no statements");
	}
	expect_status(RUN("db.sql", "w.sql"), 0);
	expect_in(last.out, "\nw ");
}

Test(scripts, utf16_is_read_in_both_byte_orders)
{
	uint16_t text[] = u"\uFEFFSELECT 1 WHERE unicode('\u00E9') = 233";

	for (int order = 0; order < 2; order++) {
		write_bytes("w.sql", text, sizeof(text) - sizeof(*text));
		RUN("--json", "db.sql", "w.sql");
		expect_rows("1");
		for (size_t i = 0; i < ARRAY_SIZE(text); i++)
			text[i] = __builtin_bswap16(text[i]);
	}
	write_bytes("w.sql", text, 7);
	expect_status(RUN("db.sql", "w.sql"), 1);
	expect_in(last.err, "w.sql:1: cannot be read as UTF-16");
}

Test(scripts, a_nul_byte_is_refused_rather_than_taken_for_the_end)
{
	static const char text[] = "SELECT 1;\nSELECT 2;\0SELECT 3;";

	write_bytes("w.sql", text, sizeof(text) - 1);
	expect_status(RUN("db.sql", "w.sql"), 1);
	expect_in(last.err, "w.sql:2: a NUL byte");
	cr_assert_str_empty(last.out);
}

/* Starting over at each ';' would take hours, and so run into the timeout. */
Test(scripts, splitting_takes_linear_time)
{
	write_repeated("w.sql", "SELECT '", ";", 5000000, "'; SELECT 1");
	RUN("--json", "db.sql", "w.sql");
	expect_rows("1 1");

	write_repeated("w.sql", "CREATE TRIGGER x BEGIN ", ";", 1000000, "END; SELECT 1");
	RUN("--json", "db.sql", "w.sql");
	expect_rows("E 1");
}

Test(scripts, the_deepest_expression_fits_the_stack)
{
	write_repeated("w.sql", "SELECT x", " + x", 998, " FROM t");
	RUN("--json", "db.sql", "w.sql");
	expect_rows("3");

	write_repeated("w.sql", "SELECT x", " + x", 5000, " FROM t");
	RUN("--json", "db.sql", "w.sql");
	expect_rows("E");
	expect_in(last.err, "too large");
}

Test(scripts, input_past_a_limit_is_refused)
{
	write_text("w.sql", "");
	cr_assert_eq(truncate("w.sql", (256 << 20) + 1), 0);
	expect_status(RUN("db.sql", "w.sql"), 1);
	expect_in(last.err, "limit of 256 MiB");

	write_repeated("w.sql", "", "x;", 1000001, "");
	expect_status(RUN("db.sql", "w.sql"), 1);
	expect_in(last.err, "limit of 1000000 statements");

	write_text("w.sql", "SELECT 1; SELECT 2");
	expect_status(RUN("--repeat", "5000001", "db.sql", "w.sql"), 1);
	expect_in(last.err, "limit of 10000000 executions");
}
