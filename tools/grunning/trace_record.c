/*
 * `grunning trace record`: runs a command under GRUNNING_TRACE. It keeps the file open meanwhile,
 * so that all the command's processes share it, even those that run one after another.
 */
#include "probes/trace/protocol/file.h"
#include "probes/trace/protocol/selection.h"
#include "probes/trace/protocol/wire.h"
#include "tools/grunning/attach.h"
#include "tools/grunning/cli/options.h"
#include "tools/grunning/cli/terminal.h"
#include "tools/grunning/commands.h"
#include "tools/grunning/launch.h"

#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

static const char help[] =
	"Usage: grunning trace record [OPTION]... -- COMMAND [ARGUMENT]...\n"
	"       grunning trace record [OPTION]... -p PID\n"
	"Write every transition of a program's green threads, and the program's own\n"
	"events, to a trace. Its child processes are traced too. It needs no rebuild.\n"
	"\n"
	"Options:\n"
	"  -p, --pid PID         trace a running process that has GRUNNING_ATTACH=1\n"
	"  -d, --duration TIME   with -p, stop after this long, such as 10s; or at Ctrl-C\n"
	"  -o, --output FILE     where to write (grunning.trace), or a collector's address\n"
	"  -e, --events LIST     which events: components, names or COMPONENT/NAME, with\n"
	"                        * as a wildcard and - to leave out (all)\n"
	"      --partition NAME  what to call the process in the trace (its pid)\n"
	"      --buffer KIB      room in each kernel thread (4096); raise it if events\n"
	"                        are dropped\n"
	"  -q, --quiet           print only warnings and errors\n"
	"  -h, --help            show this help\n"
	"\n"
	"The built-in components are thread, worker and account. The exit status is the\n"
	"command's, or 128 plus the signal that ended it; 127 if it is not found.\n"
	"\n"
	"Examples:\n"
	"  grunning trace record -o run.trace -- ./server --port 8080\n"
	"  grunning trace record -p 4242 -d 10s\n"
	"  grunning trace record -e 'sql,thread,-wait:*' -- ./server\n";

struct trace_record_options {
	const char *output;
	bool quiet;
	char **command;
	int64_t pid;
	struct attach_request request; /* with a pid */
};

static void parse_for_process(struct trace_record_options *options, const char *events,
			      const char *partition)
{
	struct attach_request *request = &options->request;

	if (*options->command)
		cli_die_usage("give either -p or a command, not both");
	if (is_collector_address(options->output))
		cli_die_usage("with -p, --output needs a file");
	if (!memccpy(request->events, events ?: "", '\0', sizeof(request->events)))
		cli_die_usage("with -p, --events has at most %zu bytes",
			      sizeof(request->events) - 1);
	snprintf(request->partition, sizeof(request->partition), "%s", partition ?: "");
	request->kind = ATTACH_TRACE;
	if (!strcmp(options->output, "-"))
		options->output = "/dev/stdout";
}

static void parse(int argc, char **argv, struct trace_record_options *options)
{
	const char *events = NULL, *partition = NULL, *buffer = NULL;
	const struct cli_option known[] = {
		{ "--pid", 'p', &options->pid, take_pid },
		{ "--duration", 'd', &options->request.duration_ns, take_duration },
		{ "--output", 'o', &options->output, take_text },
		{ "--events", 'e', &events, take_text },
		{ "--partition", 0, &partition, take_text },
		{ "--buffer", 0, &buffer, take_text },
		{ "--quiet", 'q', .into = &options->quiet },
		{ 0 },
	};
	struct problem why;

	options->command = cli_parse(argc, argv, known, true, help);
	if (events && selection_check(events, &why))
		cli_die_usage("--events: %s", why.text);
	if (partition && strlen(partition) > PARTITION_MAX)
		cli_die_usage("--partition has at most %d bytes", PARTITION_MAX);
	if (buffer) {
		options->request.buffer_size = cli_integer("--buffer", buffer, 4, 1 << 20) << 10;
		setenv("GRUNNING_TRACE_BUFFER", buffer, true);
	}
	if (options->pid) {
		parse_for_process(options, events, partition);
		return;
	}
	if (options->request.duration_ns)
		cli_die_usage("--duration needs -p");
	if (events)
		setenv("GRUNNING_TRACE_EVENTS", events, true);
	if (partition)
		setenv("GRUNNING_TRACE_PARTITION", partition, true);
	if (!*options->command)
		cli_die_usage("give a command after --, or a process with -p");
	if (!*options->output || !strcmp(options->output, "-"))
		cli_die_usage("--output needs a file: standard output is the command's");
}

/* Returns its wait status. Signals that ask us to stop are passed on: the trace ends with it. */
static int run_command(char **command)
{
	static const int signals[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGCHLD };
	posix_spawnattr_t attributes;
	sigset_t caught, old;
	siginfo_t info;
	int pid, status;

	sigemptyset(&caught);
	for (size_t i = 0; i < sizeof(signals) / sizeof(*signals); i++)
		sigaddset(&caught, signals[i]);
	signal(SIGCHLD, SIG_DFL); /* If it is ignored, the kernel throws the exit status away. */
	sigprocmask(SIG_BLOCK, &caught, &old);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &old);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

	int error = posix_spawnp(&pid, command[0], NULL, &attributes, command, environ);

	posix_spawnattr_destroy(&attributes);
	if (error)
		launch_die(command[0], error);
	while (waitpid(pid, &status, WNOHANG) != pid) {
		/* The terminal's signals have reached the command too. */
		if (sigwaitinfo(&caught, &info) > 0 && info.si_signo != SIGCHLD &&
		    info.si_code != SI_KERNEL)
			kill(pid, info.si_signo);
	}
	sigprocmask(SIG_SETMASK, &old, NULL);
	return status;
}

struct trace_totals {
	uint64_t events;
	uint64_t dropped;
	bool has_processes;
};

static struct trace_totals count_lines(const char *path)
{
	struct trace_totals totals = { 0 };
	char line[WRITTEN_LINE_MAX];
	FILE *file = fopen(path, "re");

	while (file && fgets_unlocked(line, sizeof(line), file)) {
		const char *event = strchrnul(line, ',');

		if (strncmp(event, ",trace_", 7) != 0)
			totals.events += totals.has_processes && strncmp(event, ",END,", 5) != 0;
		else if (!strncmp(event, ",trace_dropped,", 15))
			totals.dropped += strtoull(strrchr(line, ',') + 1, NULL, 10);
		else if (!strncmp(event, ",trace_partition,", 17))
			totals.has_processes = true;
	}
	if (file)
		fclose(file);
	return totals;
}

static void summarize(const struct trace_record_options *options, const char *path)
{
	struct trace_totals totals = count_lines(path);

	if (!options->quiet)
		cli_note("wrote %s: %" PRIu64 " events, %" PRIu64 " dropped", options->output,
			 totals.events, totals.dropped);
	if (totals.dropped)
		cli_note("%" PRIu64 " events were dropped; narrow --events or raise --buffer",
			 totals.dropped);
	if (!totals.has_processes)
		cli_note("no process used grunning, so there was nothing to trace");
	else if (!totals.events && getenv("GRUNNING_TRACE_EVENTS"))
		cli_note("no event matched '%s'", getenv("GRUNNING_TRACE_EVENTS"));
}

/* Any other is left to each process: a collector, a pipe or a device. */
static bool can_be_shared(const char *output)
{
	struct stat status;

	return !is_collector_address(output) &&
	       (stat(output, &status) || S_ISREG(status.st_mode) || S_ISDIR(status.st_mode));
}

static void ignore(UNUSED int number)
{
}

int command_trace_record(int argc, char **argv)
{
	struct trace_record_options options = { .output = "grunning.trace" };
	struct trace_file file;
	struct problem why;
	char path[PATH_MAX];

	parse(argc, argv, &options);
	if (options.pid)
		return attach_record((int)options.pid, &options.request, options.output,
				     options.quiet);
	launch_find(options.command[0], path); /* before the last trace is emptied */

	signal(SIGXFSZ, ignore); /* Unlike SIG_IGN, the command does not inherit this. */

	bool is_shared = can_be_shared(options.output);

	if (is_shared && trace_file_open(&file, options.output, &why))
		cli_die("%s", why.text);
	/* The command may change its folder. */
	if (is_shared && !realpath(options.output, path))
		cli_die("cannot find %s: %m", options.output);
	setenv("GRUNNING_TRACE", is_shared ? path : options.output, true);

	int status = run_command(options.command);

	if (is_shared) {
		trace_file_close(&file, 0);
		summarize(&options, path);
	}
	if (WIFEXITED(status))
		return WEXITSTATUS(status);
	if (WTERMSIG(status) != SIGINT)
		cli_note("%s: %s", options.command[0], strsignal(WTERMSIG(status)));
	return 128 + WTERMSIG(status);
}
