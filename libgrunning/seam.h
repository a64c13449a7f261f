/*
 * The one seam through which tests reach inside: a fake clock, and faults to inject. It exists only
 * in the libraries built with GRUNNING_TESTING, which are never installed.
 */
#ifndef GRUNNING_BASE_SEAM_H
#define GRUNNING_BASE_SEAM_H

#include "base/atomic.h"

#include <grunning/grunning.h>

enum fault {
	FAULT_NONE,

	/* Faults that other accounting has shipped. The stress program must catch each. */
	FAULT_MISSED_PREEMPT, /* a preempted thread's slice is restarted, and was never closed */
	FAULT_MISSED_SCAN,    /* the same, for a thread that a scan stopped */
	FAULT_SCANNER_WRITES, /* the scanner records the slice of a thread that still runs */
	FAULT_ADD_IN_RETRY,   /* a slice is added once for each try of a contended transition */

	/* Precautions left out. It must catch these too. */
	FAULT_IGNORED_WRITE, /* a handler's read takes no notice of the write that it interrupted */
	FAULT_IGNORED_FORK,  /* nothing is done about a fork */
	FAULT_IGNORED_FILTER,	/* a perf event is opened whatever seccomp may do */
	FAULT_UNBOUNDED_READER, /* a snapshot retries until it is whole */

	/* Machines unlike this one. */
	FAULT_NO_GUARD_ADVICE, /* the kernel lacks MADV_GUARD_INSTALL */
	FAULT_NO_POOL_MEMORY,
	FAULT_NO_KERNEL_THREADS, /* pthread_create() fails for a worker */
};

#ifdef GRUNNING_TESTING

struct seam {
	enum fault fault;
	bool fake_clock; /* Set before the first call. A tick is then a nanosecond. */
	int64_t wall;	 /* what the fake clock reads */
	int64_t stolen;	 /* how far every thread's fake CPU clock is behind it */
};

extern struct seam gr_seam;

#define uses_fake_clock() (gr_seam.fake_clock)
#define injected(which) (load(gr_seam.fault) == (which))

/* Write a running task's ledger behind the back of ledger_move(). */
void gr_seam_restart_slice(grunning_task *task);
void gr_seam_add_slice(grunning_task *task);

#else

#define uses_fake_clock() false
#define injected(which) false
#define gr_seam_restart_slice(task) ((void)0)
#define gr_seam_add_slice(task) ((void)0)

#endif
#endif
