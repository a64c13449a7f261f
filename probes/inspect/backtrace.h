/* The stack of any green thread of another process, wherever that thread is. */
#ifndef GRUNNING_PROBES_INSPECT_BACKTRACE_H
#define GRUNNING_PROBES_INSPECT_BACKTRACE_H

#include "probes/inspect/target.h"
#include "probes/stacks/unwind/unwind.h"

struct stacks;

/* Borrows the target. Pair with stacks_close(). */
int stacks_open(struct stacks **out, struct target *target, struct problem *why);
void stacks_close(struct stacks *stacks);

/*
 * Returns the stack, good until the next call, and brings the task's state up to the same instant.
 * Or returns NULL, and says why in `reason`.
 */
const struct backtrace *stacks_take(struct stacks *stacks, struct target_task *task,
				    const char **reason);

#endif
