/* See recording.h. */
#include "tests/probes/trace/recording.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>

/* Quicker than cr_assert(), which reports each success to the runner. */
#define require(condition, line)                                                \
	do {                                                                    \
		if (!(condition))                                               \
			cr_assert_fail("not (%s) at: %.80s", #condition, line); \
	} while (0)

struct row *rows;
size_t row_count;

static char *slurped, *trace_text;

static void redirect(int fd, const char *name, const char *suffix)
{
	char path[64];

	snprintf(path, sizeof(path), "%s.%s", name, suffix);
	dup2(open(path, O_CREAT | O_WRONLY | O_TRUNC | O_CLOEXEC, 0600), fd);
}

pid_t launch(const char *name, const char *const *argv)
{
	pid_t child = fork();

	if (!child) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		redirect(STDOUT_FILENO, name, "out");
		redirect(STDERR_FILENO, name, "err");
		execvp(argv[0], (char *const *)argv);
		_exit(127);
	}
	cr_assert_gt(child, 0);
	return child;
}

int finish(pid_t child)
{
	int status;

	cr_assert_eq(waitpid(child, &status, 0), child);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static char *read_all(const char *path)
{
	FILE *file = fopen(path, "re");
	char *text = NULL;

	if (!file || getdelim(&text, &(size_t){ 0 }, '\0', file) < 0) {
		free(text);
		text = strdup("");
	}
	if (file)
		fclose(file);
	return text;
}

const char *slurp(const char *path)
{
	free(slurped);
	return slurped = read_all(path);
}

void touch(const char *path)
{
	cr_assert_eq(close(creat(path, 0600)), 0);
}

void await_text(const char *path, const char *text)
{
	while (!strstr(slurp(path), text))
		usleep(2000);
}

/* Cuts the next field off `rest`, and unescapes it in place. */
static const char *take_field(char **rest)
{
	char *field = strsep(rest, ","), *to = field;

	require(field, "the end of a line");
	require(!*field || !strchr("=+-@'# ", *field), field);
	for (const char *from = field; *from; from++) {
		require((unsigned char)*from >= ' ' && !strchr(";\"\x7f", *from), from);
		if (*from != '%') {
			*to++ = *from;
			continue;
		}
		require(strspn(from + 1, "0123456789ABCDEF") >= 2, from);
		*to++ = (char)strtol((char[]){ from[1], from[2], '\0' }, NULL, 16);
		from += 2;
	}
	*to = '\0';
	return field;
}

static void parse_row(char *line, struct row *row)
{
	char *dot, *rest;
	int64_t seconds = llabs(strtoll(line, &dot, 10));

	require(*dot == '.' && strlen(line) < 4096, line);
	row->time = (seconds * SECOND + strtoll(dot + 1, &rest, 10)) * (*line == '-' ? -1 : 1);
	require(rest == dot + 10 && *rest == ',', line);
	rest++;
	row->event = take_field(&rest);
	row->uid = take_field(&rest);
	row->message = take_field(&rest);
	require(!rest, line);
	if (is(row->event, "trace_partition")) {
		row->partition = row->uid;
		row->source = NULL;
	} else if (is(row->event, "trace_source")) {
		row->source = row->uid;
		row->tid = row->message;
	} else if (strncmp(row->event, "trace_", 6) != 0 && !is(row->event, "sync_abs") &&
		   !is(row->event, "END")) {
		require(row->partition && row->source, line);
	}
}

void read_trace(const char *path)
{
	static const char header[] = "#time,event,uid,msg\n";
	struct row row = { 0 };
	size_t lines = 0;

	free(trace_text);
	free(rows);
	trace_text = read_all(path);
	require(!strncmp(trace_text, header, strlen(header)), trace_text);
	for (const char *at = trace_text; *at; at++)
		lines += *at == '\n';
	rows = calloc(lines + 1, sizeof(*rows));
	row_count = 0;
	for (char *at = trace_text + strlen(header), *end; (end = strchr(at, '\n')); at = end + 1) {
		*end = '\0';
		parse_row(at, &row);
		rows[row_count++] = row;
	}
	cr_assert(row_count >= 2 && is(rows[0].event, "trace_version") && is(rows[0].message, "1"));
	cr_assert(is(rows[1].event, "sync_abs") && count_rows("sync_abs", NULL, NULL) == 1);
	cr_assert_eq(count_rows("END", NULL, NULL), has_end());
}

size_t count_rows(const char *event, const char *uid, const char *message)
{
	size_t count = 0;

	for_each_row(row)
		count += is(row->event, event) && (!uid || is(row->uid, uid)) &&
			 (!message || is(row->message, message));
	return count;
}

int64_t dropped(void)
{
	int64_t sum = 0;

	for_each_row(row)
		if (is(row->event, "trace_dropped"))
			sum += strtoll(row->message, NULL, 10);
	return sum;
}

bool has_end(void)
{
	return is(rows[row_count - 1].event, "END");
}
