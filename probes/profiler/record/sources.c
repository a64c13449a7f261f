/* Choosing a sampler, and connecting it, the perf stream and the agents to the recorder. */
#include "probes/profiler/record/sources.h"

#include "base/atomic.h"
#include "base/time.h"
#include "probes/profiler/agent/agent.h"
#include "probes/profiler/agent/hooks.h"

#include <unistd.h>

/* Waits are sampled this many times as often as the CPU would be: their lengths vary far more. */
#define WAITS_PER_SAMPLE 10

/* The kernel stamps a sample before it can be read, and does not say that one is on its way. */
#define WATERMARK_LAG (20 * MILLISECOND)

/* A profile of our own process leaves its children out, though they inherit the events. */
static bool is_followed(const struct sources *sources, int pid)
{
	return sources->options->subject != SUBJECT_SELF || pid == sources->options->pid;
}

static void on_mapped(void *arg, int pid, const struct proc_mapping *mapping)
{
	struct sources *sources = arg;
	struct profiled_process *process = process_find(sources->processes, pid);

	if (!process)
		return;
	space_map(process->space, mapping);
	process_remapped(sources->processes, process);
}

static void on_forked(void *arg, int parent_pid, int pid)
{
	struct sources *sources = arg;
	struct profiled_process *parent = process_find(sources->processes, parent_pid);
	struct profiled_process *child =
		is_followed(sources, pid) ? process_begin(sources->processes, pid) : NULL;

	if (!parent || !child)
		return;
	child->has_history = true;
	space_inherit(child->space, parent->space);
	process_remapped(sources->processes, child);
}

static void on_execed(void *arg, int pid)
{
	struct sources *sources = arg;

	if (is_followed(sources, pid))
		process_begin(sources->processes, pid);
}

static void on_sampled(void *arg, const struct sample *sample)
{
	struct sources *sources = arg;
	int pid = (int)sample->pid;

	if (is_followed(sources, pid))
		process_add_sample(sources->processes, process_find(sources->processes, pid),
				   sample);
}

static void on_lost(void *arg, uint64_t records)
{
	struct sources *sources = arg;

	sources->processes->mappings_are_reported = false;
	if (sources->stream_has_samples)
		sources->processes->aggregator->totals.lost += records;
}

static void on_bpf_sample(void *arg, const struct sample *sample)
{
	struct sources *sources = arg;

	perf_stream_advance(sources->stream, sample->time);
	on_sampled(sources, sample);
}

static int open_stream(struct sources *sources, bool with_samples, struct problem *why)
{
	const struct recorder_options *options = sources->options;
	struct perf_stream_listener listener = { sources,   on_mapped,	on_forked,
						 on_execed, on_sampled, on_lost };
	struct perf_stream_options stream = {
		.pid = options->pid,
		.from_exec = options->subject == SUBJECT_COMMAND,
		.event = with_samples ? &options->event : NULL,
		.period = options->period,
	};
	int error = perf_stream_open(&sources->stream, &stream, &listener);

	sources->stream_has_samples = with_samples;
	sources->processes->mappings_are_reported = !error;
	return error ? event_explain(error, why) : 0;
}

/* Returns the descriptor of a new ring that holds the agent's configuration, or -errno. */
static int prepare_agent(struct sources *sources, struct profiled_process *process)
{
	const struct recorder_options *options = sources->options;
	uint64_t wait_interval = SECOND / options->frequency / WAITS_PER_SAMPLE;
	int fd = ring_create(&process->ring, options->ring_size);

	if (fd >= 0)
		process->ring.header->config = (struct agent_config){
			.mode = sources->mode,
			.populate = sources->mode == AGENT_TRAPS && !options->event.is_time,
			.period = options->period,
			.wait_interval =
				options_want(sources->options, KIND_WAIT) ? wait_interval : 0,
			.cookie = sources->cookie,
			.debug = process->debug,
		};
	if (fd >= 0 && options_want_allocations(options))
		allocations_start(&process->allocations, sources->processes->aggregator,
				  &process->ring, space_program(process->space));
	return fd;
}

/* We hold the events, where the program cannot close them. */
static int on_agent_ready(struct sources *sources, struct profiled_process *process,
			  struct problem *why)
{
	struct perf_event_attr attr = counters_trap_attr(&sources->options->event,
							 sources->options->period, sources->cookie);
	int error = 0;

	if (sources->mode == AGENT_TRAPS && !process->traps.count)
		error = counters_open(&process->traps, &attr, process->pid, -1);
	if (error)
		return event_explain(error, why);
	sources->processes->aggregator->totals.agents++;
	return 0;
}

static int start_own_agent(struct sources *sources, struct profiled_process *self,
			   struct problem *why)
{
	int fd = prepare_agent(sources, self);
	int error = fd < 0 ? fd : agent_start(fd);

	if (fd >= 0)
		close(fd);
	if (error == -EBUSY)
		return fail(why, error, "another profiler is running in this process");
	if (error)
		return fail(why, error, "cannot start in this process: %s", strerror(-error));
	sources->has_own_agent = true;
	return on_agent_ready(sources, self, why);
}

/* Once the perf stream is open, so that no mapping falls between the two. */
static int adopt_subject(struct sources *sources, struct problem *why)
{
	const struct recorder_options *options = sources->options;

	if (options->subject == SUBJECT_COMMAND)
		return 0;

	struct profiled_process *process = process_begin(sources->processes, options->pid);
	int error = process ? process_refresh(sources->processes, process) : -ENOMEM;

	if (error)
		return fail(why, error, "cannot read the mappings of process %d: %s", options->pid,
			    strerror(-error));
	process->has_history = true;
	process_find_ledger(sources->processes, process);
	return options->subject == SUBJECT_SELF ? start_own_agent(sources, process, why) : 0;
}

/* Why no agent can run in the subject; NULL if one can. */
static const char *no_agent(const struct recorder_options *options)
{
	return options->subject == SUBJECT_RUNNING ? "the process is already running"
						   : options->no_preload;
}

static int start_bpf(struct sources *sources, struct problem *why)
{
	const struct recorder_options *options = sources->options;
	struct bpf_sampler_options bpf = { options->period, options->ring_size, on_bpf_sample,
					   sources };
	int error;

	sources->mode = AGENT_ACCOUNTS;
	if ((error = bpf_sampler_open(&sources->processes->bpf, &bpf, why)) ||
	    (error = open_stream(sources, false, why)) || (error = adopt_subject(sources, why)))
		return error;
	return bpf_sampler_attach(sources->processes->bpf, &options->event, options->pid,
				  options->subject == SUBJECT_COMMAND, why);
}

/* perf alone cannot tell green threads apart, and to bill them all to nobody would be a lie. */
static int start_perf_outside(struct sources *sources, struct problem *why)
{
	int error;

	sources->mode = AGENT_ACCOUNTS;
	if (!sources->options->uses_grunning &&
	    ((error = open_stream(sources, true, why)) || (error = adopt_subject(sources, why))))
		return error;
	if (sources->options->uses_grunning ||
	    (sources->processes->first && sources->processes->first->debug))
		return fail(why, -ENOTSUP, "it must be preloaded to see green threads, but %s",
			    no_agent(sources->options));
	return 0;
}

static int start_sampler(struct sources *sources, enum sampler sampler, struct problem *why)
{
	const struct recorder_options *options = sources->options;

	if (sampler == SAMPLER_BPF)
		return start_bpf(sources, why);

	int error = sampler_check(sampler, &options->event, why);

	if (error)
		return error;
	if (no_agent(options) && sampler == SAMPLER_PERF)
		return start_perf_outside(sources, why);
	if (no_agent(options))
		return fail(why, -ENOTSUP, "it must be preloaded, but %s", no_agent(options));
	sources->mode = sampler == SAMPLER_PERF ? AGENT_TRAPS : AGENT_TIMERS;
	return adopt_subject(sources, why);
}

static int start_without_sampler(struct sources *sources, struct problem *why)
{
	sources->mode = AGENT_ACCOUNTS;
	if (options_want_allocations(sources->options))
		problem_set(why, "sampling allocations, within %g%% of a CPU",
			    sources->options->overhead);
	else
		problem_set(why, "recording waits, from the ledger's transitions");
	return adopt_subject(sources, why);
}

void sources_drain(struct sources *sources)
{
	uint64_t now = read_clock(CLOCK_MONOTONIC);
	bool is_complete = true;

	if (sources->processes->bpf)
		bpf_sampler_drain(sources->processes->bpf, now);
	if (sources->stream)
		perf_stream_advance(sources->stream, now);
	for (struct profiled_process *process = sources->processes->first; process;
	     process = process->next)
		is_complete &= process_drain(sources->processes, process, false);
	if (is_complete)
		windows_advance(&sources->processes->aggregator->windows,
				(int64_t)now - WATERMARK_LAG);
	sources->drained_at = (int64_t)now;
}

static void detach(struct sources *sources)
{
	if (sources->processes->bpf)
		bpf_sampler_detach(sources->processes->bpf);
	for (struct profiled_process *process = sources->processes->first; process;
	     process = process->next)
		counters_close(&process->traps);
	if (sources->has_own_agent)
		agent_stop();
	sources->has_own_agent = false;
}

static void release(struct sources *sources)
{
	struct process_table *processes = sources->processes;

	while (processes->first)
		process_end(processes, processes->first);
	processes->aggregator->totals.lost += sources_lost(sources);
	processes->mappings_are_reported = false;
	bpf_sampler_close(sources->processes->bpf);
	perf_stream_close(sources->stream);
	sources->processes->bpf = NULL;
	sources->stream = NULL;
}

void sources_stop(struct sources *sources)
{
	detach(sources);
	sources_drain(sources);
	release(sources);
}

uint64_t sources_lost(const struct sources *sources)
{
	uint64_t lost = sources->processes->bpf ? bpf_sampler_lost(sources->processes->bpf) : 0;

	for (struct profiled_process *process = sources->processes->first; process;
	     process = process->next)
		if (process->ring.header)
			lost += load(process->ring.header->lost[RECORD_SAMPLE]);
	return lost;
}

int sources_start(struct sources *sources, struct problem *why)
{
	enum sampler wanted = sources->options->sampler;
	struct buffer refusals = { 0 };
	int error = 0;

	if (options_want(sources->options, KIND_WAIT) && no_agent(sources->options))
		return fail(why, -ENOTSUP, "a wait profile needs the preload, but %s",
			    no_agent(sources->options));
	if (options_want_allocations(sources->options) && no_agent(sources->options))
		return fail(why, -ENOTSUP, "allocation and heap profiles need the preload, but %s",
			    no_agent(sources->options));
	if (options_want_allocations(sources->options) &&
	    sources->options->subject == SUBJECT_SELF && !alloc_sink_is_possible())
		return fail(why, -ENOTSUP,
			    "allocation and heap profiles need libgrunning-alloc; link it, or name "
			    "it in LD_PRELOAD");
	sources->cookie = read_clock(CLOCK_MONOTONIC);
	if (!options_want(sources->options, KIND_CPU))
		return start_without_sampler(sources, why);
	if (!sources->options->event.is_time &&
	    (error = event_check(&sources->options->event, why)))
		return error;
	for (enum sampler sampler = 0; sampler < SAMPLER_AUTO && error != -EBUSY; sampler++) {
		struct problem cause, line;

		if (wanted != SAMPLER_AUTO && sampler != wanted)
			continue;
		if (!(error = start_sampler(sources, sampler, &cause))) {
			sources->options->sampler = sampler;
			break;
		}
		detach(sources);
		release(sources);
		problem_set(&line, "%s: %.400s", sampler_names[sampler], cause.text);
		buffer_add_item(&refusals, "; ", line.text);
	}

	const char *name = sampler_names[sources->options->sampler];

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

/* Returns a ring for the caller, or a negative number if it needs no agent. */
static int register_process(struct sources *sources, int pid, enum recorder_call call)
{
	struct profiled_process *process =
		sources->stream ? process_find(sources->processes, pid) : NULL;

	if (!process || process->ring.header) {
		if (!(process = process_begin(sources->processes, pid)))
			return -ENOMEM;
		process_refresh(sources->processes, process);
	}
	process->has_history = call == CALL_FORKED;
	process_find_ledger(sources->processes, process);
	if (!process->debug && sources->mode == AGENT_ACCOUNTS &&
	    !options_want_allocations(sources->options))
		return -ENOENT;

	int fd = prepare_agent(sources, process);
	struct problem why;

	if (fd < 0) {
		problem_set(&why, "no buffer for process %d: %s", pid, strerror(-fd));
		aggregator_warn(sources->processes->aggregator, &why);
	}
	return fd;
}

static int serve(struct sources *sources, const struct control_request *request)
{
	int call = request->call;

	sources_drain(sources);

	struct profiled_process *process = process_find(sources->processes, request->pid);
	struct problem why;

	if (call == CALL_EXECED || call == CALL_FORKED)
		return register_process(sources, request->pid, call);
	if (!process)
		return -ESRCH;
	if (call == CALL_READY && process->ring.header && on_agent_ready(sources, process, &why))
		aggregator_warn(sources->processes->aggregator, &why);
	if ((call == CALL_REMAPPED || call == CALL_EXITING) && !sources->stream)
		process_refresh(sources->processes, process);
	if (call == CALL_EXITING)
		process_read_ledger(sources->processes, process, true);
	return -ENOENT;
}

void sources_answer_call(struct sources *sources)
{
	struct control_request request;

	if (!control_socket_accept(sources->options->control, &request))
		return;

	int fd = serve(sources, &request);

	control_socket_answer(&request, fd);
	if (fd >= 0)
		close(fd);
}
