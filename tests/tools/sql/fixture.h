/* Running the real grunning-sql in a scratch folder, and reading what it prints. */
#ifndef GRUNNING_TESTS_SQL_FIXTURE_H
#define GRUNNING_TESTS_SQL_FIXTURE_H

#include "base/compiler.h"
#include "tests/scratch.h"

#include <criterion/criterion.h>
#include <jansson.h>
#include <string.h>
#include <sys/types.h>

/* Each test starts in a folder that holds only db.sql, which makes a table t(x) of 1, 2 and 3. */
#define SQL_SUITE(name) \
	TestSuite(name, .init = enter_scratch, .fini = leave_scratch, .timeout = 120)

void enter_scratch(void);
void leave_scratch(void);

/* A query that takes CPU time in proportion to `steps`, and gives one row. */
#define COUNT_TO(steps)                                                                     \
	"WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c LIMIT " #steps ") " \
	"SELECT count(*) FROM c;\n"

/* Writes `head`, then `body` `count` times, then `tail`. */
void write_repeated(const char *path, const char *head, const char *body, int count,
		    const char *tail);

/* Makes a SQLite file with the same table as db.sql. */
void write_database(const char *path);

/* What the last run gave. */
extern struct outcome {
	int status;
	char *out, *err;
	json_t *json; /* NULL unless `out` is JSON */
} last;

/* Runs the program to its end, and returns its exit status. */
#define RUN(...) finish(START(__VA_ARGS__))
#define START(...) start((const char *[]){ PROGRAM, __VA_ARGS__, NULL })
#define PROGRAM (TOP_BUILDDIR "/tools/grunning-sql")

pid_t start(const char *const *argv);
int finish(pid_t child);

/* Runs `sql` as the tenant "w" on db.sql, with --json. */
int run_workload(const char *sql);

/* The entries of "queries". */
size_t entries(void);
int64_t number_at(size_t entry, const char *key);
const char *string_at(size_t entry, const char *key); /* NULL for null */
int64_t total(const char *key);

/* Checks all entries at once: "3 1 E" means three rows, one row, and an error. */
void expect_rows(const char *expected);

#define expect_status(actual, expected) \
	cr_assert_eq(actual, expected, "status %d: %s", last.status, last.err)

#define expect_in(text, part) cr_assert(strstr(text, part), "no '%s' in: %s", part, text)

#endif
