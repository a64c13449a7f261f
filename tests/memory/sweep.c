/* See sweep.h. */
#include "tests/memory/sweep.h"

#include "base/compiler.h"
#include "base/file.h"
#include "tests/memory/shortage.h"

#include <criterion/criterion.h>
#include <glob.h>
#include <regex.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

struct outcome {
	int status; /* as from wait() */
	char result[1 << 17];
	char err[4096];
};

static struct shortage *shortage;
static int server_socket;

static void share_page(void)
{
	int fd = memfd_create("shortage", MFD_CLOEXEC);

	cr_assert(!ftruncate(fd, sizeof(*shortage)) &&
		  dup2(fd, SHORTAGE_PAGE_FD) == SHORTAGE_PAGE_FD);
	shortage = mmap(NULL, sizeof(*shortage), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	cr_assert_neq(shortage, MAP_FAILED);
	close(fd);
}

/* Goes past libtool's wrapper, or the shell would be the one to run short. */
static _Noreturn void execute(const char *const *argv)
{
	const char *name = basename(argv[0]);
	char path[4096];

	if (!freopen("out", "a", stdout) || !freopen("err", "a", stderr))
		_exit(126);
	setenv("LD_PRELOAD", TOP_BUILDDIR "/tests/memory/shortage.so", 1);
	setenv("LD_LIBRARY_PATH",
	       TOP_BUILDDIR "/libgrunning/.libs:" TOP_BUILDDIR "/runtime/.libs:" TOP_BUILDDIR
			    "/probes/.libs",
	       1);
	/* Scribbles on what is freed, and catches more double frees. */
	setenv("GLIBC_TUNABLES", "glibc.malloc.perturb=165:glibc.malloc.tcache_count=0", 1);
	setenv("GRUNNING_WORKERS", "2", 1);
	snprintf(path, sizeof(path), TOP_BUILDDIR "/%.*s.libs/%s", (int)(name - argv[0]), argv[0],
		 name);
	execv(path, (char *const *)argv);
	snprintf(path, sizeof(path), TOP_BUILDDIR "/%s", argv[0]);
	execv(path, (char *const *)argv);
	_exit(127);
}

static pid_t start_server(const char *const *argv)
{
	int ends[2];

	cr_assert(!socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends));

	pid_t server = fork();

	if (server == 0) {
		dup2(ends[1], SHORTAGE_SOCKET_FD);
		execute(argv);
	}
	cr_assert_gt(server, 0);
	close(ends[1]);
	server_socket = ends[0];
	return server;
}

static void take_file(const char *path, char *text, size_t room)
{
	if (!read_small_file(path, text, room))
		*text = '\0';
	if (strlen(text) == room - 1)
		cr_assert_fail("%s is too long to compare", path);
	if (*text && truncate(path, 0))
		cr_assert_fail("cannot empty %s", path);
}

static void run(const struct sweep *what, uint64_t place, bool lasting, struct outcome *outcome)
{
	*shortage = (struct shortage){ .depth = what->depth ?: 12,
				       .repeats = what->repeats ?: 2,
				       .refuse = place,
				       .lasting = lasting };

	if (send(server_socket, "", 1, MSG_NOSIGNAL) != 1 ||
	    read(server_socket, &outcome->status, sizeof(outcome->status)) <= 0)
		cr_assert_fail("cannot run %s", what->argv[0]);
	take_file(what->file ?: "out", outcome->result, sizeof(outcome->result));
	take_file("err", outcome->err, sizeof(outcome->err));
	if (what->file)
		unlink(what->file);
}

static bool matches(const char *pattern, const char *text)
{
	regex_t compiled;

	if (regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB))
		cr_assert_fail("a bad pattern: %s", pattern);

	bool found = regexec(&compiled, text, 0, NULL, 0) == 0;

	regfree(&compiled);
	return found;
}

static size_t count_files(void)
{
	glob_t found;

	glob("*", GLOB_PERIOD, NULL, &found);

	size_t count = found.gl_pathc;

	globfree(&found);
	return count;
}

/* NULL if there is none. */
static const char *find_fault(const struct sweep *what, const struct outcome *outcome,
			      const struct outcome *right)
{
	if (WIFSIGNALED(outcome->status))
		return WTERMSIG(outcome->status) == SIGALRM ? "it hangs" : "it crashes";
	if (WEXITSTATUS(outcome->status) == 0) {
		bool is_right = what->pattern ? matches(what->pattern, outcome->result)
					      : !strcmp(outcome->result, right->result);

		return is_right ? NULL : "the result is wrong";
	}
	if (WEXITSTATUS(outcome->status) != 1 || !shortage->refused)
		return "it fails in another way";
	if (!matches("memory|temporarily unavailable", outcome->err))
		return "it does not name the cause";
	return what->file && *outcome->result ? "it leaves a part of its result" : NULL;
}

static void judge(const struct sweep *what, const struct outcome *outcome,
		  const struct outcome *right, size_t files)
{
	const char *fault = find_fault(what, outcome, right);

	if (!fault && count_files() != files)
		fault = "it leaves a file behind";
	if (fault)
		cr_expect_fail(
			"%s %s: %s (status %#x), refused %s at\n%s%s\n%.500s\nand not\n%.500s",
			what->argv[0], what->argv[1], fault, outcome->status,
			shortage->lasting ? "for good" : "once", shortage->stack, outcome->err,
			outcome->result, what->pattern ?: right->result);
}

void sweep(struct sweep what)
{
	static struct outcome right, outcome;
	static struct shortage survey;
	unsigned refusals = 0, complaints = 0;

	if (WITH_ASAN || WITH_TSAN)
		cr_skip_test("the sanitizer has its own malloc(), which a preload cannot precede");
	share_page();

	pid_t server = start_server(what.argv);

	run(&what, 0, false, &right);
	survey = *shortage;
	cr_assert(right.status == 0 && *right.result, "status %#x: %s", right.status, right.err);
	cr_assert_leq(survey.place_count, SHORTAGE_PLACES);

	size_t files = count_files();

	judge(&what, &right, &right, files);
	for (unsigned i = 0; i < 2 * survey.place_count; i++) {
		run(&what, survey.places[i / 2], i % 2, &outcome);
		judge(&what, &outcome, &right, files);
		refusals += shortage->refused > 0;
		complaints += strcmp(outcome.err, right.err) != 0;
	}
	close(server_socket);
	waitpid(server, NULL, 0);
	cr_log_info("%u places, %u runs with a refusal, %u with an error", survey.place_count,
		    refusals, complaints);

	/* A few places, such as the start of a spare thread, are not reached in every run. */
	cr_assert_gt(refusals, survey.place_count, "most runs were refused nothing");
	cr_assert_gt(complaints, 0, "no refusal was noticed");
}
