/*
 * A ring in shared memory, from the threads of one process to its recorder. Writers take no lock
 * and never wait, so a signal handler can be one; what does not fit is counted. The memory outlives
 * the process, so a crash loses nothing.
 */
#ifndef GRUNNING_AGENT_RING_H
#define GRUNNING_AGENT_RING_H

#include "base/compiler.h"
#include "probes/profiler/agent/sample.h"

#include <grunning/grunning.h>
#include <stdbool.h>

/* Changes with the layout of anything in the ring. */
#define RING_VERSION 4

enum record_kind {
	RECORD_SAMPLE,	/* a struct sample */
	RECORD_ACCOUNT, /* a struct closed_account */
	RECORD_KINDS,
};

/* The final times of an account that has left the ledger. */
struct closed_account {
	uint64_t id; /* its path's, if the ledger keeps paths */
	int64_t cpu_ns;
	int64_t running_ns;
	int64_t off_cpu_ns[GRUNNING_STATES];
	char path[];
};

#define RECORD_SIZE_MAX (sizeof(struct sample) + SAMPLE_STACK_MAX + SAMPLE_SECOND_MAX)

enum agent_mode {
	AGENT_ACCOUNTS, /* only report closed accounts: any CPU samples are taken from outside */
	AGENT_TRAPS,	/* sample when a perf event raises SIGTRAP */
	AGENT_TIMERS,	/* sample when a thread's CPU timer raises SIGPROF */
};

/* Why a process is not sampled in the way that the recorder asked for. */
enum obstacle {
	OBSTACLE_NONE,
	OBSTACLE_GO,
	OBSTACLE_SECCOMP,
	OBSTACLE_NO_RING,
	OBSTACLE_NO_TIMER,
	OBSTACLE_NO_ANSWER,
	OBSTACLE_NO_EVENTS,
	OBSTACLE_SHORT_THREADS,
	OBSTACLE_BUSY,
	OBSTACLES,
};

/* What the recorder asks of the code inside the process. */
struct agent_config {
	uint32_t mode;
	uint32_t stopped;	  /* set when nobody reads the ring any more */
	uint32_t is_time;	  /* the event is a clock */
	uint32_t avoids_vm_readv; /* a seccomp filter would kill the process for it */
	uint64_t period;	  /* of the event or the timers */
	uint64_t wait_interval;	  /* the time between samples of waits; 0 for none */
	uint32_t wants_allocations;
	uint32_t wants_heap;
	double allocation_overhead; /* as a share of one CPU */
	uint64_t cookie;	    /* marks our signals */
	uint64_t debug;		    /* the address of grunning_debug, once there is one */
};

struct ring_header {
	uint32_t version;
	uint32_t reports_accounts; /* set by the agent */
	uint32_t obstacle;	   /* likewise */
	uint32_t calls;		   /* that it has made on the recorder */
	uint64_t paths_are_read;   /* by the recorder, which then needs few closed accounts */
	struct agent_config config;
	uint64_t head CACHE_ALIGNED; /* bytes reserved, ever */
	uint64_t lost[RECORD_KINDS];
	uint64_t tail CACHE_ALIGNED; /* bytes read, ever */
};

/* An auxiliary area between the header and the data: zeros at first, and mappable on its own. */
#define RING_AUX_OFFSET ((size_t)64 << 10)
#define RING_AUX_SIZE ((size_t)448 << 10)

/* One side's view. The data is mapped twice in a row, so no record has to wrap. */
struct sample_ring {
	struct ring_header *header; /* NULL while unmapped */
	char *data;
	size_t capacity;
	uint64_t tail; /* the reader's own copy, which the writers cannot spoil */
};

/*
 * Maps a new ring, and returns a descriptor for ring_map(), or -errno. The limit on file size
 * applies to it, and may make it smaller: -EFBIG if nothing would be left.
 */
int ring_create(struct sample_ring *ring, size_t capacity);

/* Pair with ring_unmap(). -EPROTO (from another release), -ENOMEM. */
int ring_map(struct sample_ring *ring, int fd);
void ring_unmap(struct sample_ring *ring);

/* Before the first record: touches every page, so that writing causes no page faults. */
void ring_populate(const struct sample_ring *ring);

/* Room for one record, or NULL if it is lost. Pair with ring_commit(), which may shrink it. */
void *ring_reserve(const struct sample_ring *ring, enum record_kind kind, size_t size);
void ring_commit(const struct sample_ring *ring, void *record, size_t size);

/*
 * Copies the next record to `out`, which has room for RECORD_SIZE_MAX bytes, and returns its size,
 * or 0. If the writers are gone, records that they left unfinished are passed over as lost.
 */
size_t ring_read(struct sample_ring *ring, bool writers_gone, enum record_kind *kind, void *out);

#endif
