/* A task's ledger as any thread sees it. */
#ifndef GRUNNING_OBSERVE_H
#define GRUNNING_OBSERVE_H

#include "libgrunning/ledger/task.h"

struct task_copy {
	uint64_t id;
	unsigned state;
	ticks_t born;
	ticks_t lifetime; /* from the clock, and not as a sum, if the copy is from one instant */
	ticks_t ticks_in[GRUNNING_STATES]; /* with the open state's time */
	ticks_t longest_slice;
	uint64_t switches;
	uint64_t preemptions;
	const grunning_account *account; /* readable until the caller's read section ends */
};

/*
 * The task at one instant. If it moves too fast for that, each figure is from an instant of its own
 * during the call, and the open state, which is then short, is left out.
 */
void gr_task_copy(const grunning_task *task, struct task_copy *copy);

#endif
