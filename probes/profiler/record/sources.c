/* Choosing a sampler, and connecting it, the feed and the agents to the recorder. */
#include "base/time.h"
#include "probes/profiler/agent/agent.h"
#include "probes/profiler/record/internal.h"

#include <unistd.h>

/* Waits are sampled this many times as often as the CPU would be: their lengths vary far more. */
#define WAITS_PER_SAMPLE 10

/* A profile of our own process leaves its children out, though they inherit the events. */
static bool is_followed(const struct recorder *recorder, int pid)
{
	return recorder->options.subject != SUBJECT_SELF || pid == recorder->options.pid;
}

static void on_mapped(void *recorder, int pid, const struct file_mapping *mapping)
{
	struct process *process = process_find(recorder, pid);

	if (!process)
		return;
	space_map(process->space, mapping);
	process_remapped(recorder, process);
}

static void on_forked(void *recorder, int parent_pid, int pid)
{
	struct process *parent = process_find(recorder, parent_pid);
	struct process *child = is_followed(recorder, pid) ? process_begin(recorder, pid) : NULL;

	if (!parent || !child)
		return;
	child->has_history = true;
	space_inherit(child->space, parent->space);
	process_remapped(recorder, child);
}

static void on_execed(void *recorder, int pid)
{
	if (is_followed(recorder, pid))
		process_begin(recorder, pid);
}

static void on_sampled(void *recorder, const struct sample *sample)
{
	int pid = (int)sample->pid;

	if (is_followed(recorder, pid))
		process_add_sample(recorder, process_find(recorder, pid), sample);
}

static void on_lost(void *arg, uint64_t records)
{
	struct recorder *recorder = arg;

	recorder->feed_has_gaps = true;
	if (recorder->feed_has_samples)
		recorder->totals.lost += records;
}

static void on_bpf_sample(void *arg, const struct sample *sample)
{
	struct recorder *recorder = arg;

	feed_advance(recorder->feed, sample->time);
	on_sampled(recorder, sample);
}

static int open_feed(struct recorder *recorder, bool with_samples, struct problem *why)
{
	const struct recorder_options *options = &recorder->options;
	struct feed_listener listener = { recorder,  on_mapped,	 on_forked,
					  on_execed, on_sampled, on_lost };
	struct feed_options feed = {
		.pid = options->pid,
		.from_exec = options->subject == SUBJECT_COMMAND,
		.event = with_samples ? &options->event : NULL,
		.period = options->period,
	};
	int error = feed_open(&recorder->feed, &feed, &listener);

	recorder->feed_has_samples = with_samples;
	return error ? event_explain(error, why) : 0;
}

/* Returns the descriptor of a new ring that holds the agent's orders, or -errno. */
static int prepare_agent(struct recorder *recorder, struct process *process)
{
	const struct recorder_options *options = &recorder->options;
	uint64_t wait_interval = SECOND / options->frequency / WAITS_PER_SAMPLE;
	int fd = ring_create(&process->ring, options->ring_size);

	if (fd >= 0)
		process->ring.header->orders = (struct agent_orders){
			.job = recorder->job,
			.populate = recorder->job == JOB_TRAPS && !options->event.is_time,
			.period = options->period,
			.wait_interval = recorder_wants(recorder, KIND_WAIT) ? wait_interval : 0,
			.cookie = recorder->cookie,
			.debug = process->debug,
		};
	if (fd >= 0)
		allocations_prepare(recorder, process);
	return fd;
}

/* We hold the events, where the program cannot close them. */
static int on_agent_ready(struct recorder *recorder, struct process *process, struct problem *why)
{
	struct perf_event_attr attr = counters_trap_attr(
		&recorder->options.event, recorder->options.period, recorder->cookie);
	int error = 0;

	if (recorder->job == JOB_TRAPS && !process->traps.count)
		error = counters_open(&process->traps, &attr, process->pid, -1);
	if (error)
		return event_explain(error, why);
	recorder->totals.agents++;
	return 0;
}

static int start_own_agent(struct recorder *recorder, struct process *self, struct problem *why)
{
	int fd = prepare_agent(recorder, self);
	int error = fd < 0 ? fd : agent_start(fd);

	if (fd >= 0)
		close(fd);
	if (error == -EBUSY)
		return fail(why, error, "another profiler is running in this process");
	if (error)
		return fail(why, error, "cannot start in this process: %s", strerror(-error));
	recorder->has_own_agent = true;
	return on_agent_ready(recorder, self, why);
}

/* Once the feed is open, so that no mapping falls between the two. */
static int adopt_subject(struct recorder *recorder, struct problem *why)
{
	const struct recorder_options *options = &recorder->options;

	if (options->subject == SUBJECT_COMMAND)
		return 0;

	struct process *process = process_begin(recorder, options->pid);
	int error = process ? process_refresh(recorder, process) : -ENOMEM;

	if (error)
		return fail(why, error, "cannot read the mappings of process %d: %s", options->pid,
			    strerror(-error));
	process->has_history = true;
	process_find_books(recorder, process);
	return options->subject == SUBJECT_SELF ? start_own_agent(recorder, process, why) : 0;
}

/* Why no agent can run in the subject; NULL if one can. */
static const char *no_agent(const struct recorder_options *options)
{
	return options->subject == SUBJECT_RUNNING ? "the process is already running"
						   : options->no_preload;
}

static int start_bpf(struct recorder *recorder, struct problem *why)
{
	const struct recorder_options *options = &recorder->options;
	struct bpf_sampler_options bpf = { options->period, options->ring_size, on_bpf_sample,
					   recorder };
	int error;

	recorder->job = JOB_BOOKS;
	if ((error = bpf_sampler_open(&recorder->bpf, &bpf, why)) ||
	    (error = open_feed(recorder, false, why)) || (error = adopt_subject(recorder, why)))
		return error;
	return bpf_sampler_attach(recorder->bpf, &options->event, options->pid,
				  options->subject == SUBJECT_COMMAND, why);
}

/* perf alone cannot tell green threads apart, and to bill them all to nobody would be a lie. */
static int start_perf_outside(struct recorder *recorder, struct problem *why)
{
	int error;

	recorder->job = JOB_BOOKS;
	if (!recorder->options.uses_grunning &&
	    ((error = open_feed(recorder, true, why)) || (error = adopt_subject(recorder, why))))
		return error;
	if (recorder->options.uses_grunning || (recorder->processes && recorder->processes->debug))
		return fail(why, -ENOTSUP, "it must be preloaded to see green threads, but %s",
			    no_agent(&recorder->options));
	return 0;
}

static int start_sampler(struct recorder *recorder, enum sampler sampler, struct problem *why)
{
	const struct recorder_options *options = &recorder->options;

	if (sampler == SAMPLER_BPF)
		return start_bpf(recorder, why);

	int error = sampler_check(sampler, &options->event, why);

	if (error)
		return error;
	if (no_agent(options) && sampler == SAMPLER_PERF)
		return start_perf_outside(recorder, why);
	if (no_agent(options))
		return fail(why, -ENOTSUP, "it must be preloaded, but %s", no_agent(options));
	recorder->job = sampler == SAMPLER_PERF ? JOB_TRAPS : JOB_TIMERS;
	return adopt_subject(recorder, why);
}

static int start_without_sampler(struct recorder *recorder, struct problem *why)
{
	recorder->job = JOB_BOOKS;
	if (recorder_wants_allocations(recorder))
		problem_set(why, "sampling allocations, within %g%% of a CPU",
			    recorder->options.overhead);
	else
		problem_set(why, "recording waits, from the ledger's transitions");
	return adopt_subject(recorder, why);
}

static void abandon(struct recorder *recorder)
{
	sources_stop(recorder);
	while (recorder->processes)
		process_end(recorder, recorder->processes);
	sources_close(recorder);
}

int sources_start(struct recorder *recorder, struct problem *why)
{
	enum sampler wanted = recorder->options.sampler;
	struct buffer refusals = { 0 };
	int error = 0;

	if (recorder_wants(recorder, KIND_WAIT) && no_agent(&recorder->options))
		return fail(why, -ENOTSUP, "a wait profile needs the preload, but %s",
			    no_agent(&recorder->options));
	if (recorder_wants_allocations(recorder) && no_agent(&recorder->options))
		return fail(why, -ENOTSUP, "allocation and heap profiles need the preload, but %s",
			    no_agent(&recorder->options));
	if ((error = allocations_check(recorder, why)))
		return error;
	if (!recorder_wants(recorder, KIND_CPU))
		return start_without_sampler(recorder, why);
	if (!recorder->options.event.is_time &&
	    (error = event_check(&recorder->options.event, why)))
		return error;
	for (enum sampler sampler = 0; sampler < SAMPLER_AUTO && error != -EBUSY; sampler++) {
		struct problem cause, line;

		if (wanted != SAMPLER_AUTO && sampler != wanted)
			continue;
		if (!(error = start_sampler(recorder, sampler, &cause))) {
			recorder->options.sampler = sampler;
			break;
		}
		abandon(recorder);
		problem_set(&line, "%s%s: %.400s", refusals.size ? "; " : "",
			    sampler_names[sampler], cause.text);
		buffer_add_string(&refusals, line.text);
	}

	const char *name = sampler_names[recorder->options.sampler];

	if (error && refusals.failed)
		problem_set(why, "out of memory");
	else if (error)
		problem_set(why, "%s%s",
			    wanted == SAMPLER_AUTO ? "no sampler works here. " : "cannot use ",
			    buffer_string(&refusals));
	else if (refusals.size)
		problem_set(why, "sampling with %s, the best that works here (%s)", name,
			    refusals.bytes);
	else
		problem_set(why, "sampling with %s%s", name,
			    wanted == SAMPLER_AUTO ? ", the best: it sees kernel stacks too" : "");
	buffer_free(&refusals);
	return error;
}

void sources_stop(struct recorder *recorder)
{
	if (recorder->bpf)
		bpf_sampler_detach(recorder->bpf);
	for (struct process *process = recorder->processes; process; process = process->next)
		counters_close(&process->traps);
	if (recorder->has_own_agent)
		agent_stop();
	recorder->has_own_agent = false;
}

void sources_close(struct recorder *recorder)
{
	if (recorder->bpf)
		recorder->totals.lost += bpf_sampler_lost(recorder->bpf);
	bpf_sampler_close(recorder->bpf);
	feed_close(recorder->feed);
	recorder->bpf = NULL;
	recorder->feed = NULL;
}

/* Returns a ring for the caller, or a negative number if it needs no agent. */
static int welcome(struct recorder *recorder, int pid, enum call call)
{
	struct process *process = recorder->feed ? process_find(recorder, pid) : NULL;

	if (!process || process->ring.header) {
		if (!(process = process_begin(recorder, pid)))
			return -ENOMEM;
		process_refresh(recorder, process);
	}
	process->has_history = call == CALL_FORKED;
	process_find_books(recorder, process);
	if (!process->debug && recorder->job == JOB_BOOKS && !recorder_wants_allocations(recorder))
		return -ENOENT;

	int fd = prepare_agent(recorder, process);
	struct problem why;

	if (fd < 0) {
		problem_set(&why, "no buffer for process %d: %s", pid, strerror(-fd));
		recorder_note_trouble(recorder, &why);
	}
	return fd;
}

static int serve(struct recorder *recorder, const struct caller *caller)
{
	int call = caller->call;

	recorder_catch_up(recorder);

	struct process *process = process_find(recorder, caller->pid);
	struct problem why;

	if (call == CALL_EXECED || call == CALL_FORKED)
		return welcome(recorder, caller->pid, call);
	if (!process)
		return -ESRCH;
	if (call == CALL_READY && process->ring.header && on_agent_ready(recorder, process, &why))
		recorder_note_trouble(recorder, &why);
	if ((call == CALL_REMAPPED || call == CALL_EXITING) && !recorder->feed)
		process_refresh(recorder, process);
	if (call == CALL_EXITING)
		process_read_books(recorder, process, true);
	return -ENOENT;
}

void sources_answer_call(struct recorder *recorder)
{
	struct caller caller;

	if (!door_accept(recorder->options.door, &caller))
		return;

	int fd = serve(recorder, &caller);

	door_answer(&caller, fd);
	if (fd >= 0)
		close(fd);
}
