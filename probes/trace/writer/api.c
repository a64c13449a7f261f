/* The calls of <grunning/trace.h> that start and stop, and what exit and fork do to a trace. */
#include "base/attach.h"
#include "base/sized.h"
#include "probes/trace/protocol/line.h"
#include "probes/trace/protocol/selection.h"
#include "probes/trace/writer/drain.h"
#include "probes/trace/writer/events.h"
#include "probes/trace/writer/sink.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#define KIB ((size_t)1024)
#define BUFFER_DEFAULT (4096 * KIB)
#define BUFFER_MIN (4 * KIB)
#define BUFFER_MAX (KIB * KIB * KIB)

/* Guards these. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct drain *running;
static int owner; /* its pid; a child of vfork() or clone() runs no handler, and may call exit() */
static uint64_t starts;
static struct problem message;

/* The ledger then lists threads that were not copied, some perhaps in mid-write for ever. */
static bool is_forked;

static void after_fork_in_child(void)
{
	events_unlock();
	emit_forget();
	file_sink_forget();
	lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	owner = 0;
	is_forked = true;
}

__attribute__((constructor)) static void on_load(void)
{
	pthread_atfork(events_lock, events_unlock, after_fork_in_child);
}

__attribute__((destructor)) static void on_exit_call(void)
{
	if (load(owner) == getpid())
		grunning_trace_stop(NULL);
}

static int check(const struct drain_options *options, struct problem *why)
{
	if (!options->destination || !*options->destination)
		return fail(why, -EINVAL, "no file or collector was named");
	if (strnlen(options->partition, PARTITION_MAX + 1) > PARTITION_MAX)
		return fail(why, -EINVAL, "a partition has at most %d bytes", PARTITION_MAX);
	if (options->buffer_size < BUFFER_MIN || options->buffer_size > BUFFER_MAX)
		return fail(why, -EINVAL, "a buffer has from 4 KiB to 1 GiB");
	if (owner)
		return fail(why, -EBUSY, "a trace is running already");
	return selection_check(options->events, why);
}

/* The caller holds the lock. */
static int start(const struct grunning_debug *debug, const char *destination,
		 const struct grunning_trace_opts *opts, bool is_automatic)
{
	char pid[16];
	struct drain_options options = {
		.destination = destination,
		.partition = opts->partition && *opts->partition ? opts->partition : pid,
		.events = opts->events ? opts->events : "",
		.buffer_size = opts->buffer_size ? opts->buffer_size : BUFFER_DEFAULT,
		.needs_initial_states = !is_forked,
		.prints_errors = is_automatic,
	};

	snprintf(pid, sizeof(pid), "%d", getpid());

	int error = check(&options, &message);

	if (!error && !traced_select(debug))
		error = fail(&message, -ELIBBAD, "the tracer is from another release of grunning");
	if (!error && !(error = drain_start(&running, &options, &message))) {
		store(owner, getpid());
		starts++;
	}
	return error;
}

/* The caller holds the lock, and a trace is running. */
static int stop(struct grunning_trace_result *result)
{
	int error = drain_stop(running, result, &message);

	running = NULL;
	store(owner, 0);
	return error;
}

/* Waiting for the drain is a cancellation point, and the lock must not be lost there. */
static int enter(void)
{
	int cancel_state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	pthread_mutex_lock(&lock);
	return cancel_state;
}

static int leave(int cancel_state, int error)
{
	pthread_mutex_unlock(&lock);
	pthread_setcancelstate(cancel_state, NULL);
	return error;
}

EXPORT int grunning_trace_start(const char *destination, const struct grunning_trace_opts *opts)
{
	struct grunning_trace_opts ours;
	int error =
		traced->init(); /* It may start GRUNNING_TRACE's, so it comes before the lock. */
	int state = enter();

	if (error)
		problem_set(&message, "GRUNNING_CLOCK or GRUNNING_CPU_CLOCK has an unknown value");
	else if ((error = sized_read(&ours, sizeof(ours), opts)))
		problem_set(&message, "the options have a wrong size, or an unknown field");
	else
		error = start(traced, destination, &ours, false);
	return leave(state, error);
}

static int start_from_environment(const struct grunning_debug *debug, const char *destination)
{
	const char *kib = secure_getenv("GRUNNING_TRACE_BUFFER");
	struct grunning_trace_opts opts = {
		.events = secure_getenv("GRUNNING_TRACE_EVENTS"),
		.partition = secure_getenv("GRUNNING_TRACE_PARTITION"),
	};
	char *end;

	if (kib && *kib) {
		size_t number = strtoul(kib, &end, 10);

		if (*end || number < BUFFER_MIN / KIB || number > BUFFER_MAX / KIB)
			return fail(&message, -EINVAL,
				    "GRUNNING_TRACE_BUFFER needs KiB, from 4 to 1048576, not '%s'",
				    kib);
		opts.buffer_size = number * KIB;
	}
	return start(debug, destination, &opts, true);
}

EXPORT void grunning_trace_autostart(const struct grunning_debug *debug, const char *destination)
{
	int state = enter();
	int error = owner ? 0 : start_from_environment(debug, destination);

	if (error)
		print_problem(&message);
	leave(state, error);
}

EXPORT int grunning_trace_select(const char *list)
{
	list = list ? list : "";

	int state = enter();
	int error = owner ? selection_check(list, &message)
			  : fail(&message, -ESRCH, "no trace is running");

	if (!error)
		events_select(list);
	return leave(state, error);
}

EXPORT int grunning_trace_stop(struct grunning_trace_result *result)
{
	struct grunning_trace_result ours = { .size = sizeof(ours) };
	int state = enter();

	if (!owner)
		return leave(state, fail(&message, -ESRCH, "no trace is running"));

	int error = stop(&ours);

	if (result && sized_write(result, &ours, sizeof(ours)) && !error)
		error = fail(&message, -EINVAL, "the result has no size");
	return leave(state, error);
}

EXPORT void grunning_trace_attach(const struct grunning_debug *debug,
				  struct attach_session *session)
{
	struct grunning_trace_opts opts = {
		.events = session->request.events,
		.partition = session->request.partition,
		.buffer_size = session->request.buffer_size,
	};
	struct grunning_trace_result result = { .size = sizeof(result) };
	struct attach_reply *reply = &session->reply;
	int state = enter();

	reply->error = start(debug, session->path, &opts, false);
	if (!reply->error) {
		uint64_t ours = starts;

		leave(state, 0);
		session->await_end(session);
		state = enter();

		/* The program may have stopped this trace, and started one of its own. */
		if (owner && starts == ours)
			reply->error = stop(&result);
		else
			problem_set(&reply->why, "the program ended the trace, and has its counts");
	}
	if (reply->error)
		reply->why = message;
	reply->recorded = result.events;
	reply->lost = result.dropped;
	leave(state, 0);
}

EXPORT const char *grunning_trace_message(void)
{
	return message.text;
}

EXPORT int grunning_event_define(grunning_event **out, const char *component, const char *name)
{
	traced->init(); /* for GRUNNING_TRACE, in a program that has yet to use the ledger */
	return events_define(out, component, name);
}
