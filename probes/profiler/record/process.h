/* The processes of a recording: their mappings, their ledgers, and the unwinding of their samples.
 */
#ifndef GRUNNING_RECORD_PROCESS_H
#define GRUNNING_RECORD_PROCESS_H

#include "probes/profiler/record/account_times.h"
#include "probes/profiler/record/allocations.h"
#include "probes/profiler/sample/bpf.h"
#include "probes/profiler/sample/event.h"

/* One process, from its fork or exec to its exit or next exec. */
struct profiled_process {
	struct profiled_process *next;
	int pid;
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
};

/* Set the first three, and zero the rest. */
struct process_table {
	struct aggregator *aggregator;
	struct images *images;
	struct unwinder *unwinder;

	/* A sampler may set these. */
	bool mappings_are_reported; /* so /proc/PID/maps need not be read again */
	struct bpf_sampler *bpf;    /* is told where each ledger is */

	struct profiled_process *first; /* the newest */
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

#endif
