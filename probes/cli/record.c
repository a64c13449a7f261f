/* `grunning record`: samples a command or a running process, and writes or sends profiles. */
#include "libgrunning/base/file.h"
#include "libgrunning/base/time.h"
#include "probes/cli/cli.h"
#include "probes/cli/launch.h"
#include "probes/record/cycle.h"

#include <inttypes.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

/* After Ctrl-C, a command has this long to end before the profile is written without it. */
#define GRACE (2 * SECOND)

static const char help[] =
	"Usage: grunning record [OPTION]... -- COMMAND [ARGUMENT]...\n"
	"       grunning record [OPTION]... -p PID\n"
	"Sample a program and its children by green thread, account and function, and\n"
	"write a gzipped pprof file, or one profile after another to a folder or a\n"
	"server. The program needs no rebuild.\n"
	"\n"
	"Options:\n"
	"  -p, --pid PID        attach to a running process\n"
	"  -d, --duration TIME  stop recording after this long, such as 30s or 5m\n"
	"  -o, --output FILE    where to write (grunning.pb.gz)\n"
	"      --to DEST        profile continuously, to a folder, Pyroscope's URL/ingest\n"
	"                       or OTLP's URL/v1development/profiles\n"
	"      --every PERIOD   the length of each of those profiles (60s)\n"
	"      --types LIST     cpu (the default), wait, allocation or heap; several\n"
	"                       with --to\n"
	"      --overhead PCT   percent of a CPU for sampling allocations (1)\n"
	"  -F, --frequency HZ   samples a second in each busy thread (99)\n"
	"  -e, --event EVENT    task-clock (the default), page-faults, cycles, ...\n"
	"  -c, --count N        a sample every N events, for an event that is not a clock\n"
	"      --wait           --types wait: where green threads blocked or stood runnable\n"
	"      --sampler NAME   auto (the default), bpf, perf or signal\n"
	"      --unwind METHOD  eh-frame (the default) or frame-pointers\n"
	"      --buffer KIB     room for samples on their way; raise it if some are lost\n"
	"  -q, --quiet          print only warnings and errors\n"
	"  -h, --help           show this help\n"
	"\n"
	"DEST may end in #SETTING=VALUE,... A folder takes keep (24h) and keep-mib\n"
	"(1024); a server takes service, label=KEY:VALUE, depth (1), timeout (10s),\n"
	"headers=FILE and ca=FILE; both take queue (256), flush (3s) and resync (60s).\n"
	"\n"
	"Ctrl-C ends the recording and still writes the profile. The exit status is the\n"
	"command's, or 128 plus the signal that ended it; 127 if it is not found.\n"
	"\n"
	"Examples:\n"
	"  grunning record -o cpu.pb.gz -- ./server --port 8080\n"
	"  grunning record -p 4242 -d 30s\n"
	"  grunning record --wait -o wait.pb.gz -- ./server\n"
	"  grunning record --types allocation -o alloc.pb.gz -- ./server\n"
	"  grunning record -e page-faults -c 10 -- ./load-tables\n"
	"  grunning record --every 10s --to profiles#keep=6h --types cpu,wait -- ./server\n"
	"  grunning record --to http://localhost:4040/ingest#service=db -p 4242\n";

struct recording {
	struct recorder_options options;
	struct cycle cycle;
	const char *output, *destination; /* one of them, once parsed */
	int64_t duration;		  /* 0 for no limit */
	bool quiet;
	char **command; /* NULL with -p */

	int signals; /* a signalfd */
	bool has_ended;
	int status;
	struct rusage usage;
};

static void check_combination(const struct recording *recording, const char *event)
{
	const struct recorder_options *options = &recording->options;

	if (!options->pid && !recording->command)
		cli_die_usage("give a command after --, or a process with -p");
	if (options->pid && recording->command)
		cli_die_usage("give either -p or a command, not both");
	if (recording->output && recording->destination)
		cli_die_usage("give either --output or --to, not both");
	if (options->window && !recording->destination)
		cli_die_usage("--every needs --to, with a folder or a URL");
	if (!(options->kinds & 1U << KIND_CPU) &&
	    (event || options->period || options->sampler != SAMPLER_AUTO))
		cli_die_usage("only a cpu profile takes --event, --count or --sampler");
	if (options->period && options->frequency)
		cli_die_usage("give either --count or --frequency, not both");
	if (options->period && options->event.is_time)
		cli_die_usage("--count is for events that are not clocks; use --frequency");
}

static void warn(const char *text)
{
	cli_note("%s", text);
}

static void plan(struct recording *recording)
{
	const char *target = recording->destination;
	struct problem why;

	if (!target)
		target = recording->output =
			recording->output ? recording->output : "grunning.pb.gz";
	else if (!recording->options.window)
		recording->options.window = PERIOD_DEFAULT;
	recording->cycle.warn = warn;

	int error = cycle_plan(&recording->cycle, &recording->options, target, &why);

	if (error == -EINVAL)
		cli_die_usage("%s", why.text);
	if (error)
		cli_die("%s", why.text);
}

static double parse_overhead(const char *text)
{
	char *end;
	double percent = strtod(text, &end);

	if (!overhead_is_valid(percent) || (*end && strcmp(end, "%") != 0))
		cli_die_usage("--overhead must be from %g to %g percent, not '%s'", OVERHEAD_MIN,
			      OVERHEAD_MAX, text);
	return percent;
}

static void parse(int argc, char **argv, struct recording *recording)
{
	enum {
		WAIT = 256,
		TYPES,
		OVERHEAD,
		TO,
		EVERY,
		SAMPLER,
		UNWIND,
		BUFFER
	};
	static const char *const methods[] = { "eh-frame", "frame-pointers", NULL };
	static const struct option long_options[] = {
		{ "pid", required_argument, NULL, 'p' },
		{ "duration", required_argument, NULL, 'd' },
		{ "output", required_argument, NULL, 'o' },
		{ "to", required_argument, NULL, TO },
		{ "every", required_argument, NULL, EVERY },
		{ "types", required_argument, NULL, TYPES },
		{ "overhead", required_argument, NULL, OVERHEAD },
		{ "frequency", required_argument, NULL, 'F' },
		{ "event", required_argument, NULL, 'e' },
		{ "count", required_argument, NULL, 'c' },
		{ "wait", no_argument, NULL, WAIT },
		{ "sampler", required_argument, NULL, SAMPLER },
		{ "unwind", required_argument, NULL, UNWIND },
		{ "buffer", required_argument, NULL, BUFFER },
		{ "quiet", no_argument, NULL, 'q' },
		{ 0 },
	};
	struct recorder_options *options = &recording->options;
	const char *event = NULL;
	struct problem why;

	for (int option;
	     (option = cli_option(argc, argv, "+p:d:o:F:e:c:q", long_options, help)) != -1;) {
		switch (option) {
		case 'p':
			options->pid = cli_pid(optarg);
			break;
		case 'd':
			recording->duration = cli_duration("--duration", optarg);
			break;
		case 'o':
			recording->output = strcmp(optarg, "-") ? optarg : "/dev/stdout";
			if (recording->output != optarg && isatty(STDOUT_FILENO))
				cli_die_usage("a profile is not text; redirect standard output");
			break;
		case 'F':
			options->frequency =
				(int)cli_integer("--frequency", optarg, 1, FREQUENCY_MAX);
			break;
		case 'e':
			event = optarg;
			break;
		case 'c':
			options->period = cli_integer("--count", optarg, 1, INT64_C(1) << 40);
			break;
		case WAIT:
			options->kinds = 1U << KIND_WAIT;
			break;
		case TYPES:
			if (kinds_parse(&options->kinds, optarg, &why))
				cli_die_usage("%s", why.text);
			break;
		case OVERHEAD:
			options->overhead = parse_overhead(optarg);
			break;
		case TO:
			recording->destination = optarg;
			break;
		case EVERY:
			options->window = cli_duration("--every", optarg);
			break;
		case SAMPLER:
			options->sampler = cli_choice("--sampler", optarg, sampler_names);
			break;
		case UNWIND:
			options->unwind = cli_choice("--unwind", optarg, methods);
			break;
		case BUFFER:
			options->ring_size = cli_integer("--buffer", optarg, 4, 1 << 20) << 10;
			break;
		case 'q':
			recording->quiet = true;
		}
	}
	recording->command = optind < argc ? argv + optind : NULL;
	if (event_parse(&options->event, event, &why))
		cli_die_usage("%s", why.text);
	check_combination(recording, event);
}

static int catch_signals(sigset_t *old)
{
	sigset_t caught;

	sigemptyset(&caught);
	sigaddset(&caught, SIGINT);
	sigaddset(&caught, SIGTERM);
	sigaddset(&caught, SIGHUP);
	sigaddset(&caught, SIGQUIT);
	sigaddset(&caught, SIGCHLD);
	signal(SIGCHLD, SIG_DFL); /* If it is ignored, the kernel throws the exit status away. */

	int fd = signalfd(-1, &caught, SFD_CLOEXEC);

	if (fd < 0)
		cli_die("cannot catch signals: %m");
	sigaddset(&caught, SIGPIPE); /* A closed standard error must not cost us the profile. */
	sigprocmask(SIG_BLOCK, &caught, old);
	return fd;
}

/* Waits for one signal. Returns whether it asks us to stop. */
static bool handle_signal(struct recording *recording)
{
	struct signalfd_siginfo info;
	int pid = recording->options.pid;

	if (read(recording->signals, &info, sizeof(info)) != sizeof(info))
		return false;
	if (info.ssi_signo == SIGCHLD) {
		if (recording->command &&
		    wait4(pid, &recording->status, WNOHANG, &recording->usage) == pid)
			recording->has_ended = true;
		return false;
	}
	/* The terminal's signals have reached the command too. */
	if (recording->command && info.ssi_code != SI_KERNEL)
		kill(pid, (int)info.ssi_signo);
	return true;
}

/* A zombie counts as ended, unless it is only the first of several threads. */
static bool is_alive(int pid)
{
	char path[32], text[2048];

	snprintf(path, sizeof(path), "/proc/%d/status", pid);
	return read_small_file(path, text, sizeof(text)) &&
	       !(strstr(text, "\nState:\tZ") && strstr(text, "\nThreads:\t1\n"));
}

static void record_until_done(struct recording *recording)
{
	struct cycle *cycle = &recording->cycle;
	int64_t start = read_clock(CLOCK_MONOTONIC), next_look = start + SECOND / 4;
	int64_t deadline = recording->duration ? value_sum(start, recording->duration) : INT64_MAX;
	bool was_interrupted = false;

	for (int64_t now = start; !recording->has_ended && now < deadline;
	     now = read_clock(CLOCK_MONOTONIC)) {
		if (cycle_turn(cycle, recording->signals, deadline - now) &&
		    handle_signal(recording)) {
			deadline =
				min64(deadline,
				      recording->command && !was_interrupted ? now + GRACE : now);
			was_interrupted = true;
		}
		if (now < next_look)
			continue;
		next_look = now + SECOND / 4;

		struct recorder_totals totals = cycle_totals(cycle).recorded;

		if (totals.error)
			break;
		if (!recording->command)
			recording->has_ended = !is_alive(recording->options.pid);
		/* A line that rewrites itself would garble a command's output. */
		if (!recording->quiet && !(recording->command && isatty(STDOUT_FILENO)))
			cli_progress("recording: %s, %" PRIu64 " samples; Ctrl-C to stop",
				     format_time(now - start).text, totals.samples);
	}
	cli_progress_end();
}

static void describe_command(const struct recording *recording, struct buffer *line)
{
	char path[32], text[4096] = "";

	for (char **word = recording->command; word && *word; word++) {
		buffer_add_string(line, line->size ? " " : "");
		buffer_add_string(line, *word);
	}
	snprintf(path, sizeof(path), "/proc/%d/cmdline", recording->options.pid);
	if (recording->command || !read_small_file(path, text, sizeof(text) - 1))
		return;
	for (const char *word = text; *word; word += strlen(word) + 1) {
		buffer_add_string(line, line->size ? " " : "");
		buffer_add_string(line, word);
	}
}

static int64_t timeval_ns(struct timeval time)
{
	return time.tv_sec * SECOND + time.tv_usec * MICROSECOND;
}

static void describe_file(const struct recording *recording, const struct recorder_totals *totals)
{
	const struct recorder_options *options = &recording->options;
	int64_t used =
		timeval_ns(recording->usage.ru_utime) + timeval_ns(recording->usage.ru_stime);
	struct words weight = format_time((int64_t)totals->weight);
	char amount[256];

	if (options->kinds == 1U << KIND_WAIT)
		snprintf(amount, sizeof(amount), "%s of waiting", weight.text);
	else if (options->kinds & MEMORY_KINDS)
		snprintf(amount, sizeof(amount), "%s %s",
			 format_bytes((int64_t)totals->weight).text,
			 options->kinds == 1U << KIND_HEAP ? "live" : "allocated");
	else if (!options->event.is_time)
		snprintf(amount, sizeof(amount), "%" PRIu64 " %s", totals->weight,
			 options->event.name);
	else if (used)
		snprintf(amount, sizeof(amount), "%s of CPU time; the kernel counted %s",
			 weight.text, format_time(used).text);
	else
		snprintf(amount, sizeof(amount), "%s of CPU time", weight.text);
	if (!recording->quiet)
		cli_note("wrote %s: %" PRIu64 " samples in %s (%s), %" PRIu64 " lost",
			 recording->output, totals->samples, format_time(totals->duration).text,
			 amount, totals->lost);
}

static void describe_deliveries(const struct recording *recording,
				const struct cycle_totals *totals)
{
	const struct sender_totals *sent = &totals->sent;

	if (!recording->quiet)
		cli_note("delivered %" PRIu64 " profiles to %s: %" PRIu64 " of %" PRIu64
			 " samples in %s, %" PRIu64 " lost, %" PRIu64 " late",
			 sent->profiles_delivered, recording->cycle.destination.shown,
			 sent->delivered, totals->recorded.samples,
			 format_time(totals->recorded.duration).text, totals->recorded.lost,
			 totals->recorded.late);
	if (sent->profiles_dropped)
		cli_note("dropped %" PRIu64 " profiles with %" PRIu64 " samples: %s",
			 sent->profiles_dropped, sent->dropped, sent->setback.text);
}

static void warn_of_gaps(const struct recorder_options *options,
			 const struct recorder_totals *totals)
{
	if (totals->lost)
		cli_note("%" PRIu64 " samples were lost; lower --frequency or raise --buffer",
			 totals->lost);
	if (totals->coarsened)
		cli_note("the profile neared its memory limit, so the last %" PRIu64
			 " samples have less detail",
			 totals->coarsened);
	if (totals->trouble.text[0])
		cli_note("the profile is incomplete: %s", totals->trouble.text);
	else if (options->kinds == 1U << KIND_WAIT && !totals->agents)
		cli_note("no process used grunning, so there were no green threads to watch");
	else if (options->kinds & MEMORY_KINDS && !totals->agents)
		cli_note("the command did not load the preload, as a set-user-ID program does not, "
			 "so its allocations were not seen");
	else if (options->door && !totals->agents && totals->sampler != SAMPLER_BPF)
		cli_note("the command did not load the preload, as a set-user-ID program does not; "
			 "only the bpf sampler can record it");
}

/* There is an event for each thread and CPU. The command is forked already, and keeps its limit. */
static void raise_file_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

/* A destination may miss some profiles, but one that took none has failed. */
static bool finish(struct recording *recording)
{
	struct cycle_totals totals;
	struct problem why;
	int error = cycle_finish(&recording->cycle, &totals, &why);

	if (error)
		cli_note("%s", why.text);
	if (recording->destination)
		describe_deliveries(recording, &totals);
	else if (!error)
		describe_file(recording, &totals.recorded);
	if (!error)
		warn_of_gaps(&recording->options, &totals.recorded);
	return !error && (!recording->destination || totals.sent.profiles_delivered);
}

static int await_command(struct recording *recording)
{
	if (!recording->has_ended && !recording->quiet)
		cli_note("waiting for %s to end", recording->command[0]);
	while (!recording->has_ended)
		handle_signal(recording);
	if (WIFEXITED(recording->status))
		return WEXITSTATUS(recording->status);
	if (WTERMSIG(recording->status) != SIGINT)
		cli_note("%s: %s", recording->command[0], strsignal(WTERMSIG(recording->status)));
	return 128 + WTERMSIG(recording->status);
}

int command_record(int argc, char **argv)
{
	struct recording recording = {
		.options = { .subject = SUBJECT_RUNNING,
			     .sampler = SAMPLER_AUTO,
			     .kinds = 1U << KIND_CPU },
	};
	struct buffer command = { 0 };
	struct launch launch;
	struct problem why;
	sigset_t mask;

	parse(argc, argv, &recording);
	plan(&recording);
	recording.signals = catch_signals(&mask);
	if (recording.command)
		launch_prepare(&launch, recording.command, &mask, &recording.options);
	else if (!is_alive(recording.options.pid))
		cli_die("no process %d", recording.options.pid);
	raise_file_limit();
	describe_command(&recording, &command);
	recording.cycle.command = buffer_string(&command);
	if (cycle_start(&recording.cycle, &recording.options, &why))
		cli_die("%s", why.text);
	if (!recording.quiet)
		cli_note("%s", why.text);
	if (recording.command)
		launch_release(&launch);
	record_until_done(&recording);

	bool is_written = finish(&recording);
	int status = recording.command ? await_command(&recording) : EXIT_SUCCESS;

	buffer_free(&command);
	return status || is_written ? status : EXIT_FAILURE;
}
