/* The last words of a thread that ran into its guard. */
#include "runtime/stack/overflow.h"

#include "runtime/text.h"

#include <stdio.h>

static bool in_guard(const struct stack *stack, const char *address)
{
	return (uintptr_t)stack->low - (uintptr_t)address - 1 < GUARD_SIZE;
}

void rt_die_if_overflowed(const grt_thread *thread, const char *address, const char *sp)
{
	char message[2400];

	if (!thread || !thread->stack ||
	    !(in_guard(thread->stack, address) || in_guard(thread->stack, sp)))
		return;
	snprintf(message, sizeof(message),
		 "stack overflow in thread \"%s\" of account \"%s\": its stack_size is %zu KiB",
		 ESCAPED(grunning_task_name(thread->task)),
		 ESCAPED(grunning_account_path(grunning_task_account(thread->task))),
		 stack_size(thread->stack->size_class) >> 10);
	misuse(message);
}
