/* The processes of a recording: their mappings, their ledgers, and the unwinding of their samples.
 */
#ifndef GRUNNING_RECORD_PROCESS_H
#define GRUNNING_RECORD_PROCESS_H

#include "probes/profiler/record/account_times.h"
#include "probes/profiler/record/allocations.h"
#include "probes/profiler/record/coverage.h"
#include "probes/profiler/sample/bpf.h"
#include "probes/profiler/sample/event.h"

/* One process, from its fork or exec to its exit or next exec. */
struct profiled_process {
	struct profiled_process *next;
	int pid;
	int parent_pid; /* if we heard of its fork; or 0 */
	struct space *space;
	struct account_times times;
	uint64_t debug;		 /* the address of its grunning_debug, or 0 */
	bool may_have_ledger;	 /* its mappings have changed since we looked */
	bool has_history;	 /* its ledger holds time from before we knew it */
	int64_t next_refresh;	 /* of the space, for an address that is not in it */
	bool is_gone;		 /* it goes at the next sweep, when its last samples are in */
	struct sample_ring ring; /* if it has an agent */
	struct counters traps;	 /* the perf sampler's events */
	struct allocations allocations;
	struct process_usage usage;
	int64_t second_look;	 /* when to try again a ledger that made no sense; or 0 */
	int64_t ledger_found_at; /* by a search, and not through a call; or 0 */
	int64_t clock_ahead;	 /* of ours, in a time namespace */
	bool has_called;	 /* on the control socket */
	unsigned calls;		 /* that have been applied */
	int64_t call_due_since;	 /* when one was first known to be on its way; or 0 */
};

/* Set the first three, and zero the rest. */
struct process_table {
	struct aggregator *aggregator;
	struct images *images;
	struct unwinder *unwinder;

	/* A sampler may set these. */
	bool has_stream;   /* which tells of forks and execs */
	bool needs_agents; /* to take the CPU samples */
	bool avoids_vm_readv;
	bool mappings_are_reported; /* so /proc/PID/maps need not be read again */
	struct bpf_sampler *bpf;    /* is told where each ledger is */

	struct profiled_process *first; /* the newest */
	int64_t drained_at;		/* all that happened before this has been taken in */
	struct coverage coverage;
	struct backtrace backtrace;
	uint64_t record[RECORD_SIZE_MAX / 8 + 1];
};

struct profiled_process *process_find(const struct process_table *table, int pid);

/* Ends whatever had this pid before. NULL if memory is short. */
struct profiled_process *process_begin(struct process_table *table, int pid);
void process_end(struct process_table *table, struct profiled_process *process);

/* After its space has changed, and to do the same after reading /proc/PID/maps. */
void process_remapped(struct process_table *table, struct profiled_process *process);
int process_refresh(struct process_table *table, struct profiled_process *process);

/* Looks for its ledger, if its mappings have changed. */
void process_find_ledger(struct process_table *table, struct profiled_process *process);

/* Takes the target over, and the reading too if it has paths and is needed as a baseline. */
void process_adopt_ledger(struct process_table *table, struct profiled_process *process,
			  struct target *target, struct target_ledger *reading);
void process_take_reading(struct process_table *table, struct profiled_process *process,
			  struct target_ledger *reading, bool is_final);
void process_read_ledger(struct process_table *table, struct profiled_process *process,
			 bool is_final);

/* Puts what its accounts have gained into the open window, and counts afresh. */
void process_flush_accounts(struct process_table *table, struct profiled_process *process);

/* Unwinds a sample and adds it to its profile. `process` is NULL if it is unknown. */
void process_add_sample(struct process_table *table, struct profiled_process *process,
			const struct sample *sample);

/* Takes in all that its agent has written. False if a writer is in the way. */
bool process_drain(struct process_table *table, struct profiled_process *process,
		   bool writers_gone);

/* The same, up to a position of the ring. */
bool process_drain_to(struct process_table *table, struct profiled_process *process, uint64_t head);

/* Whether it has made a call that has yet to be applied, and on which its samples may depend. */
bool process_has_call_due(struct profiled_process *process);

/* Says once, for all processes, that one is not sampled as asked. */
void process_note_obstacle(struct process_table *table, struct profiled_process *process,
			   enum obstacle obstacle);

/* Adds its CPU time in the open window to the table's coverage. */
void process_check_coverage(struct process_table *table, struct profiled_process *process);

#endif
