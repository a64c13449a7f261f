/*
 * Memory that a scenario's process shares with its supervisor. It always holds all that a report
 * needs, so a crash or a hang is reported as fully as a failed check.
 */
#ifndef GRUNNING_STRESS_SHM_H
#define GRUNNING_STRESS_SHM_H

#include "base/atomic.h"
#include "base/compiler.h"

#include <grunning/rt.h>
#include <pthread.h>

/* report.c has their names. */
enum counter {
	/* Checks. */
	READS,	   /* of a clock, each compared with the one before */
	IN_FLIGHT, /* observations in which a slice that was still open had grown */
	AUDITS,	   /* snapshots whose parts were added up */

	/* Transitions. */
	SWITCHES,
	YIELDS,
	SLEEPS,
	SYSCALLS,
	PREEMPTIONS,	    /* at a checkpoint or by force */
	FORCED_PREEMPTIONS, /* by force */
	SCANS,
	STOPS, /* of running threads, for a scan */
	SPAWNS,
	MIGRATIONS,

	/* Other paths. */
	STEALS,
	RETAKES,
	HANDOFFS,
	LOANS,
	CAP_HITS,
	ACCOUNTS,
	MESSAGES,
	LOCKS,
	TIMEOUTS,
	CANCELS,
	THROTTLED, /* threads that were seen held back by a rate */
	PINS,
	WORLD_STOPS,
	DUMPS,
	PTHREADS, /* that started and exited */
	SIGNALS,
	MID_WRITE, /* signals that found a write of the ledger open */
	STALLS,
	FORKS,
	FILTERS,
	CLOCK_STEPS,
	CLAMPS,
	COUNTERS,
};

#define BIT(counter) (UINT64_C(1) << (counter))

/* A transition of an actor, and its clocks just after. */
struct step {
	const char *what; /* a literal, so the supervisor has it at the same address */
	int64_t time;
	int64_t cpu;
};

#define HISTORY 16

/* A long-lived thread of a scenario, green or plain. It alone writes all but the last group. */
struct actor {
	int64_t time; /* its latest readings */
	int64_t cpu;
	uint64_t count[COUNTERS];
	uint64_t random;
	const void *kernel_thread; /* at its latest step */
	uint64_t steps;
	struct step history[HISTORY];	 /* the latest of them */
	struct grunning_snapshot ledger; /* at its latest audit */
	bool finished;

	const char *role;
	void (*body)(struct actor *self);
	unsigned index;
	unsigned flags;
	grt_thread *thread; /* or, for a plain one: */
	pthread_t pthread;
} CACHE_ALIGNED;

#define ACTORS_MAX 512

struct violation {
	char text[256];
	const struct actor *finder;
	const struct actor *subject;
	struct grunning_snapshot ledger; /* the subject's, just after */
};

struct stress_shm {
	bool stop CACHE_ALIGNED;    /* the one field that the supervisor writes */
	uint64_t impossible;	    /* paths that this machine lacks */
	const char *why_impossible; /* a literal */
	bool clock_jumps;	    /* the scenario's */
	unsigned workers;
	unsigned actor_count;
	uint32_t violations CACHE_ALIGNED;
	struct violation first;
	struct actor actors[ACTORS_MAX]; /* The first is the coordinator. */
};

extern struct stress_shm *shm;

/* Maps it on the first call, and zeroes it. Returns 0 or -errno. */
int shm_reset(void);

#endif
