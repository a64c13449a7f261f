/* Following processes, and taking their samples through the unwinder. */
#include "probes/profiler/record/process.h"

#include "base/atomic.h"
#include "base/time.h"
#include "probes/inspect/decode.h"
#include "probes/inspect/process.h"

#include <linux/kcmp.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A stack that ends in junk looks like new code, so rereading the mappings must stay rare. */
#define REFRESH_COST_RATIO 200

/* A call that has not come by then has been dropped. */
#define CALL_PATIENCE SECOND

#define LOAD_TIME (100 * MILLISECOND)

struct profiled_process *process_find(const struct process_table *table, int pid)
{
	struct profiled_process *process = table->first;

	while (process && process->pid != pid)
		process = process->next;
	return process;
}

void process_check_coverage(struct process_table *table, struct profiled_process *process)
{
	process->usage.lacks_agent = table->needs_agents && !process->ring.header;
	coverage_add(&table->coverage, table->aggregator, &process->usage, process->pid);
}

/*
 * A search finds the ledger that the pid has now, while we may be at samples from before an exec.
 * Until we have caught up, it could be the next program's, and would be counted twice.
 */
static bool ledger_is_in_doubt(const struct process_table *table,
			       const struct profiled_process *process)
{
	return process->ledger_found_at > table->drained_at;
}

/* `usage` receives the process's, if its pid goes on to another program; otherwise it is NULL. */
static void end(struct process_table *table, struct profiled_process *process,
		struct process_usage *usage)
{
	struct profiled_process **link = &table->first;

	counters_close(&process->traps);
	if (process->ring.header) {
		store(process->ring.header->config.stopped, true);
		process_drain(table, process, true);
		table->aggregator->totals.lost += load(process->ring.header->lost[RECORD_SAMPLE]);
		table->aggregator->totals.lost_accounts +=
			load(process->ring.header->lost[RECORD_ACCOUNT]);
		if (process->allocations.shared)
			allocations_end(&process->allocations, table->aggregator);
	}
	if (usage)
		*usage = process->usage;
	else
		process_check_coverage(table, process);
	if (table->bpf && !usage)
		bpf_sampler_forget(table->bpf, process->pid);
	ring_unmap(&process->ring);
	if (usage && ledger_is_in_doubt(table, process) &&
	    !space_symbol(process->space, "grunning_debug"))
		account_times_drop_ledger(&process->times);
	account_times_close(&process->times, aggregator_first(table->aggregator));
	space_destroy(process->space);
	while (*link != process)
		link = &(*link)->next;
	*link = process->next;
	free(process);
}

void process_end(struct process_table *table, struct profiled_process *process)
{
	end(table, process, NULL);
}

struct profiled_process *process_begin(struct process_table *table, int pid)
{
	struct profiled_process *process = process_find(table, pid);
	struct process_usage usage = { 0 };

	if (process)
		end(table, process, process->is_gone ? NULL : &usage);
	if (!(process = calloc(1, sizeof(*process))) ||
	    space_create(&process->space, table->images, pid)) {
		free(process);
		return NULL;
	}
	if (table->bpf)
		bpf_sampler_set_ledger(table->bpf, pid, 0);
	process->pid = pid;
	process->usage = usage;
	process->usage.obstacle = OBSTACLE_NONE;
	process->next = table->first;
	return table->first = process;
}

void process_note_obstacle(struct process_table *table, struct profiled_process *process,
			   enum obstacle obstacle)
{
	struct aggregator_totals *totals = &table->aggregator->totals;
	const struct ring_header *header = process->ring.header;
	const char *outcome = "its exact figures, waits and allocations may be incomplete";

	if (!obstacle || obstacle >= OBSTACLES || obstacle == process->usage.obstacle)
		return;
	process->usage.obstacle = obstacle;
	if (obstacle == OBSTACLE_GO || obstacle == OBSTACLE_SECCOMP ||
	    obstacle == OBSTACLE_NO_RING) {
		if (table->needs_agents)
			outcome = "it is sampled from outside, without accounts, where perf allows "
				  "that";
	} else if (obstacle != OBSTACLE_BUSY) {
		outcome = obstacle != OBSTACLE_NO_TIMER && header && load(header->config.is_time)
				  ? "the signal sampler has taken over"
				  : "it is not sampled";
	}
	if (!totals->obstacles++)
		problem_set(&totals->obstacle, "%s (process %d): %s; so %s", process->usage.program,
			    process->pid, obstacle_text(obstacle), outcome);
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
	const struct image *program = space_program(process->space);

	aggregator_name_program(table->aggregator, program);
	if (program)
		snprintf(process->usage.program, sizeof(process->usage.program), "%s",
			 basename(program->path));
	if (process->times.target)
		return;
	process->may_have_ledger = !table->avoids_vm_readv;
	set_debug(table, process, space_symbol(process->space, "grunning_debug"));
}

int process_refresh(struct process_table *table, struct profiled_process *process)
{
	int error = space_refresh(process->space);

	if (!error)
		process_remapped(table, process);
	return error;
}

void process_adopt_ledger(struct process_table *table, struct profiled_process *process,
			  struct target *target, struct target_ledger *reading)
{
	struct account_times *times = &process->times;
	struct target_ledger fresh;

	process->second_look = 0;
	times->target = target;
	times->has_paths = offsets_have_paths(&target->offsets);
	times->lacks_baseline = process->has_history;
	process->may_have_ledger = false;
	set_debug(table, process, target->debug_address);
	if (process->has_history && reading && reading->path_count)
		account_times_set_baseline(times, reading);
	else if (process->has_history && account_times_read(times, &fresh))
		account_times_set_baseline(times, &fresh);
}

/* A child of vfork() or a sanitizer's helper shows its parent's ledger, and ends unannounced. */
static bool shows_parents_ledger(const struct profiled_process *process)
{
	return process->parent_pid && process->debug && !syscall_is_fatal(SYS_kcmp) &&
	       !syscall(SYS_kcmp, process->parent_pid, process->pid, KCMP_VM, 0, 0);
}

void process_find_ledger(struct process_table *table, struct profiled_process *process)
{
	if (!process->may_have_ledger || read_clock(CLOCK_MONOTONIC) < process->second_look)
		return;
	process->may_have_ledger = false;
	if (shows_parents_ledger(process))
		return;

	struct target *target;
	struct problem why;
	int error = target_open(&target, process->pid, &why);

	/* While the dynamic linker maps a library, other bytes are where its data will be. */
	if (error == -EPROTO && !process->second_look) {
		process->second_look = read_clock(CLOCK_MONOTONIC) + LOAD_TIME;
		process->may_have_ledger = true;
		return;
	}
	if (error == -EPROTO || (error == -EPERM && process->debug))
		aggregator_warn(table->aggregator, &why);
	if (error)
		return;
	process_adopt_ledger(table, process, target, NULL);
	process->ledger_found_at = read_clock(CLOCK_MONOTONIC);
}

void process_take_reading(struct process_table *table, struct profiled_process *process,
			  struct target_ledger *reading, bool is_final)
{
	struct ring_header *header = process->ring.header;

	account_times_add_reading(&process->times, reading,
				  header && load(header->reports_accounts),
				  aggregator_first(table->aggregator));
	process->times.is_final |= is_final;
	if (header && process->times.has_paths)
		store(header->paths_are_read, true);
}

/*
 * An account that the reading lacks has been reported closed, and that report needs the old
 * figures. So if the ring cannot be emptied, the gains are left for the next reading.
 */
static bool read_ledger(struct process_table *table, struct profiled_process *process,
			bool is_final)
{
	struct target_ledger reading;

	if (process->second_look)
		process_find_ledger(table, process);
	if ((!is_final && ledger_is_in_doubt(table, process)) ||
	    !account_times_read(&process->times, &reading))
		return false;

	bool is_drained = process_drain(table, process, false);

	if (is_drained || is_final)
		process_take_reading(table, process, &reading, is_final);
	target_ledger_free(&reading);
	return is_drained;
}

void process_read_ledger(struct process_table *table, struct profiled_process *process,
			 bool is_final)
{
	read_ledger(table, process, is_final);
}

void process_flush_accounts(struct process_table *table, struct profiled_process *process)
{
	if (read_ledger(table, process, false) && !process->times.has_paths)
		account_times_flush(&process->times, aggregator_first(table->aggregator));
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
	if (table->mappings_are_reported || process_has_call_due(process) ||
	    read_clock(CLOCK_MONOTONIC) < process->next_refresh)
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

	if (process && kind == KIND_CPU && !(sample->flags & SAMPLE_ALLOCATION))
		process->usage.sampled_ns =
			value_sum(process->usage.sampled_ns, (int64_t)sample->weight);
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

bool process_has_call_due(struct profiled_process *process)
{
	if (!process->ring.header || (int)(load(process->ring.header->calls) - process->calls) <= 0)
		return false;

	int64_t now = read_clock(CLOCK_MONOTONIC);

	if (!process->call_due_since)
		process->call_due_since = now;
	return now - process->call_due_since < CALL_PATIENCE;
}

static bool drain(struct process_table *table, struct profiled_process *process, uint64_t head,
		  bool writers_gone)
{
	void *record = table->record;
	struct sample_ring *ring = &process->ring;
	uint64_t start = ring->tail, backlog = max64((int64_t)(head - start), 0);
	enum record_kind kind;
	bool is_timed = backlog && process->allocations.shared;
	int64_t before = is_timed ? read_clock(CLOCK_THREAD_CPUTIME_ID) : 0, records = 0;
	size_t size;

	while (ring->tail - start < backlog && ring->tail - start < ring->capacity &&
	       (size = ring_read(ring, writers_gone, &kind, record))) {
		records++;
		if (kind == RECORD_SAMPLE && make_safe(record, size)) {
			((struct sample *)record)->time -= process->clock_ahead;
			process_add_sample(table, process, record);
		} else if (kind == RECORD_ACCOUNT && size > sizeof(struct closed_account)) {
			((char *)record)[size - 1] = '\0';
			process_find_ledger(table, process);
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

bool process_drain_to(struct process_table *table, struct profiled_process *process, uint64_t head)
{
	return !process->ring.header || drain(table, process, head, false);
}

bool process_drain(struct process_table *table, struct profiled_process *process, bool writers_gone)
{
	const struct ring_header *header = process->ring.header;

	if (!header)
		return true;

	/* No further than the present, so that one busy process cannot hold up the rest. */
	uint64_t head = load_ordered(header->head);

	process_note_obstacle(table, process, load(header->obstacle));
	if (load(header->config.mode) != AGENT_TRAPS)
		counters_close(&process->traps);
	return (writers_gone || !process_has_call_due(process)) &&
	       drain(table, process, head, writers_gone);
}
