/* A task: one green thread's ledger, its account and its name. */
#ifndef GRUNNING_TASK_H
#define GRUNNING_TASK_H

#include "libgrunning/ledger/hooks.h"
#include "libgrunning/ledger/pool.h"
#include "libgrunning/ledger/worker.h"

#include <grunning/embed.h>

#define NAME_WORDS ((GRUNNING_TASK_NAME_MAX + 1) / 8)

struct grunning_task {
	/* What a switch touches: two lines. */
	grunning_account *account; /* charged now; borrowed, unless it is `home` */
	struct cell *cell;	   /* in that account, of the worker that ran it last */
	struct ledger ledger;
	struct worker *worker; /* that runs it, or ran it last */
	uint64_t preemptions;
	uint64_t id; /* 0 while the task is free */
	ticks_t born;
	grunning_account *home;	       /* born into, and referenced */
	grunning_stopwatch *stopwatch; /* the innermost running one */
	void *next_free;

	/* As given to grunning_task_set_stack(). */
	void *stack_low;
	void *stack_high;
	void *const *saved_sp;
	const void *saved_pc;

	/* Written by observers; see high_water(). */
	ticks_t running_mark;
	ticks_t cpu_mark;

	seq_t name_seq; /* Not the ledger's: observers take a write there to close the slice. */
	union {
		char name[GRUNNING_TASK_NAME_MAX + 1];
		uint64_t name_words[NAME_WORDS]; /* copied by the word, under name_seq */
	};

	char data[GRUNNING_TASK_DATA_SIZE] CACHE_ALIGNED;
};

_Static_assert(offsetof(grunning_task, ledger.lastsched) < CACHE_LINE &&
		       offsetof(grunning_task, ledger.ticks_in[GRUNNING_PREEMPTED]) <
			       2 * CACHE_LINE,
	       "a yield touches two lines of a task");

extern HIDDEN struct pool gr_tasks;

static inline bool task_stack_holds(const grunning_task *task, uint64_t address)
{
	return address >= (uintptr_t)task->stack_low && address < (uintptr_t)task->stack_high;
}

#endif
