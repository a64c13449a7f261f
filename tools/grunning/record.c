/* `grunning record`: samples a command or a running process, and writes or sends profiles. */
#include "base/proc.h"
#include "base/time.h"
#include "probes/profiler/record/recorder.h"
#include "tools/grunning/attach.h"
#include "tools/grunning/cli/format.h"
#include "tools/grunning/cli/terminal.h"
#include "tools/grunning/commands.h"
#include "tools/grunning/launch.h"
#include "tools/grunning/record_options.h"

#include <grunning/probes.h>
#include <inttypes.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

/* After Ctrl-C, a command has this long to end before the profile is written without it. */
#define GRACE (2 * SECOND)

struct recording {
	struct record_request request;
	struct recorder recorder;
	int signals; /* a signalfd */
	bool has_ended;
	int status;
	struct rusage usage;
};

static void warn(const char *text)
{
	cli_note("%s", text);
}

static void plan(struct recording *recording)
{
	const char *target = recording->request.destination;
	struct problem why;

	if (!target)
		target = recording->request.output;
	else if (!recording->request.options.window)
		recording->request.options.window = PERIOD_DEFAULT;
	recording->recorder.warn = warn;

	int error = recorder_plan(&recording->recorder, &recording->request.options, target, &why);

	if (error == -EINVAL)
		cli_die_usage("%s", why.text);
	if (error)
		cli_die("%s", why.text);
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
	sigaddset(&caught, SIGXFSZ); /* Nor must a limit on file size. */
	sigprocmask(SIG_BLOCK, &caught, old);
	return fd;
}

/* Waits for one signal. Returns whether it asks us to stop. */
static bool handle_signal(struct recording *recording)
{
	struct signalfd_siginfo info;
	int pid = recording->request.options.pid;

	if (read(recording->signals, &info, sizeof(info)) != sizeof(info))
		return false;
	if (info.ssi_signo == SIGCHLD) {
		if (recording->request.command &&
		    wait4(pid, &recording->status, WNOHANG, &recording->usage) == pid)
			recording->has_ended = true;
		return false;
	}
	/* The terminal's signals have reached the command too. */
	if (recording->request.command && info.ssi_code != SI_KERNEL)
		kill(pid, (int)info.ssi_signo);
	return true;
}

/* A zombie counts as ended, unless it is only the first of several threads. */
static bool is_alive(int pid)
{
	struct proc_stat stat;

	return proc_read_stat(pid, 0, &stat) && !(stat.state == 'Z' && stat.threads == 1);
}

static void record_until_done(struct recording *recording)
{
	struct recorder *recorder = &recording->recorder;
	int64_t start = read_clock(CLOCK_MONOTONIC), next_look = start + SECOND / 4;
	int64_t deadline = recording->request.duration
				   ? value_sum(start, recording->request.duration)
				   : INT64_MAX;
	bool was_interrupted = false;

	for (int64_t now = start; !recording->has_ended && now < deadline;
	     now = read_clock(CLOCK_MONOTONIC)) {
		if (recorder_poll(recorder, recording->signals, deadline - now) &&
		    handle_signal(recording)) {
			deadline = min64(deadline, recording->request.command && !was_interrupted
							   ? now + GRACE
							   : now);
			was_interrupted = true;
		}
		if (now < next_look)
			continue;
		next_look = now + SECOND / 4;

		struct aggregator_totals totals = recorder_totals(recorder).recorded;

		if (totals.error)
			break;
		if (!recording->request.command)
			recording->has_ended = !is_alive(recording->request.options.pid);
		/* A line that rewrites itself would garble a command's output. */
		if (!recording->request.quiet &&
		    !(recording->request.command && isatty(STDOUT_FILENO)))
			cli_progress("recording: %s, %" PRIu64 " samples; Ctrl-C to stop",
				     format_time(now - start).text, totals.samples);
	}
	cli_progress_end();
}

static void describe_command(const struct recording *recording, struct buffer *line)
{
	char path[32], text[4096] = "";

	for (char **word = recording->request.command; word && *word; word++)
		buffer_add_item(line, " ", *word);
	snprintf(path, sizeof(path), "/proc/%d/cmdline", recording->request.options.pid);
	if (recording->request.command || !read_small_file(path, text, sizeof(text) - 1))
		return;
	for (const char *word = text; *word; word += strlen(word) + 1)
		buffer_add_item(line, " ", word);
}

static void describe_file(const struct recording *recording, const struct aggregator_totals *totals)
{
	const struct recorder_options *options = &recording->request.options;
	int64_t used = recording->recorder.command_cpu_ns;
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
	if (!recording->request.quiet)
		cli_note("wrote %s: %" PRIu64 " samples in %s (%s), %" PRIu64 " lost",
			 recording->request.output, totals->samples,
			 format_time(totals->duration).text, amount, totals->lost);
}

static void describe_deliveries(const struct recording *recording,
				const struct recorder_totals *totals)
{
	const struct sender_totals *sent = &totals->sent;

	if (!recording->request.quiet)
		cli_note("delivered %" PRIu64 " profiles to %s: %" PRIu64 " of %" PRIu64
			 " samples in %s, %" PRIu64 " lost, %" PRIu64 " late",
			 sent->profiles_delivered, recording->recorder.destination.shown,
			 sent->delivered, totals->recorded.samples,
			 format_time(totals->recorded.duration).text, totals->recorded.lost,
			 totals->recorded.late);
	if (sent->profiles_dropped)
		cli_note("dropped %" PRIu64 " profiles with %" PRIu64 " samples: %s",
			 sent->profiles_dropped, sent->dropped, sent->last_error.text);
}

static void warn_of_gaps(const struct recorder_options *options,
			 const struct aggregator_totals *totals)
{
	if (totals->lost)
		cli_note("%" PRIu64 " samples were lost; lower --frequency or raise --buffer",
			 totals->lost);
	if (totals->coarsened)
		cli_note("the profile neared its memory limit, so the last %" PRIu64
			 " samples have less detail",
			 totals->coarsened);
	if (totals->lost_accounts)
		cli_note("the exact figures of %" PRIu64
			 " accounts may be only in their ancestors'; raise --buffer",
			 totals->lost_accounts);
	if (totals->merged_accounts)
		cli_note("the exact figures of %" PRIu64
			 " light accounts are added up as " TARGET_OTHER,
			 totals->merged_accounts);
	if (totals->obstacles)
		cli_note("%s", totals->obstacle.text);
	if (totals->gaps)
		cli_note("%s", totals->gap.text);
	if (totals->gaps > 1)
		cli_note("that is the largest of %" PRIu64 " gaps; the profile lists them",
			 totals->gaps);
	if (totals->warning.text[0])
		cli_note("the profile is incomplete: %s", totals->warning.text);
	else if (options->kinds == 1U << KIND_WAIT && !totals->agents)
		cli_note("no process used grunning, so there were no green threads to watch");
	else if (options->kinds & MEMORY_KINDS && !totals->agents)
		cli_note("the command did not load the preload, as a set-user-ID program does not, "
			 "so its allocations were not seen");
	else if (options->subject == SUBJECT_COMMAND && !options->no_preload && !totals->agents &&
		 !totals->obstacles && !totals->gaps && totals->sampler != SAMPLER_BPF)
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
	struct recorder_totals totals;
	struct problem why;

	recording->recorder.command_cpu_ns =
		timeval_ns(recording->usage.ru_utime) + timeval_ns(recording->usage.ru_stime);

	int error = recorder_finish(&recording->recorder, &totals, &why);

	if (error)
		cli_note("%s", why.text);
	if (recording->request.destination)
		describe_deliveries(recording, &totals);
	else if (!error)
		describe_file(recording, &totals.recorded);
	if (!error)
		warn_of_gaps(&recording->request.options, &totals.recorded);
	return !error && (!recording->request.destination || totals.sent.profiles_delivered);
}

static void release_command(struct recording *recording, struct child_launch *launch)
{
	struct buffer invitation = { 0 };

	sources_invite(&recording->recorder.sources, &invitation);

	int error = invitation.failed ? ENOMEM : launch_release(launch, invitation.bytes);

	buffer_free(&invitation);
	if (!error)
		return;
	control_socket_close(&recording->recorder.sources.control); /* It has a file to remove. */
	launch_die(launch->argv[0], error);
}

static int await_command(struct recording *recording)
{
	if (!recording->has_ended && !recording->request.quiet)
		cli_note("waiting for %s to end", recording->request.command[0]);
	while (!recording->has_ended)
		handle_signal(recording);
	if (WIFEXITED(recording->status))
		return WEXITSTATUS(recording->status);
	if (WTERMSIG(recording->status) != SIGINT)
		cli_note("%s: %s", recording->request.command[0],
			 strsignal(WTERMSIG(recording->status)));
	return 128 + WTERMSIG(recording->status);
}

/* Waits can be seen only from inside, so a running process is asked to profile itself. */
static int record_waits_of_process(const struct record_request *request)
{
	const struct recorder_options *options = &request->options;
	struct attach_request asked = {
		.kind = ATTACH_WAIT_PROFILE,
		.duration_ns = request->duration,
		.frequency = options->frequency,
		.flags = options->unwind == UNWIND_EH_FRAME ? 0 : GRUNNING_PROFILE_FRAME_POINTERS,
	};

	if (request->destination || options->ring_size || options->overhead != 0)
		cli_die_usage("the wait profile of a running process takes no --to, --buffer or "
			      "--overhead");
	return attach_record(options->pid, &asked, request->output, request->quiet);
}

int command_record(int argc, char **argv)
{
	struct recording recording = {
		.request.options = { .subject = SUBJECT_RUNNING,
				     .sampler = SAMPLER_AUTO,
				     .kinds = 1U << KIND_CPU },
	};
	struct buffer command = { 0 };
	struct child_launch launch;
	struct problem why;
	sigset_t mask;

	record_parse(argc, argv, &recording.request);
	if (recording.request.options.pid && recording.request.options.kinds == 1U << KIND_WAIT)
		return record_waits_of_process(&recording.request);
	plan(&recording);
	recording.signals = catch_signals(&mask);
	if (recording.request.command)
		launch_prepare(&launch, recording.request.command, &mask,
			       &recording.request.options);
	else if (!is_alive(recording.request.options.pid))
		cli_die("no process %d", recording.request.options.pid);
	raise_file_limit();
	describe_command(&recording, &command);
	recording.recorder.command = buffer_string(&command);
	if (recorder_start(&recording.recorder, &recording.request.options, &why))
		cli_die("%s", why.text);
	if (!recording.request.quiet)
		cli_note("%s", why.text);
	if (recording.request.command)
		release_command(&recording, &launch);
	record_until_done(&recording);

	bool is_written = finish(&recording);
	int status = recording.request.command ? await_command(&recording) : EXIT_SUCCESS;

	buffer_free(&command);
	return status || is_written ? status : EXIT_FAILURE;
}
