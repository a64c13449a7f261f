/* Finding the caller of code that has no unwind rules: assembly, PLT stubs and generated code. */
#ifndef GRUNNING_UNWIND_GUESS_H
#define GRUNNING_UNWIND_GUESS_H

#include "probes/stacks/unwind/unwind.h"

struct stack_frame {
	const struct space *space;
	const struct stack_memory *memory;
	const struct registers *registers;
	struct code_place place;
	bool is_leaf; /* it was interrupted, rather than being in a call */
};

/* These return false if they find no caller. */
bool guess_caller(const struct stack_frame *frame, struct registers *caller);
bool step_by_frame_pointer(const struct registers *callee, const struct stack_memory *memory,
			   struct registers *caller);

#endif
