/* Choosing a sampler, and connecting it, the perf stream and the agents to the recorder. */
#include "probes/profiler/record/sources.h"

#include "base/atomic.h"
#include "base/syscall.h"
#include "base/time.h"
#include "probes/profiler/agent/agent.h"
#include "probes/profiler/agent/hooks.h"

#include <sys/random.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Waits are sampled this many times as often as the CPU would be: their lengths vary far more. */
#define WAITS_PER_SAMPLE 10

/* The kernel stamps a sample before it can be read, and does not say that one is on its way. */
#define WATERMARK_LAG (20 * MILLISECOND)

/* Of its host's descriptors, a profiler takes no more than this many for perf events. */
#define OWN_EVENTS_MAX 64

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
	child->parent_pid = parent_pid;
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
	if (sources->stream_has_samples || !sources->stream)
		sources->processes->aggregator->totals.lost += records;
}

static void on_bpf_sample(void *arg, const struct sample *sample)
{
	struct sources *sources = arg;

	if (sources->stream)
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
	sources->processes->has_stream = sources->processes->mappings_are_reported = !error;
	return error ? event_explain(error, why) : 0;
}

static void ignore_fork(UNUSED void *arg, UNUSED int parent_pid, UNUSED int pid)
{
}

/* The children of a Go program have agents of their own. Those under a seccomp filter do not. */
static void sample_from_outside(struct sources *sources, int pid, bool with_children)
{
	struct perf_stream_listener listener = {
		sources,   on_mapped,  with_children ? on_forked : ignore_fork,
		on_execed, on_sampled, on_lost
	};
	struct perf_stream_options stream = { .pid = pid,
					      .is_one_program = !with_children,
					      .event = &sources->options->event,
					      .period = sources->options->period };
	struct outside_stream *slot = &sources->outside[sources->outside_count];

	if (sources->outside_count < OUTSIDE_STREAMS_MAX &&
	    !syscall_is_fatal(SYS_perf_event_open) &&
	    !perf_stream_open(&slot->stream, &stream, &listener)) {
		slot->pid = pid;
		sources->outside_count++;
	}
}

static void configure_agents(struct sources *sources, enum agent_mode mode)
{
	const struct recorder_options *options = sources->options;
	uint64_t wait_interval = SECOND / options->frequency / WAITS_PER_SAMPLE;

	sources->processes->needs_agents = mode != AGENT_ACCOUNTS;
	sources->calls.config = (struct agent_config){
		.mode = mode,
		.is_time = options->event.is_time,
		.avoids_vm_readv = sources->processes->avoids_vm_readv,
		.period = options->period,
		.wait_interval = options_want(options, KIND_WAIT) ? wait_interval : 0,
		.wants_allocations = options_want_allocations(options),
		.wants_heap = options_want(options, KIND_HEAP),
		.allocation_overhead = options->overhead / 100,
		.cookie = sources->control.cookie,
	};
}

static int open_own_traps(struct sources *sources, struct profiled_process *self,
			  struct problem *why)
{
	struct perf_event_attr attr = counters_trap_attr(
		&sources->options->event, sources->options->period, sources->control.cookie);

	self->traps.limit = OWN_EVENTS_MAX;

	int error = counters_open(&self->traps, &attr, self->pid, -1);

	return error ? event_explain(error, why) : 0;
}

static int start_own_agent(struct sources *sources, struct profiled_process *self,
			   struct problem *why)
{
	struct aggregator *aggregator = sources->processes->aggregator;
	int fd = ring_create(&self->ring, sources->options->ring_size), error = fd;

	if (fd >= 0) {
		self->ring.header->config = sources->calls.config;
		self->ring.header->config.debug = self->debug;
		if (options_want_allocations(sources->options))
			allocations_start(&self->allocations, aggregator, &self->ring,
					  space_program(self->space));
		error = agent_start(fd);
		close(fd);
	}
	if (error < 0)
		return fail(why, error, "cannot start in this process: %s",
			    error == -EFBIG ? "the limit on file size leaves no room for a buffer"
					    : strerror(-error));
	sources->has_own_agent = true;

	enum obstacle obstacle = exchange(self->ring.header->obstacle, OBSTACLE_NONE);

	if (obstacle == OBSTACLE_BUSY)
		return fail(why, -EBUSY, "another profiler is running in this process");
	if (obstacle)
		return fail(why, -EAGAIN, "%s", obstacle_text(obstacle));
	aggregator->totals.agents++;
	return sources->calls.config.mode == AGENT_TRAPS ? open_own_traps(sources, self, why) : 0;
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
	coverage_read(&process->usage, process->pid);
	process->usage.cpu_then = process->usage.cpu_ns;
	process->usage.system_then = process->usage.system_ns;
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
	bool is_self = options->subject == SUBJECT_SELF;
	struct bpf_sampler_options bpf = { .period = options->period,
					   .ring_size = options->ring_size,
					   .is_time = options->event.is_time,
					   .follows_children = !is_self,
					   .descriptors_max = is_self ? OWN_EVENTS_MAX : 0,
					   .sampled = on_bpf_sample,
					   .arg = sources };
	int error;

	/* The stream takes a descriptor for each thread and CPU, so in our host we do without. */
	configure_agents(sources, AGENT_ACCOUNTS);
	if ((error = bpf_sampler_open(&sources->processes->bpf, &bpf, why)) ||
	    (!is_self && (error = open_stream(sources, false, why))) ||
	    (error = adopt_subject(sources, why)))
		return error;
	if (options->subject == SUBJECT_COMMAND)
		bpf_sampler_set_ledger(sources->processes->bpf, options->pid, 0);
	return bpf_sampler_attach(sources->processes->bpf, &options->event, options->pid,
				  options->subject == SUBJECT_COMMAND, why);
}

/* perf alone cannot tell green threads apart, and to bill them all to nobody would be a lie. */
static int start_perf_outside(struct sources *sources, struct problem *why)
{
	int error;

	configure_agents(sources, AGENT_ACCOUNTS);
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

	if (options->subject == SUBJECT_SELF && options->sampler == SAMPLER_AUTO &&
	    sampler != SAMPLER_SIGNAL && is_under_seccomp())
		return fail(why, -EPERM,
			    "the program has a seccomp filter, which might kill it for trying");
	if (sampler == SAMPLER_BPF)
		return start_bpf(sources, why);
	if (no_agent(options) &&
	    sampler == SAMPLER_PERF) /* It sends no signal, so any kernel will do. */
		return event_check(&options->event, why) ?: start_perf_outside(sources, why);

	int error = sampler_check(sampler, &options->event, why);

	if (error)
		return error;
	if (no_agent(options))
		return fail(why, -ENOTSUP, "it must be preloaded, but %s", no_agent(options));
	configure_agents(sources, sampler == SAMPLER_PERF ? AGENT_TRAPS : AGENT_TIMERS);
	return adopt_subject(sources, why);
}

static int start_without_sampler(struct sources *sources, struct problem *why)
{
	configure_agents(sources, AGENT_ACCOUNTS);
	if (options_want_allocations(sources->options))
		problem_set(why, "sampling allocations, within %g%% of a CPU",
			    sources->options->overhead);
	else
		problem_set(why, "recording waits, from the ledger's transitions");
	return adopt_subject(sources, why);
}

static void drain_kernel(struct sources *sources, uint64_t until)
{
	if (sources->processes->bpf)
		bpf_sampler_drain(sources->processes->bpf, until);
	if (sources->stream)
		perf_stream_advance(sources->stream, until);
	for (unsigned i = sources->outside_count; i--;) {
		struct outside_stream *outside = &sources->outside[i];

		perf_stream_advance(outside->stream, until);
		if (!process_find(sources->processes, outside->pid)) {
			perf_stream_close(outside->stream);
			*outside = sources->outside[--sources->outside_count];
		}
	}
}

/* No more than are queued now, so that a storm of forks cannot hold up the rest. */
static void apply_calls(struct sources *sources)
{
	for (unsigned count = load(sources->control.queued); count; count--) {
		struct agent_call *call = control_socket_take(&sources->control);
		enum obstacle obstacle = call->message.obstacle;

		drain_kernel(sources, call->time);
		if (call_apply(sources->processes, call) && obstacle &&
		    sources->processes->needs_agents)
			sample_from_outside(sources, call->pid, obstacle == OBSTACLE_SECCOMP);
		agent_call_destroy(call);
	}
}

void sources_drain(struct sources *sources)
{
	apply_calls(sources);

	uint64_t now = read_clock(CLOCK_MONOTONIC);
	bool is_complete = true;

	drain_kernel(sources, now);
	for (struct profiled_process *process = sources->processes->first; process;
	     process = process->next)
		is_complete &= process_drain(sources->processes, process, false);
	if (is_complete)
		windows_advance(&sources->processes->aggregator->windows,
				(int64_t)now - WATERMARK_LAG);
	sources->processes->drained_at = (int64_t)now;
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
	processes->has_stream = processes->mappings_are_reported = false;
	while (sources->outside_count)
		perf_stream_close(sources->outside[--sources->outside_count].stream);
	bpf_sampler_close(sources->processes->bpf);
	perf_stream_close(sources->stream);
	sources->processes->bpf = NULL;
	sources->stream = NULL;
}

void sources_stop(struct sources *sources)
{
	control_socket_close(&sources->control);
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

static int choose_sampler(struct sources *sources, struct problem *why)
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
		intern_clear(&sources->processes->coverage.rows);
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

int sources_start(struct sources *sources, struct problem *why)
{
	struct control_socket *control = &sources->control;

	if (getrandom(&control->cookie, sizeof(control->cookie), 0) < 0)
		return fail(why, -errno, "cannot get random bytes: %m");

	sources->processes->avoids_vm_readv = syscall_is_fatal(SYS_process_vm_readv);
	if (sources->processes->avoids_vm_readv)
		aggregator_warn(sources->processes->aggregator,
				&(struct problem){ "a seccomp filter forbids process_vm_readv(), "
						   "so no ledger can be read" });

	int error = choose_sampler(sources, why);

	if (error || sources->options->subject != SUBJECT_COMMAND || sources->options->no_preload)
		return error;
	sources->calls.options = sources->options;
	sources->calls.bpf = sources->processes->bpf;
	control->prepare = call_prepare;
	control->arg = &sources->calls;
	error = control_socket_open(control);
	return error ? fail(why, error, "cannot make a socket: %s", strerror(-error)) : 0;
}

void sources_invite(const struct sources *sources, struct buffer *out)
{
	struct invitation invitation = {
		.version = RING_VERSION,
		.seccomp_filters = count_seccomp_filters(),
		.id = sources->control.id,
		.ring_size = sources->options->ring_size,
		.wants_maps = !sources->stream,
		.config = sources->calls.config,
		.traps = counters_trap_attr(&sources->options->event, sources->options->period,
					    sources->control.cookie),
	};
	unsigned char bytes[sizeof(invitation)];

	memcpy(bytes, &invitation, sizeof(bytes));
	for (size_t i = 0; i < sizeof(bytes); i++) {
		char hex[3];

		snprintf(hex, sizeof(hex), "%02x", bytes[i]);
		buffer_add_string(out, hex);
	}
}
