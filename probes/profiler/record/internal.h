/* What the recorder's files share. */
#ifndef GRUNNING_RECORD_INTERNAL_H
#define GRUNNING_RECORD_INTERNAL_H

#include "probes/profiler/record/books.h"
#include "probes/profiler/record/heap.h"
#include "probes/profiler/record/recorder.h"
#include "probes/profiler/record/window.h"
#include "probes/profiler/sample/bpf.h"
#include "probes/profiler/sample/counters.h"
#include "probes/profiler/sample/feed.h"

/* One process, from its fork or exec to its exit or next exec. */
struct process {
	struct process *next;
	int pid;
	struct space *space;
	struct books books;
	uint64_t debug;	       /* the address of its grunning_debug, or 0 */
	bool may_have_books;   /* its mappings have changed since we looked */
	bool has_history;      /* its books hold time from before we knew it */
	int64_t next_refresh;  /* of the space, for an address that is not in it */
	bool is_gone;	       /* it goes at the next sweep, when its last samples are in */
	struct ring ring;      /* if it has an agent */
	struct counters traps; /* the perf sampler's events */
	struct heap heap;
	double reader_cost; /* our CPU time for each record of its ring */
};

struct recorder {
	struct recorder_options options; /* with the defaults and the sampler filled in */
	struct recorder_totals totals;
	struct windows windows;
	uint64_t lost_before; /* the open window */
	struct images *images;
	struct unwinder *unwinder;
	struct process *processes;

	/* Samples come from `bpf`, from `feed`, or from the agents' rings. */
	struct bpf_sampler *bpf;
	struct feed *feed; /* if there is one, it keeps the spaces up to date */
	bool feed_has_samples;
	bool feed_has_gaps;
	enum agent_job job;
	uint64_t cookie;
	bool has_own_agent;

	int64_t started_at;
	int64_t caught_up_at;
	int64_t next_reading; /* of the books */
	int64_t next_scan;    /* of our own threads */
	int64_t next_sweep;
	uint64_t unloads; /* of libraries in our own process, when last counted */

	struct backtrace backtrace;
	uint64_t record[RECORD_SIZE_MAX / 8 + 1];
};

static inline bool recorder_wants(const struct recorder *recorder, enum kind kind)
{
	return recorder->options.kinds >> kind & 1;
}

static inline bool recorder_wants_allocations(const struct recorder *recorder)
{
	return recorder->options.kinds & MEMORY_KINDS;
}

/*
 * allocations.c. A process that is passed to these has a ring.
 */

/* -ENOTSUP if our own process is the subject, and cannot report its allocations. */
int allocations_check(const struct recorder *recorder, struct problem *why);

/* Before its agent starts, and after its ring has been drained for the last time. */
void allocations_prepare(struct recorder *recorder, struct process *process);
void allocations_end(struct recorder *recorder, struct process *process);

void allocations_add(struct recorder *recorder, struct process *process,
		     const struct sample *sample, struct backtrace *backtrace);

/* After each drain. The cost is 0 if there were no records. */
void allocations_tend(struct recorder *recorder, struct process *process, int64_t cost_per_record);

int allocations_gather(struct recorder *recorder, struct tally *tally, struct problem *why);

/*
 * sheets.c
 */

/* Opens the first window. Pair with sheets_close(). -ENOMEM. */
int sheets_open(struct recorder *recorder);
void sheets_close(struct recorder *recorder);

/* Moves its start to the present, once the sources have started. */
void sheets_begin(struct recorder *recorder);

/* Where a sample of a wanted type belongs, given its monotonic time. */
struct tally *recorder_tally(struct recorder *recorder, enum kind kind, uint64_t time);

/* Where the accounts' exact times go: the first type of the open window. */
struct tally *recorder_books_tally(struct recorder *recorder);

void recorder_name_program(struct recorder *recorder, const struct process *process);

/* Fills the open window's snapshots. A failure is left in the totals. */
void sheets_gather(struct recorder *recorder);

/* Gathers, ends the open window and starts the next. */
void sheets_cut(struct recorder *recorder);
void sheets_cut_last(struct recorder *recorder, int64_t end);

/* Adds what is in the windows that have not been taken. */
void sheets_add_totals(const struct recorder *recorder, struct recorder_totals *totals);

/*
 * sources.c
 */

/* Chooses a sampler and starts it, as recorder_start() promises. Pair with sources_stop(). */
int sources_start(struct recorder *recorder, struct problem *why);
void sources_stop(struct recorder *recorder);

/* Once the last samples have been drained. */
void sources_close(struct recorder *recorder);

/* Serves one preloaded process that is calling. */
void sources_answer_call(struct recorder *recorder);

/*
 * process.c
 */

struct process *process_find(const struct recorder *recorder, int pid);

/* Ends whatever had this pid before. NULL if memory is short. */
struct process *process_begin(struct recorder *recorder, int pid);
void process_end(struct recorder *recorder, struct process *process);

/* After its space has changed, and to do the same after reading /proc/PID/maps. */
void process_remapped(struct recorder *recorder, struct process *process);
int process_refresh(struct recorder *recorder, struct process *process);

/* Looks for its books, if its mappings have changed. */
void process_find_books(struct recorder *recorder, struct process *process);
void process_read_books(struct recorder *recorder, struct process *process, bool is_final);

/* Puts what its accounts have gained into the open window, and counts afresh. */
void process_settle_books(struct recorder *recorder, struct process *process);

/* Takes in a sample, or all that its agent has written: false if a writer is in the way. */
void process_add_sample(struct recorder *recorder, struct process *process,
			const struct sample *sample);
bool process_drain(struct recorder *recorder, struct process *process, bool writers_gone);

/*
 * recorder.c
 */

/* Takes in everything that has happened so far. */
void recorder_catch_up(struct recorder *recorder);

/* Keeps the first reason why the profile will lack something. */
void recorder_note_trouble(struct recorder *recorder, const struct problem *why);

#endif
