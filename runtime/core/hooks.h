/*
 * The core's only calls into the layers above it. run.c fills the table before the first worker
 * starts, and it never changes again. A yield or a wait on the fast path calls none of them.
 */
#ifndef GRT_HOOKS_H
#define GRT_HOOKS_H

#include "runtime/core/runtime.h"

struct runtime_hooks {
	/* thread/: where a new thread starts, on its own stack. */
	context_entry *thread_main;

	/* preempt/: called on each worker, before it first runs a thread and before it exits. */
	int (*worker_attach)(struct rt_worker *worker);
	void (*worker_detach)(struct rt_worker *worker);

	/* io/: for idle processors. io/poller.h has the contracts. */
	bool (*io_poll)(struct processor *proc);
	bool (*io_claim)(void);
	void (*io_wait)(int64_t nanos);
	void (*io_release)(struct processor *proc);
	void (*io_interrupt)(void);
	void (*io_interrupt_monitor)(void);
};

extern HIDDEN struct runtime_hooks rt_hooks;

#endif
