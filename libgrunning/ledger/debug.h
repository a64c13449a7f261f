/*
 * How profilers and debuggers find the books, from inside the process or out. This is no public
 * interface: a reader is built from the same headers, and must check the version first.
 *
 * The current task of a kernel thread is two loads away:
 *
 *     thread pointer + worker_tls_offset -> struct worker, which starts with a struct record
 */
#ifndef GRUNNING_DEBUG_H
#define GRUNNING_DEBUG_H

#include "libgrunning/ledger/task.h"

/* Changes with the layout of any struct that can be reached from here. */
#define LAYOUT_VERSION 1

struct grunning_debug {
	uint32_t version;
	int64_t worker_tls_offset;
	const struct clock *clock;
	struct worker *const *workers;
	const struct pool *tasks;
	grunning_account *const *root;
	const struct cds_list_head *accounts; /* read under liburcu-bp */
	transition_hook **hook;		      /* for one tool in the process to set */
	account_hook **account_hook;	      /* likewise */
	trace_hook **trace_hook;	      /* likewise */
	unsigned *hooks_set; /* add 1 after setting `hook` or `trace_hook`, and -1 after clearing */
	int (*init)(void);   /* starts the clock */
};

extern __attribute__((visibility("default"))) struct grunning_debug grunning_debug;

#endif
