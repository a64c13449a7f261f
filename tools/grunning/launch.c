/* Starting the command that is to be recorded. */
#include "tools/grunning/launch.h"

#include "base/compiler.h"
#include "probes/stacks/symbolize/image.h"
#include "tools/grunning/cli/terminal.h"

#include <fcntl.h>
#include <gelf.h>
#include <limits.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

#define ALLOCATOR "libgrunning-alloc.so.0"

_Noreturn void launch_die(const char *command, int error)
{
	bool searched = error == ENOENT && !strchr(command, '/');

	cli_note("%s: %s", command, searched ? "command not found" : strerror(error));
	exit(error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

static int check_program(const char *path)
{
	struct stat status;

	if (stat(path, &status) || access(path, X_OK))
		return errno;
	return S_ISDIR(status.st_mode) ? EISDIR : 0;
}

void launch_find(const char *command, char path[PATH_MAX])
{
	const char *folders = getenv("PATH");
	int error = ENOENT;

	if (strchr(command, '/') || !*command) {
		if ((error = check_program(command)))
			launch_die(command, error);
		snprintf(path, PATH_MAX, "%s", command);
		return;
	}
	for (const char *at = folders ? folders : "/bin:/usr/bin", *end;; at = end + 1) {
		end = strchrnul(at, ':');
		snprintf(path, PATH_MAX, "%.*s%s/%s", (int)(end - at), at, end == at ? "." : "",
			 command);
		if (!check_program(path))
			return;
		if (access(path, F_OK) == 0)
			error = EACCES;
		if (!*end)
			launch_die(command, error);
	}
}

/* An interpreter is not enough: a Go program may have one, yet set its signals without libc. */
static bool needs_libraries(Elf *elf)
{
	GElf_Phdr segment;
	GElf_Dyn entry;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type != PT_DYNAMIC)
			continue;

		Elf_Data *data =
			elf_getdata_rawchunk(elf, segment.p_offset, segment.p_filesz, ELF_T_DYN);

		for (int at = 0; data && gelf_getdyn(data, at, &entry); at++)
			if (entry.d_tag == DT_NEEDED)
				return true;
	}
	return false;
}

static void inspect_program(const char *path, struct recorder_options *options)
{
	struct elf_file file;

	elf_version(EV_CURRENT);
	if (!elf_file_open(&file, path))
		return;
	/* The dynamic linker, run by name, needs no library but does preload. */
	if (!needs_libraries(file.elf) && !elf_symbol_value(file.elf, "_rtld_global")) {
		options->no_preload = "the program is statically linked";
		options->uses_grunning = elf_symbol_value(file.elf, "grunning_debug");
	}
	elf_file_close(&file);
}

/* Relative to the command, so that an installed tree can be moved; otherwise where installed. */
static bool find_preload(char path[PATH_MAX])
{
	char folder[PATH_MAX] = "", guess[2 * PATH_MAX];

	if (readlink("/proc/self/exe", folder, sizeof(folder) - 1) > 0)
		*strrchr(folder, '/') = '\0';
	snprintf(guess, sizeof(guess), "%s/" BIN_TO_PKGLIB "/preload.so", folder);
	return snprintf(path, PATH_MAX, "%s",
			access(guess, R_OK) ? PKGLIBDIR "/preload.so" : guess) < PATH_MAX;
}

/* In the library folder, one above the preload's. */
static bool find_allocator(const char *preload, char path[PATH_MAX])
{
	int folder = (int)(strrchr(preload, '/') - preload);

	snprintf(path, PATH_MAX, "%.*s/../" ALLOCATOR, folder, preload);
	return access(path, R_OK) == 0;
}

/* LD_PRELOAD has no way to quote its separators. */
static void avoid_separators(char path[PATH_MAX])
{
	if (strpbrk(path, " :"))
		snprintf(path, PATH_MAX, "/proc/%d/fd/%d", getpid(),
			 open(path, O_RDONLY | O_CLOEXEC));
}

static void prepend(const char *variable, const char *value)
{
	const char *old = getenv(variable);
	char *joined;

	if (asprintf(&joined, "%s%s%s", value, old && *old ? ":" : "", old ? old : "") < 0)
		_exit(EXIT_CANNOT_RUN);
	setenv(variable, joined, true);
	free(joined);
}

static _Noreturn void be_the_child(const struct child_launch *launch, const char *program,
				   const char *preload, const char *allocator, const sigset_t *mask)
{
	char invitation[2 * sizeof(struct invitation) + 1];

	if (recv(launch->gate, invitation, sizeof(invitation), MSG_WAITALL) != sizeof(invitation))
		_exit(EXIT_FAILURE);
	if (preload) {
		prepend(RECORDER_VARIABLE, invitation); /* We may be recorded ourselves. */
		if (*allocator)
			prepend("LD_PRELOAD", allocator);
		prepend("LD_PRELOAD", preload);
		/* Otherwise a program built with ASan refuses to start behind a preload. */
		prepend("ASAN_OPTIONS", "verify_asan_link_order=0");
	}
	sigprocmask(SIG_SETMASK, mask, NULL);
	execvp(program, launch->argv);
	send(launch->gate, &errno, sizeof(errno), MSG_NOSIGNAL);
	_exit(EXIT_CANNOT_RUN);
}

void launch_prepare(struct child_launch *launch, char **argv, const sigset_t *mask,
		    struct recorder_options *options)
{
	char program[PATH_MAX], preload[PATH_MAX], allocator[PATH_MAX] = "";
	int ends[2];

	*launch = (struct child_launch){ .argv = argv };
	launch_find(argv[0], program);
	inspect_program(program, options);
	options->program = realpath(program, launch->program);
	if (!options->no_preload && !find_preload(preload))
		options->no_preload = PKGLIBDIR "/preload.so is missing";
	if (!options->no_preload && options->kinds & MEMORY_KINDS &&
	    !find_allocator(preload, allocator))
		options->no_preload = ALLOCATOR " is missing";
	if (!options->no_preload) {
		avoid_separators(preload);
		avoid_separators(allocator);
	}
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) || (launch->pid = fork()) < 0)
		cli_die("cannot start %s: %m", argv[0]);
	launch->gate = ends[!launch->pid];
	close(ends[!!launch->pid]);
	if (!launch->pid)
		be_the_child(launch, program, options->no_preload ? NULL : preload, allocator,
			     mask);
	options->subject = SUBJECT_COMMAND;
	options->pid = launch->pid;
}

int launch_release(struct child_launch *launch, const char *invitation)
{
	int error = 0;

	if (send(launch->gate, invitation, strlen(invitation) + 1, MSG_NOSIGNAL) > 0 &&
	    read(launch->gate, &error, sizeof(error)) == sizeof(error))
		waitpid(launch->pid, NULL, 0);
	close(launch->gate);
	return error;
}
