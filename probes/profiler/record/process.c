/* Following processes, and taking their samples through the unwinder. */
#include "probes/profiler/record/process.h"

#include "base/atomic.h"
#include "base/time.h"
#include "probes/inspect/process.h"

/* A stack that ends in junk looks like new code, so rereading the mappings must stay rare. */
#define REFRESH_COST_RATIO 200

struct profiled_process *process_find(const struct process_table *table, int pid)
{
	struct profiled_process *process = table->first;

	while (process && process->pid != pid)
		process = process->next;
	return process;
}

struct profiled_process *process_begin(struct process_table *table, int pid)
{
	struct profiled_process *process = process_find(table, pid);

	if (process)
		process_end(table, process);
	if (!(process = calloc(1, sizeof(*process))) ||
	    space_create(&process->space, table->images, pid)) {
		free(process);
		return NULL;
	}
	process->pid = pid;
	process->next = table->first;
	return table->first = process;
}

void process_end(struct process_table *table, struct profiled_process *process)
{
	struct profiled_process **link = &table->first;

	counters_close(&process->traps);
	if (process->ring.header) {
		store(process->ring.header->config.stopped, true);
		process_drain(table, process, true);
		table->aggregator->totals.lost += load(process->ring.header->lost[RECORD_SAMPLE]);
		if (process->allocations.shared)
			allocations_end(&process->allocations, table->aggregator);
		ring_unmap(&process->ring);
	}
	if (table->bpf && process->debug)
		bpf_sampler_set_ledger(table->bpf, process->pid, 0);
	account_times_close(&process->times, aggregator_first(table->aggregator));
	space_destroy(process->space);
	while (*link != process)
		link = &(*link)->next;
	*link = process->next;
	free(process);
}

static void set_debug(struct process_table *table, struct profiled_process *process,
		      uint64_t address)
{
	if (address == process->debug)
		return;
	process->debug = address;
	if (table->bpf)
		bpf_sampler_set_ledger(table->bpf, process->pid, address);
	if (process->ring.header)
		store(process->ring.header->config.debug, address);
}

/* The symbol is known the moment that its file is mapped, which is before the ledger can be read.
 */
void process_remapped(struct process_table *table, struct profiled_process *process)
{
	aggregator_name_program(table->aggregator, space_program(process->space));
	if (process->times.target)
		return;
	process->may_have_ledger = true;
	set_debug(table, process, space_symbol(process->space, "grunning_debug"));
}

int process_refresh(struct process_table *table, struct profiled_process *process)
{
	int error = space_refresh(process->space);

	if (!error)
		process_remapped(table, process);
	return error;
}

void process_find_ledger(struct process_table *table, struct profiled_process *process)
{
	if (!process->may_have_ledger)
		return;
	process->may_have_ledger = false;

	struct target *target;
	struct problem why;
	int error = target_open(&target, process->pid, &why);

	if (error == -EPROTO || (error == -EPERM && process->debug))
		aggregator_warn(table->aggregator, &why);
	if (error)
		return;
	process->times.target = target;
	set_debug(table, process, target->debug_address);
	if (process->has_history)
		account_times_take_baseline(&process->times);
}

void process_read_ledger(struct process_table *table, struct profiled_process *process,
			 bool is_final)
{
	const struct ring_header *header = process->ring.header;

	if (account_times_read(&process->times, header && load(header->reports_accounts),
			       aggregator_first(table->aggregator)))
		process->times.is_final |= is_final;
}

/*
 * An account that the reading lacks has been reported closed, and that report needs the old
 * baseline. So if the ring cannot be emptied, the gains are left for the next window.
 */
void process_flush_accounts(struct process_table *table, struct profiled_process *process)
{
	const struct ring_header *header = process->ring.header;
	struct aggregate *aggregate = aggregator_first(table->aggregator);

	if (account_times_read(&process->times, header && load(header->reports_accounts),
			       aggregate) &&
	    process_drain(table, process, false))
		account_times_flush(&process->times, aggregate);
}

static bool read_stack(const struct stack_memory *memory, uint64_t address, uint64_t *word)
{
	const struct sample *sample = container_of(memory->bytes, struct sample, stack);
	struct stack_memory second = {
		.bytes = sample->stack + sample->stack_size,
		.start = sample->second_start,
		.size = sample->second_size,
	};

	return stack_copy_read(memory, address, word) || stack_copy_read(&second, address, word);
}

/* Unless the kernel reports mappings, this is how we learn of dlopen(). */
static bool refresh_for_new_code(struct process_table *table, struct profiled_process *process)
{
	if (table->mappings_are_reported || read_clock(CLOCK_MONOTONIC) < process->next_refresh)
		return false;

	int64_t before = read_clock(CLOCK_THREAD_CPUTIME_ID);
	int error = process_refresh(table, process);
	int64_t cost = read_clock(CLOCK_THREAD_CPUTIME_ID) - before;

	process->next_refresh = read_clock(CLOCK_MONOTONIC) + cost * REFRESH_COST_RATIO;
	return !error;
}

void process_add_sample(struct process_table *table, struct profiled_process *process,
			const struct sample *sample)
{
	struct backtrace *backtrace = &table->backtrace;
	struct stack_memory memory = {
		.read = read_stack,
		.top = sample->stack_top,
		.bytes = sample->stack,
		.start = sample->stack_start,
		.size = sample->stack_size,
	};

	backtrace->depth = 0;
	backtrace->complete = backtrace->through_signal = false;
	if (process && !(sample->flags & SAMPLE_NO_STACK)) {
		unwind(table->unwinder, process->space, &sample->registers, &memory, backtrace);
		if (backtrace->unmapped && refresh_for_new_code(table, process))
			unwind(table->unwinder, process->space, &sample->registers, &memory,
			       backtrace);
		process_find_ledger(table, process);
	}

	enum kind kind = sample->reason ? KIND_WAIT : KIND_CPU;

	if (process && process->allocations.shared && sample->flags & SAMPLE_ALLOCATION)
		allocations_add(&process->allocations, table->aggregator, sample, backtrace);
	else if (options_want(table->aggregator->options, kind))
		aggregate_add(aggregator_at(table->aggregator, kind, sample->time), sample,
			      backtrace);
}

/* The process wrote this, and may have written anything. */
static bool make_safe(struct sample *sample, size_t size)
{
	sample->name[sizeof(sample->name) - 1] = '\0';
	sample->account[sizeof(sample->account) - 1] = '\0';
	sample->kernel_depth = 0;
	return size == sizeof(*sample) + (size_t)sample->stack_size + sample->second_size;
}

bool process_drain(struct process_table *table, struct profiled_process *process, bool writers_gone)
{
	void *record = table->record;
	struct sample_ring *ring = &process->ring;
	enum record_kind kind;

	if (!ring->header)
		return true;

	/* No further than the present, so that one busy process cannot hold up the rest. */
	uint64_t start = ring->tail, backlog = load(ring->header->head) - start;
	bool is_timed = backlog && process->allocations.shared;
	int64_t before = is_timed ? read_clock(CLOCK_THREAD_CPUTIME_ID) : 0, records = 0;
	size_t size;

	while (ring->tail - start < backlog && ring->tail - start < ring->capacity &&
	       (size = ring_read(ring, writers_gone, &kind, record))) {
		records++;
		if (kind == RECORD_SAMPLE && make_safe(record, size)) {
			process_add_sample(table, process, record);
		} else if (kind == RECORD_ACCOUNT && size > sizeof(struct closed_account)) {
			((char *)record)[size - 1] = '\0';
			account_times_note_closed(&process->times, record,
						  aggregator_first(table->aggregator));
		}
	}
	if (process->allocations.shared)
		allocations_poll(&process->allocations, table->aggregator, process->pid,
				 records ? (read_clock(CLOCK_THREAD_CPUTIME_ID) - before) / records
					 : 0);
	return ring->tail - start >= backlog;
}
