/* The database: a file or a script, read-only, and the same for every statement. */
#include "tests/tools/sql/fixture.h"

#include <glob.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

SQL_SUITE(databases);

static size_t files_here(void)
{
	glob_t found;

	cr_assert_eq(glob("*", 0, NULL, &found), 0);

	size_t count = found.gl_pathc;

	globfree(&found);
	return count;
}

Test(databases, a_sqlite_file_is_known_by_its_contents_whatever_its_name)
{
	const char *names[] = { "data.db", "data.sql", "file:odd?mode=memory", ":memory:" };

	write_text("w.sql", "SELECT * FROM t");
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		write_database("made");
		cr_assert_eq(rename("made", names[i]), 0);
		RUN("--json", names[i], "w.sql");
		expect_rows("3");
	}
}

Test(databases, nothing_is_written_and_no_file_is_left)
{
	const char *databases[] = { "db.sql", "data.db" };

	write_database("data.db");
	write_text("w.sql", "PRAGMA query_only = OFF; DELETE FROM t; DROP TABLE t;\n"
			    "CREATE TEMP TABLE t(y); PRAGMA user_version = 7;\n"
			    "ATTACH 'new.db' AS new; VACUUM INTO 'copy.db'; SELECT * FROM t");
	for (size_t i = 0; i < ARRAY_SIZE(databases); i++) {
		RUN("--json", databases[i], "w.sql");
		expect_rows("0 E E E E E E 3");
		expect_in(string_at(1, "error"), "readonly");
		expect_in(string_at(5, "error"), "read-only");
		cr_assert_eq(files_here(), 3);
	}
}

Test(databases, a_statement_leaves_nothing_behind_for_the_next)
{
	setenv("GRUNNING_WORKERS", "1", 1);
	run_workload("SELECT 1 WHERE 'a' LIKE 'A'; PRAGMA case_sensitive_like = ON;\n"
		     "SELECT 1 WHERE 'a' LIKE 'A'; PRAGMA hard_heap_limit = 1;\n"
		     "BEGIN; BEGIN; SELECT * FROM t; COMMIT; PRAGMA table_info(t)");
	expect_rows("1 0 1 E 0 0 3 0 1");
}

Test(databases, an_empty_script_is_an_empty_database)
{
	write_text("db.sql", "");
	run_workload("SELECT 1; SELECT * FROM sqlite_master");
	expect_rows("1 0");
}

Test(databases, a_script_may_ask_for_a_write_ahead_log)
{
	write_text("db.sql", "PRAGMA journal_mode = WAL; CREATE TABLE t AS SELECT 1");
	run_workload("SELECT * FROM t");
	expect_rows("1");
}

Test(databases, a_broken_script_stops_everything)
{
	write_text("db.sql", "CREATE TABLE t(x);\nINSERT INTO u VALUES (1);");
	expect_status(run_workload("SELECT 1"), 1);
	expect_in(last.err, "db.sql:2: no such table: u");
	cr_assert_str_empty(last.out);

	write_text("db.sql", "BEGIN; CREATE TABLE t(x);");
	expect_status(run_workload("SELECT 1"), 1);
	expect_in(last.err, "ends inside a transaction");
}

Test(databases, an_unusable_file_is_named_with_the_cause)
{
	write_text("w.sql", "SELECT 1");
	write_text("notes.txt", "These are not the tables that you are looking for.");
	write_database("data.db");

	expect_status(RUN("absent.db", "w.sql"), 1);
	expect_in(last.err, "absent.db: No such file");
	cr_assert_neq(access("absent.db", F_OK), 0);
	expect_status(RUN("notes.txt", "w.sql"), 1);
	expect_in(last.err, "notes.txt: file is not a database");
	expect_status(RUN(".", "w.sql"), 1);
	expect_in(last.err, ".: Is a directory");
	expect_status(RUN("db.sql", "absent.sql"), 1);
	expect_in(last.err, "absent.sql: No such file");
	expect_status(RUN("w.sql", "data.db"), 1);
	expect_in(last.err, "data.db: this is a database");
}

Test(databases, a_writer_in_another_process_is_waited_for)
{
	sqlite3 *writer;

	write_text("w.sql", "SELECT * FROM t");
	write_database("data.db");
	cr_assert_eq(sqlite3_open("data.db", &writer), SQLITE_OK);
	cr_assert_eq(
		sqlite3_exec(writer, "BEGIN EXCLUSIVE; INSERT INTO t VALUES (4)", NULL, NULL, NULL),
		SQLITE_OK);

	pid_t child = START("--json", "data.db", "w.sql");

	usleep(300000);
	cr_assert_eq(sqlite3_exec(writer, "COMMIT", NULL, NULL, NULL), SQLITE_OK);
	sqlite3_close(writer);
	finish(child);
	expect_rows("4");
}
