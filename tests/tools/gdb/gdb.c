/* The gdb script, in a real gdb: on a live process, and on core files of it. */
#include "base/compiler.h"
#include "base/file.h"

#include <criterion/criterion.h>
#include <glob.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

TestSuite(gdb, .timeout = 120);

#define RUN_TO_BREAK "-ex", "break all_in_place", "-ex", "run"
#define LOOK "-ex", "grunning threads", "-ex", "grunning backtrace", "-ex", "backtrace 1"
#define gdb(...) \
	run_gdb((const char *[]){ "gdb", "-nx", "-batch", "-x", GDB_SCRIPT, __VA_ARGS__, NULL })

static char output[1 << 16];

static void run_gdb(const char *const *arguments)
{
	posix_spawn_file_actions_t actions;
	int fd = memfd_create("gdb", MFD_CLOEXEC);
	pid_t child;

	unsetenv("DEBUGINFOD_URLS");
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, fd, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, fd, STDERR_FILENO);

	int error = posix_spawnp(&child, "gdb", &actions, NULL, (char *const *)arguments, environ);

	posix_spawn_file_actions_destroy(&actions);
	if (error)
		cr_skip_test("gdb cannot be started: %s", strerror(error));
	waitpid(child, NULL, 0);
	memset(output, 0, sizeof(output));
	cr_assert(pread(fd, output, sizeof(output) - 1, 0) > 0);
	close(fd);
	if (strstr(output, "ptrace: Operation not permitted"))
		cr_skip_test("ptrace() is refused here");
}

/* Returns the thread's CPU time, in milliseconds. */
static double assert_listed(const char *name, const char *account, const char *state)
{
	for (const char *line = output; line; line = strchr(line + 1, '\n')) {
		char columns[4][64];

		if (sscanf(line, "%*s %63s %63s %63s %63s", columns[0], columns[1], columns[2],
			   columns[3]) == 4 &&
		    !strcmp(columns[0], name) && !strcmp(columns[1], account) &&
		    !strcmp(columns[2], state))
			return strtod(columns[3], NULL);
	}
	cr_assert_fail("%s is not listed as %s in %s:\n%s", name, state, account, output);
	return 0;
}

static void assert_stack(const char *name, const char *callee, const char *caller)
{
	char heading[64];

	snprintf(heading, sizeof(heading), " %s in ", name);

	const char *start = strstr(output, heading);
	const char *end = start ? strstr(start, "Green thread") : NULL;
	const char *inner = start ? strstr(start, callee) : NULL;
	const char *outer = inner ? strstr(inner, caller) : NULL;

	cr_assert(outer && (!end || outer < end), "%s is not in %s, called by %s:\n%s", name,
		  callee, caller, output);
}

static void assert_all_shown(void)
{
	cr_assert(assert_listed("waiter", "tenant/q1", "wait:channel") >= 30, "%s", output);
	assert_listed("parked", "tenant", "wait:suspended");
	assert_listed("runner\\x1b[2J", "-", "running");
	assert_listed("breaker", "-", "running");
	assert_stack("waiter", "wait_innermost", "waiter_entry");
	assert_stack("parked", "spin_innermost", "spinner_entry");
	assert_stack("runner\\x1b[2J", "spin_innermost", "spinner_entry");
	assert_stack("breaker", "all_in_place", "main_entry");
	cr_assert(!strchr(output, '\033') && !strstr(output, "Backtrace stopped"), "%s", output);
	cr_assert(strstr(strrchr(output, '#'), "all_in_place"), "gdb's own view changed:\n%s",
		  output);
}

Test(gdb, shows_switched_out_suspended_and_running_threads_of_a_live_process)
{
	gdb(RUN_TO_BREAK, LOOK, DEBUGGEE);
	assert_all_shown();
}

static void enter_folder_for_core(char *folder)
{
	if (WITH_ASAN)
		cr_skip_test("a core file would hold ASan's terabytes of shadow memory");
	cr_assert(mkdtemp(folder) && !chdir(folder));
}

static void look_at_core(const char *folder)
{
	glob_t found;

	cr_assert(!glob("core*", 0, NULL, &found), "there is no core file:\n%s", output);
	gdb(LOOK, DEBUGGEE, found.gl_pathv[0]);
	unlink(found.gl_pathv[0]);
	rmdir(folder);
	globfree(&found);
	assert_all_shown();
}

Test(gdb, shows_the_same_in_a_core_file_that_it_saved)
{
	char folder[] = "/tmp/grunning-gdb-XXXXXX";

	enter_folder_for_core(folder);
	gdb(RUN_TO_BREAK, "-ex", "grunning gcore core", DEBUGGEE);
	look_at_core(folder);
}

Test(gdb, shows_the_same_in_a_core_file_that_the_kernel_wrote)
{
	char folder[] = "/tmp/grunning-gdb-XXXXXX", pattern[256] = "";

	read_small_file("/proc/sys/kernel/core_pattern", pattern, sizeof(pattern));
	if (strncmp(pattern, "core", 4) != 0 || strchr(pattern, '/') ||
	    setrlimit(RLIMIT_CORE, &(struct rlimit){ RLIM_INFINITY, RLIM_INFINITY }))
		cr_skip_test("this system puts no core file in the working directory");
	enter_folder_for_core(folder);
	gdb(RUN_TO_BREAK, "-ex", "signal SIGABRT", DEBUGGEE);
	look_at_core(folder);
}

Test(gdb, picks_threads_by_name_and_says_what_it_cannot_do)
{
	gdb("-ex", "grunning threads", RUN_TO_BREAK, "-ex", "grunning backtrace nobody", "-ex",
	    "grunning backtrace -full waiter", DEBUGGEE);
	cr_assert(strstr(output, "There is no process and no core file."), "%s", output);
	cr_assert(strstr(output, "No green thread has the id or name 'nobody'."), "%s", output);
	assert_stack("waiter", "wait_innermost", "waiter_entry");
	cr_assert(!strstr(output, "spinner_entry"), "%s", output);
}
