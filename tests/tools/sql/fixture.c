/* Running the real grunning-sql in a scratch folder, and reading what it prints. */
#include "tests/tools/sql/fixture.h"

#include <fcntl.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define SCHEMA "CREATE TABLE t(x); INSERT INTO t VALUES (1), (2), (3);"

struct outcome last;

static int out_fd, err_fd;

void enter_scratch(void)
{
	setenv("TMPDIR", scratch_enter(), 1);
	write_text("db.sql", SCHEMA);
}

static void forget_outcome(void)
{
	free(last.out);
	free(last.err);
	json_decref(last.json);
	last = (struct outcome){ 0 };
}

void leave_scratch(void)
{
	forget_outcome();
	scratch_remove();
}

void write_repeated(const char *path, const char *head, const char *body, int count,
		    const char *tail)
{
	FILE *file = fopen(path, "we");

	cr_assert(file);
	fputs(head, file);
	for (int i = 0; i < count; i++)
		fputs(body, file);
	fputs(tail, file);
	cr_assert(fclose(file) == 0);
}

void write_database(const char *path)
{
	sqlite3 *db;

	cr_assert_eq(sqlite3_open(path, &db), SQLITE_OK);
	cr_assert_eq(sqlite3_exec(db, SCHEMA, NULL, NULL, NULL), SQLITE_OK);
	sqlite3_close(db);
}

pid_t start(const char *const *argv)
{
	out_fd = memfd_create("out", MFD_CLOEXEC);
	err_fd = memfd_create("err", MFD_CLOEXEC);

	pid_t child = fork();

	if (child == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL); /* if the test times out */
		dup2(out_fd, STDOUT_FILENO);
		dup2(err_fd, STDERR_FILENO);
		execv(argv[0], (char *const *)argv);
		_exit(127);
	}
	cr_assert(child > 0);
	return child;
}

static char *take_text(int fd)
{
	off_t size = lseek(fd, 0, SEEK_END);
	char *text = calloc(1, size + 1);

	cr_assert(text && pread(fd, text, size, 0) == size);
	close(fd);
	return text;
}

int finish(pid_t child)
{
	int status;

	cr_assert_eq(waitpid(child, &status, 0), child);
	forget_outcome();
	last.out = take_text(out_fd);
	last.err = take_text(err_fd);
	cr_assert(WIFEXITED(status), "signal %d: %s", WTERMSIG(status), last.err);
	cr_assert(!strstr(last.err, "Sanitizer"), "%s", last.err);
	last.json = json_loads(last.out, JSON_REJECT_DUPLICATES, NULL);
	return last.status = WEXITSTATUS(status);
}

int run_workload(const char *sql)
{
	write_text("w.sql", sql);
	return RUN("--json", "db.sql", "w.sql");
}

/* Criterion sends a message for each assertion that passes, and these are called in long loops. */
static json_t *member(const json_t *object, const char *key)
{
	json_t *value = json_object_get(object, key);

	if (!value)
		cr_assert_fail("no '%s' in: %.500s%s", key, last.out, last.err);
	return value;
}

static int64_t integer(const json_t *value)
{
	if (!json_is_integer(value))
		cr_assert_fail("not an integer");
	return json_integer_value(value);
}

size_t entries(void)
{
	return json_array_size(member(last.json, "queries"));
}

static json_t *value_at(size_t entry, const char *key)
{
	return member(json_array_get(member(last.json, "queries"), entry), key);
}

int64_t number_at(size_t entry, const char *key)
{
	return integer(value_at(entry, key));
}

const char *string_at(size_t entry, const char *key)
{
	json_t *value = value_at(entry, key);

	if (!json_is_string(value) && !json_is_null(value))
		cr_assert_fail("'%s' is neither a string nor null", key);
	return json_string_value(value);
}

int64_t total(const char *key)
{
	return integer(member(last.json, key));
}

void expect_rows(const char *expected)
{
	char *actual;
	size_t size;
	FILE *stream = open_memstream(&actual, &size);

	for (size_t i = 0; i < entries(); i++) {
		fputs(i ? " " : "", stream);
		if (string_at(i, "error"))
			fputs("E", stream);
		else
			fprintf(stream, "%lld", (long long)number_at(i, "rows"));
	}
	fclose(stream);
	cr_assert_str_eq(actual, expected, "rows '%s', not '%s': %s", actual, expected, last.err);
	expect_status(last.status, strchr(expected, 'E') ? 1 : 0);
	free(actual);
}
