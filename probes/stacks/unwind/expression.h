/* The DWARF expressions that say where a frame keeps its caller's registers. */
#ifndef GRUNNING_UNWIND_EXPRESSION_H
#define GRUNNING_UNWIND_EXPRESSION_H

#include "probes/stacks/unwind/unwind.h"

struct frame_state {
	const struct registers *registers;
	const struct stack_memory *memory;
	uint64_t cfa; /* the canonical frame address: the caller's stack pointer */
};

enum evaluation {
	EVALUATION_FAILED,
	EVALUATED_ADDRESS, /* where the value is stored */
	EVALUATED_VALUE,
};

enum evaluation expression_evaluate(const Dwarf_Op *ops, size_t count,
				    const struct frame_state *state, uint64_t *result);

#endif
