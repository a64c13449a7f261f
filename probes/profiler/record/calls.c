/* Serving the calls of preloaded processes. */
#include "probes/profiler/record/calls.h"

#include "base/atomic.h"
#include "base/proc.h"

#include <poll.h>

static bool is_joining(const struct agent_call *call)
{
	return call->message.call == CALL_EXECED || call->message.call == CALL_FORKED;
}

/*
 * For a caller that could not open its own event. An exec removes them, but the caller may
 * have stopped waiting and called exec before they were opened, and its new program would die of
 * the first sample. So they are enabled only if it is seen to be waiting afterwards.
 */
static enum call_answer open_traps(const struct call_context *context, struct agent_call *call)
{
	struct perf_event_attr attr = counters_trap_attr(
		&context->options->event, context->config.period, context->config.cookie);

	attr.disabled = 1;

	int error = counters_open(&call->traps, &attr, call->pid, -1);

	if (!error && !poll(&(struct pollfd){ call->connection, POLLRDHUP, 0 }, 1, 0)) {
		counters_enable(&call->traps);
		return ANSWER_DONE;
	}
	counters_close(&call->traps);
	return ANSWER_REFUSED;
}

static void find_ledger(const struct call_context *context, struct agent_call *call)
{
	struct ring_header *header = call->ring.header;
	struct remote_process remote;
	struct problem why;

	if (context->config.avoids_vm_readv)
		return;
	if (is_joining(call) && !remote_open(&remote, call->pid, NULL))
		call->clock_ahead = remote.monotonic_ahead;
	if (call->message.call != CALL_EXECED && !call->message.has_ledger)
		return;

	int error = target_open(&call->target, call->pid, &why);

	call->has_odd_ledger = error == -EPROTO;
	if (error == -EPERM && call->message.has_ledger)
		call->why = why;
	if (error)
		return;
	if (header)
		store(header->config.debug, call->target->debug_address);
	if (context->bpf && is_joining(call))
		bpf_sampler_set_ledger(context->bpf, call->pid, call->target->debug_address);
	if (call->message.call != CALL_EXECED &&
	    target_read_ledger(call->target, TARGET_PATHS, &call->ledger, NULL))
		target_ledger_free(&call->ledger);
}

void call_prepare(void *context, struct agent_call *call)
{
	const struct call_context *self = context;

	if (call->message.call != CALL_UNLOADING && call->message.call != CALL_UNLOADED)
		find_ledger(self, call);
	if (call->message.obstacle)
		return;
	if (!call->ring.header || self->config.mode != AGENT_TRAPS || call->traps.count)
		agent_call_answer(call, ANSWER_DONE);
	else if (!agent_call_answer(call, open_traps(self, call)))
		counters_close(&call->traps);
}

/* Between two calls, code is only added. So the list at the later one serves every sample. */
static void add_mappings(struct process_table *table, struct profiled_process *process, char *maps)
{
	struct proc_mapping mapping;

	if (!*maps) {
		process_refresh(table, process);
		return;
	}
	for (char *line; (line = strsep(&maps, "\n"));)
		if (proc_parse_mapping(line, &mapping))
			space_map(process->space, &mapping);
	process_remapped(table, process);
}

/* The call before was the pid's former program's, and came so late that it was taken for this
 * one's. */
static struct profiled_process *begin_again(struct process_table *table,
					    struct profiled_process *process)
{
	struct space *space;

	if (space_create(&space, table->images, process->pid))
		return NULL;
	space_inherit(space, process->space);
	if ((process = process_begin(table, process->pid))) {
		space_inherit(process->space, space);
		process_remapped(table, process);
	}
	space_destroy(space);
	return process;
}

static struct profiled_process *join(struct process_table *table, struct agent_call *call)
{
	struct profiled_process *process = process_find(table, call->pid);

	if (process)
		coverage_note(&process->usage, call->message.cpu_ns, call->message.system_ns);
	if (!process || !table->has_stream)
		process = process_begin(table, call->pid);
	else if (process->has_called)
		process = begin_again(table, process);
	if (!process)
		return NULL;
	process->has_called = true;
	process->has_history = call->message.call == CALL_FORKED;
	process->clock_ahead = call->clock_ahead;
	process->ring = call->ring;
	process->traps = call->traps;
	call->ring.header = NULL;
	call->traps = (struct counters){ 0 };
	if (!table->mappings_are_reported)
		add_mappings(table, process, call->maps);
	process->may_have_ledger = call->has_odd_ledger;
	if (call->target && !process->times.target)
		process_adopt_ledger(table, process, exchange(call->target, NULL), &call->ledger);
	if (!process->ring.header)
		return process;
	if (options_want_allocations(table->aggregator->options))
		allocations_start(&process->allocations, table->aggregator, &process->ring,
				  space_program(process->space));
	if (process->debug || call->message.has_ledger || process->allocations.shared ||
	    options_want(table->aggregator->options, KIND_CPU))
		table->aggregator->totals.agents++;
	return process;
}

static void follow(struct process_table *table, struct profiled_process *process,
		   struct agent_call *call)
{
	if (!table->mappings_are_reported && call->message.call != CALL_UNLOADED)
		add_mappings(table, process, call->maps);
	if (call->target && !process->times.target)
		process_adopt_ledger(table, process, exchange(call->target, NULL), NULL);
	process_drain_to(table, process, call->message.head);
	if (!table->mappings_are_reported && call->message.call == CALL_UNLOADED)
		process_refresh(table, process);
	if (call->ledger.path_count)
		process_take_reading(table, process, &call->ledger,
				     call->message.call == CALL_EXITING);
	if (call->message.call == CALL_SANDBOXED)
		counters_close(&process->traps);
}

struct profiled_process *call_apply(struct process_table *table, struct agent_call *call)
{
	struct profiled_process *process =
		is_joining(call) ? join(table, call) : process_find(table, call->pid);

	if (!process)
		return NULL;
	if (!is_joining(call))
		follow(table, process, call);
	process->calls++;
	process->call_due_since = 0;
	coverage_note(&process->usage, call->message.cpu_ns, call->message.system_ns);
	process_note_obstacle(table, process, call->message.obstacle);
	if (call->why.text[0])
		aggregator_warn(table->aggregator, &call->why);
	return process;
}
