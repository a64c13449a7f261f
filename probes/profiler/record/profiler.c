/* <grunning/probes.h>: a recorder on a thread of its own, whose stack is large enough for libdw. */
#include "probes/profiler/record/profiler.h"

#include "base/duration.h"
#include "base/escape.h"
#include "base/proc.h"
#include "base/sized.h"
#include "base/thread.h"
#include "base/time.h"
#include "probes/profiler/agent/agent.h"
#include "probes/profiler/agent/signal_stack.h"
#include "probes/profiler/export/http.h"
#include "probes/profiler/record/recorder.h"

#include <grunning/debug.h>
#include <grunning/probes.h>
#include <inttypes.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* Beyond the flush. There is a limit, since exit() may come from a thread that holds any lock. */
#define EXIT_TIMEOUT (HTTP_ABANDON_TIMEOUT + 5 * SECOND)

enum profiler_stage {
	STARTING,
	RUNNING,
	ENDED,
};

struct grunning_profiler {
	/* The strings in these two are the caller's, and last while it is STARTING. */
	struct grunning_profiler_opts opts;
	const char *target;

	struct recorder recorder;
	int pid;
	pthread_t thread;
	int stop_fd;
	bool is_discarded;

	/* Under the lock. */
	enum profiler_stage stage;
	int start_error, error;
	struct problem start_words, why;
	struct recorder_totals totals;
};

static __thread struct problem message;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t stage_changed = PTHREAD_COND_INITIALIZER;
static grunning_profiler *current; /* under the lock */

static int read_options(const struct grunning_profiler_opts *opts, struct recorder_options *out,
			struct problem *why)
{
	*out = (struct recorder_options){
		.subject = SUBJECT_SELF,
		.pid = getpid(),
		.sampler = opts->sampler ? 0 : SAMPLER_AUTO,
		.frequency = opts->frequency,
		.unwind = opts->flags & GRUNNING_PROFILE_FRAME_POINTERS ? UNWIND_FRAME_POINTERS
									: UNWIND_EH_FRAME,
		.overhead = opts->overhead,
		.window = opts->period_ns,
	};
	while (opts->sampler && strcmp(opts->sampler, sampler_names[out->sampler]) != 0)
		if (!sampler_names[++out->sampler])
			return fail(why, -EINVAL, "the sampler must be auto, bpf, perf or signal");
	if (opts->frequency < 0 || opts->frequency > FREQUENCY_MAX)
		return fail(why, -EINVAL, "the frequency must be from 1 to %d", FREQUENCY_MAX);
	if (opts->overhead != 0 && !overhead_is_valid(opts->overhead))
		return fail(why, -EINVAL, "the overhead must be from %g to %g percent",
			    OVERHEAD_MIN, OVERHEAD_MAX);
	if (opts->flags & ~GRUNNING_PROFILE_FRAME_POINTERS)
		return fail(why, -EINVAL, "unknown flags");
	if (kinds_parse(&out->kinds, opts->types ? opts->types : "cpu", why))
		return -EINVAL;
	if (!(out->kinds & 1U << KIND_CPU) && (opts->event || out->sampler != SAMPLER_AUTO))
		return fail(why, -EINVAL, "only a cpu profile takes an event or a sampler");
	return event_parse(&out->event, opts->event, why);
}

static void publish(grunning_profiler *profiler, enum profiler_stage stage,
		    const struct recorder_totals *totals)
{
	pthread_mutex_lock(&lock);
	profiler->totals = *totals;
	if (profiler->stage != stage)
		pthread_cond_broadcast(&stage_changed);
	profiler->stage = stage;
	pthread_mutex_unlock(&lock);
}

/* A program may end by pthread_exit(), and must not then be kept alive by our two threads. */
static bool are_we_alone(void)
{
	struct proc_stat stat;

	return proc_read_stat(0, 0, &stat) && stat.state == 'Z' && stat.threads == 3;
}

static void poll_until_stopped(grunning_profiler *profiler)
{
	struct recorder_totals totals = { 0 };

	for (unsigned polls = 1; !totals.recorded.error; polls++) {
		if (recorder_poll(&profiler->recorder, profiler->stop_fd, SECOND) ||
		    (profiler->opts.period_ns && polls % 16 == 0 && are_we_alone()))
			break;
		totals = recorder_totals(&profiler->recorder);
		publish(profiler, RUNNING, &totals);
	}
}

static void finish(grunning_profiler *profiler)
{
	void (*warn)(const char *) = profiler->recorder.warn;
	struct recorder_totals totals;
	struct problem losses;

	if (load(profiler->is_discarded))
		snprintf(profiler->recorder.path, sizeof(profiler->recorder.path), "/dev/null");
	profiler->error = recorder_finish(&profiler->recorder, &totals, &profiler->why);
	problem_set(&losses, "%" PRIu64 " profiles were dropped: %.400s",
		    totals.sent.profiles_dropped, totals.sent.last_error.text);
	if (warn && totals.sent.profiles_dropped)
		warn(losses.text);
	if (warn && profiler->error)
		warn(profiler->why.text);
	publish(profiler, ENDED, &totals);
}

static void *run(void *arg)
{
	grunning_profiler *profiler = arg;
	struct problem *why = &profiler->start_words;
	struct recorder *recorder = &profiler->recorder;
	struct recorder_options options;
	int error;

	pthread_setname_np(pthread_self(), "grunning-probes");
	if (!(error = read_options(&profiler->opts, &options, why)) &&
	    !(error = recorder_plan(recorder, &options, profiler->target, why)))
		error = recorder_start(recorder, &options, why);
	profiler->start_error = error;
	publish(profiler, error ? ENDED : RUNNING, &(struct recorder_totals){ 0 });
	if (error)
		return NULL;
	poll_until_stopped(profiler);
	finish(profiler);
	return NULL;
}

/* Leaves the handle alive: a later handler of the program's may yet stop it. */
static void flush_at_exit(void)
{
	int64_t deadline = read_clock(CLOCK_MONOTONIC) + EXIT_TIMEOUT;
	struct timespec limit = to_timespec(deadline);

	if (pthread_mutex_clocklock(&lock, CLOCK_MONOTONIC, &limit))
		return;
	if (current && current->pid == getpid() && current->stage == RUNNING &&
	    current->opts.period_ns) {
		limit = to_timespec(deadline + current->recorder.destination.flush_ns);
		eventfd_write(current->stop_fd, 1);
		while (current && current->stage == RUNNING &&
		       !pthread_cond_clockwait(&stage_changed, &lock, CLOCK_MONOTONIC, &limit))
			continue;
	}
	pthread_mutex_unlock(&lock);
}

/* The child has the parent's samples and queue, but no thread that would ever look at them. */
static void after_fork_in_child(void)
{
	agent_forget();
	pthread_mutex_init(&lock, NULL);
	pthread_cond_init(&stage_changed, NULL);
	current = NULL;
}

static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, after_fork_in_child);
}

static void destroy(grunning_profiler *profiler)
{
	pthread_mutex_lock(&lock);
	if (current == profiler)
		current = NULL;
	pthread_mutex_unlock(&lock);
	if (profiler->stop_fd >= 0)
		close(profiler->stop_fd);
	free(profiler);
}

/* With the lock held. */
static int launch(grunning_profiler *profiler)
{
	if (current)
		return fail(&message, -EBUSY, "another profiler is running in this process");
	profiler->stop_fd = eventfd(0, EFD_CLOEXEC);

	int error = profiler->stop_fd < 0 ? -errno : thread_start(&profiler->thread, run, profiler);

	if (error)
		return fail(&message, error, "cannot start the profiler: %s", strerror(-error));
	current = profiler;
	while (profiler->stage == STARTING)
		pthread_cond_wait(&stage_changed, &lock);
	message = profiler->start_words;
	if (profiler->start_error)
		pthread_join(profiler->thread, NULL);
	return profiler->start_error;
}

/* A profiler that nobody will ask passes its errors to `warn`. */
static int profiler_start(grunning_profiler **out, const char *target,
			  const struct grunning_profiler_opts *opts, void (*warn)(const char *text))
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	if (!out || !target || !*target)
		return fail(&message, -EINVAL, "a profiler needs a handle and a path");
	pthread_once(&once, watch_forks);

	grunning_profiler *profiler = calloc(1, sizeof(*profiler));

	if (!profiler)
		return fail(&message, -ENOMEM, "out of memory");
	profiler->target = target;
	profiler->recorder.command = program_invocation_name;
	profiler->recorder.warn = warn;
	profiler->pid = getpid();
	signal_stack_widen();
	profiler->stop_fd = -1;

	int error = sized_read(&profiler->opts, sizeof(profiler->opts), opts);

	pthread_mutex_lock(&lock);
	error = error ? fail(&message, error, "the options have a wrong size, or unknown fields")
		      : launch(profiler);
	pthread_mutex_unlock(&lock);
	if (error) {
		destroy(profiler);
		return error;
	}

	/* Each time, so that it runs before the handler of a TLS library that has just started. */
	if (profiler->opts.period_ns)
		atexit(flush_at_exit);
	*out = profiler;
	return 0;
}

EXPORT int grunning_profiler_start(grunning_profiler **out, const char *target,
				   const struct grunning_profiler_opts *opts)
{
	return profiler_start(out, target, opts, NULL);
}

EXPORT int grunning_profiler_status(const grunning_profiler *profiler,
				    struct grunning_profiler_result *result)
{
	if (!profiler)
		return fail(&message, -EINVAL, "no profiler was given");
	if (profiler->pid != getpid())
		return fail(&message, -ECHILD, "the profiler belongs to the parent process");
	pthread_mutex_lock(&lock);

	const struct recorder_totals *totals = &profiler->totals;
	int error = profiler->stage == ENDED ? profiler->error : 0;
	struct grunning_profiler_result ours = {
		.samples = totals->recorded.samples,
		.lost = totals->recorded.lost,
		.late = totals->recorded.late,
		.delivered = totals->sent.delivered,
		.dropped = totals->sent.dropped,
		.windows = totals->recorded.windows,
		.profiles_dropped = totals->sent.profiles_dropped,
	};

	message = error ? profiler->why : totals->sent.last_error;
	if (!message.text[0])
		message = totals->recorded.warning;
	if (!message.text[0])
		message = totals->recorded.gap;
	pthread_mutex_unlock(&lock);
	if (result && sized_write(result, &ours, sizeof(ours)) && !error)
		return fail(&message, -EINVAL, "the result has no size");
	return error;
}

EXPORT int grunning_profiler_stop(grunning_profiler *profiler,
				  struct grunning_profiler_result *result)
{
	if (profiler && profiler->pid == getpid()) {
		eventfd_write(profiler->stop_fd, 1);
		pthread_join(profiler->thread, NULL);
	}

	int error = grunning_profiler_status(profiler, result);

	if (profiler)
		destroy(profiler);
	return error;
}

void profiler_discard(grunning_profiler *profiler)
{
	store(profiler->is_discarded, true);
	grunning_profiler_stop(profiler, NULL);
}

EXPORT const char *grunning_profiler_message(void)
{
	return message.text;
}

static void print_warning(const char *text)
{
	char safe[4 * sizeof(struct problem) + 4];

	escape_text(safe, sizeof(safe), text, strlen(text), TEXT_CONTROLS);
	dprintf(STDERR_FILENO, "grunning: GRUNNING_PROFILE: %s\n", safe);
}

/* The profiler that GRUNNING_PROFILE asks for. It runs until exit, and prints only warnings. */
EXPORT void grunning_profiler_autostart(const char *destination)
{
	static grunning_profiler *profiler;
	const char *period = getenv("GRUNNING_PROFILE_PERIOD");
	struct grunning_profiler_opts opts = {
		.size = sizeof(opts),
		.types = getenv("GRUNNING_PROFILE_TYPES"),
		.period_ns = PERIOD_DEFAULT,
	};
	const char *fault = period && *period ? duration_parse(period, &opts.period_ns) : NULL;
	struct problem why;

	if (fault) {
		problem_set(&why, DURATION_COMPLAINT, "GRUNNING_PROFILE_PERIOD", fault, period);
		print_warning(why.text);
	} else if (profiler_start(&profiler, destination, &opts, print_warning)) {
		print_warning(grunning_profiler_message());
	}
}
