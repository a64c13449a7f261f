/* <grunning/probes.h>: a recorder on a thread of its own, whose stack is large enough for libdw. */
#include "libgrunning/base/atomic.h"
#include "libgrunning/base/compiler.h"
#include "libgrunning/base/sized.h"
#include "probes/base/output.h"
#include "probes/profile/pprof.h"
#include "probes/record/recorder.h"
#include "probes/sample/agent.h"

#include <grunning/probes.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct grunning_profiler {
	struct grunning_profiler_opts opts; /* its strings are the caller's, until it has started */
	char *path;
	int pid;
	pthread_t thread;
	sem_t started;
	int stop_fd;

	/* The outcome of starting, and later of stopping. */
	int error;
	struct problem why;
	struct recorder_totals totals;
};

static __thread struct problem message;
static bool is_taken;

static int read_options(const struct grunning_profiler_opts *opts, struct recorder_options *out,
			struct problem *why)
{
	*out = (struct recorder_options){
		.subject = SUBJECT_SELF,
		.pid = getpid(),
		.sampler = opts->sampler ? 0 : SAMPLER_AUTO,
		.frequency = opts->frequency,
		.kinds = 1U << (opts->flags & GRUNNING_PROFILE_WAITS ? KIND_WAIT : KIND_CPU),
		.unwind = opts->flags & GRUNNING_PROFILE_FRAME_POINTERS ? UNWIND_FRAME_POINTERS
									: UNWIND_EH_FRAME,
	};
	while (opts->sampler && strcmp(opts->sampler, sampler_names[out->sampler]) != 0)
		if (!sampler_names[++out->sampler])
			return fail(why, -EINVAL, "the sampler must be auto, bpf, perf or signal");
	if (opts->frequency < 0 || opts->frequency > FREQUENCY_MAX)
		return fail(why, -EINVAL, "the frequency must be from 1 to %d", FREQUENCY_MAX);
	if (opts->flags & ~(GRUNNING_PROFILE_WAITS | GRUNNING_PROFILE_FRAME_POINTERS))
		return fail(why, -EINVAL, "unknown flags");
	if (out->kinds == 1U << KIND_WAIT && (opts->event || out->sampler != SAMPLER_AUTO))
		return fail(why, -EINVAL, "a wait profile takes no event and no sampler");
	return event_parse(&out->event, opts->event, why);
}

static void *run(void *arg)
{
	grunning_profiler *profiler = arg;
	struct problem *why = &profiler->why;
	struct recorder_options options;
	struct recorder *recorder;
	int error;

	pthread_setname_np(pthread_self(), "grunning-probes");
	if (!(error = read_options(&profiler->opts, &options, why)) &&
	    !(error = output_check(profiler->path, why)))
		error = recorder_start(&recorder, &options, why);
	profiler->error = error;
	sem_post(&profiler->started);
	if (error)
		return NULL;
	while (!recorder_turn(recorder, profiler->stop_fd, SECOND))
		continue;

	struct profile *profile = recorder_finish(recorder, &profiler->totals);

	*why = (struct problem){ "" };
	profiler->error = pprof_write(profile, profiler->path, why);
	profile_destroy(profile);
	return NULL;
}

/* The program's signals are for its own threads. The samplers' are let in, to show our cost too. */
static int create_thread(grunning_profiler *profiler)
{
	sigset_t blocked, old;

	sigfillset(&blocked);
	sigdelset(&blocked, SIGPROF);
	sigdelset(&blocked, SIGTRAP);
	pthread_sigmask(SIG_SETMASK, &blocked, &old);

	int error = pthread_create(&profiler->thread, NULL, run, profiler);

	pthread_sigmask(SIG_SETMASK, &old, NULL);
	return -error;
}

static void after_fork_in_child(void)
{
	agent_forget();
	is_taken = false;
}

static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, after_fork_in_child);
}

/* The program may change its directory before it stops the profiler. */
static char *absolute(const char *path)
{
	char *folder = path[0] == '/' ? NULL : get_current_dir_name(), *whole;

	if (asprintf(&whole, "%s%s%s", folder ? folder : "", folder ? "/" : "", path) < 0)
		whole = NULL;
	free(folder);
	return whole;
}

static void destroy(grunning_profiler *profiler)
{
	if (profiler->stop_fd >= 0)
		close(profiler->stop_fd);
	if (profiler->pid == getpid())
		store_release(is_taken, false);
	free(profiler->path);
	free(profiler);
}

static int start(grunning_profiler *profiler, const char *path,
		 const struct grunning_profiler_opts *opts)
{
	int error = sized_read(&profiler->opts, sizeof(profiler->opts), opts);

	if (error)
		return fail(&message, error, "the options have a wrong size, or unknown fields");
	sem_init(&profiler->started, 0, 0);
	if (!(profiler->path = absolute(path)) || (profiler->stop_fd = eventfd(0, EFD_CLOEXEC)) < 0)
		error = -errno;
	if (error || (error = create_thread(profiler)))
		return fail(&message, error, "cannot start the profiler: %s", strerror(-error));
	TEMP_FAILURE_RETRY(sem_wait(&profiler->started));
	message = profiler->why;
	if (profiler->error)
		pthread_join(profiler->thread, NULL);
	return profiler->error;
}

EXPORT int grunning_profiler_start(grunning_profiler **out, const char *path,
				   const struct grunning_profiler_opts *opts)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	if (!out || !path || !*path)
		return fail(&message, -EINVAL, "a profiler needs a handle and a path");
	pthread_once(&once, watch_forks);

	grunning_profiler *profiler = calloc(1, sizeof(*profiler));

	if (!profiler)
		return fail(&message, -ENOMEM, "out of memory");
	if (exchange(is_taken, true)) {
		free(profiler);
		return fail(&message, -EBUSY, "another profiler is running in this process");
	}
	profiler->pid = getpid();
	profiler->stop_fd = -1;

	int error = start(profiler, path, opts);

	if (error)
		destroy(profiler);
	else
		*out = profiler;
	return error;
}

EXPORT int grunning_profiler_stop(grunning_profiler *profiler,
				  struct grunning_profiler_result *result)
{
	if (!profiler)
		return fail(&message, -EINVAL, "no profiler was given");
	if (profiler->pid != getpid()) {
		destroy(profiler);
		return fail(&message, -ECHILD, "the profiler belongs to the parent process");
	}
	eventfd_write(profiler->stop_fd, 1);
	pthread_join(profiler->thread, NULL);

	struct grunning_profiler_result ours = { 0, profiler->totals.samples,
						 profiler->totals.lost };
	int error = profiler->error;

	message = profiler->why;
	destroy(profiler);
	if (result && sized_write(result, &ours, sizeof(ours)) && !error)
		return fail(&message, -EINVAL, "the file is written, but the result has no size");
	return error;
}

EXPORT const char *grunning_profiler_message(void)
{
	return message.text;
}
