/*
 * A signal stack of ours for the calling thread. The kernel's frame for a signal takes 1 to 12 KiB,
 * which a program need not have left on a coroutine's stack or on its own signal stack.
 */
#ifndef GRUNNING_AGENT_SIGNAL_STACK_H
#define GRUNNING_AGENT_SIGNAL_STACK_H

#include <signal.h>

/* Stands in for the thread's signal stack, if that is missing or small, until the thread ends. */
void signal_stack_provide(void);

/* The same, only if it has a small one. For a program whose calls we do not interpose. */
void signal_stack_widen(void);

/* sigaltstack(), which hides that stack and keeps it in place of a small one. 0 or -errno. */
int signal_stack_change(const stack_t *wanted, stack_t *old);

/* From here on no system call is made unasked: the stacks of threads that end are left mapped. */
void signal_stack_stop(void);

#endif
