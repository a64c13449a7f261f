/* From registers and stack memory to the chain of callers. The stack may hold anything. */
#ifndef GRUNNING_UNWIND_UNWIND_H
#define GRUNNING_UNWIND_UNWIND_H

#include "probes/stacks/symbolize/space.h"
#include "probes/stacks/unwind/registers.h"

#define STACK_DEPTH_MAX 512

enum unwind_method {
	UNWIND_EH_FRAME, /* or .debug_frame, or Go's table; and a guess where there is none */
	UNWIND_FRAME_POINTERS,
};

struct stack_memory {
	bool (*read)(const struct stack_memory *memory, uint64_t address, uint64_t *word);
	uint64_t top; /* the end of the stack, or 0 if it is unknown */

	/* For stack_copy_read(). Another reader may use them as it likes. */
	const void *bytes;
	uint64_t start;
	size_t size;
};

/* Reads from a copy of the `size` bytes that were at `start`. */
bool stack_copy_read(const struct stack_memory *memory, uint64_t address, uint64_t *word);

struct backtrace {
	unsigned depth;	     /* at least 1 */
	bool complete;	     /* it reaches the outermost frame */
	bool through_signal; /* it passes through a signal handler's frame */
	bool unmapped;	     /* it ends at an address where the space has no code */

	/* Innermost first. A caller's place is inside its call instruction, not after it. */
	struct code_place places[STACK_DEPTH_MAX];
};

/* Remembers the rules that it has looked up. Use one with the spaces of one `struct images`. */
struct unwinder;

/* Pair with unwinder_destroy(). -ENOMEM. */
int unwinder_create(struct unwinder **out, enum unwind_method method);
void unwinder_destroy(struct unwinder *unwinder);

void unwind(struct unwinder *unwinder, const struct space *space, const struct registers *registers,
	    const struct stack_memory *memory, struct backtrace *out);

#endif
