/* What the recorder's files share. */
#ifndef GRUNNING_RECORD_INTERNAL_H
#define GRUNNING_RECORD_INTERNAL_H

#include "probes/record/books.h"
#include "probes/record/recorder.h"
#include "probes/sample/bpf.h"
#include "probes/sample/counters.h"
#include "probes/sample/feed.h"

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
};

struct recorder {
	struct recorder_options options; /* with the defaults and the sampler filled in */
	struct recorder_totals totals;
	struct tally tally;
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
	int64_t next_reading; /* of the books */
	int64_t next_scan;    /* of our own threads */
	int64_t next_sweep;
	uint64_t unloads; /* of libraries in our own process, when last counted */

	struct backtrace backtrace;
	uint64_t record[RECORD_SIZE_MAX / 8 + 1];
};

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

/* Takes in a sample, or all that its agent has written. */
void process_add_sample(struct recorder *recorder, struct process *process,
			const struct sample *sample);
void process_drain(struct recorder *recorder, struct process *process, bool writers_gone);

/*
 * recorder.c
 */

/* Takes in everything that has happened so far. */
void recorder_catch_up(struct recorder *recorder);

/* Keeps the first reason why the profile will lack something. */
void recorder_note_trouble(struct recorder *recorder, const struct problem *why);

#endif
