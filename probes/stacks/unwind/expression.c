/*
 * A stack machine for the operations that compilers and libc put in .eh_frame: for signal frames,
 * PLT entries and realigned stacks. libdw decodes them, and states plain rules in the same form.
 */
#include "probes/stacks/unwind/expression.h"

#include <dwarf.h>

#define OPERANDS_MAX 16

struct expression_machine {
	uint64_t operands[OPERANDS_MAX];
	unsigned depth;
	bool failed;
	bool is_value;
};

static void push(struct expression_machine *machine, uint64_t value)
{
	if (machine->depth < OPERANDS_MAX)
		machine->operands[machine->depth++] = value;
	else
		machine->failed = true;
}

static uint64_t pop(struct expression_machine *machine)
{
	if (machine->depth)
		return machine->operands[--machine->depth];
	machine->failed = true;
	return 0;
}

static void push_register(struct expression_machine *machine, const struct registers *registers,
			  uint64_t number, uint64_t offset)
{
	if (register_is_known(registers, number))
		push(machine, registers->value[number] + offset);
	else
		machine->failed = true;
}

static uint64_t combine(struct expression_machine *machine, unsigned atom)
{
	uint64_t right = pop(machine), left = pop(machine);

	switch (atom) {
	case DW_OP_plus:
		return left + right;
	case DW_OP_minus:
		return left - right;
	case DW_OP_mul:
		return left * right;
	case DW_OP_and:
		return left & right;
	case DW_OP_or:
		return left | right;
	case DW_OP_shl:
		return right < 64 ? left << right : 0;
	case DW_OP_shr:
		return right < 64 ? left >> right : 0;
	case DW_OP_ge:
		return (int64_t)left >= (int64_t)right;
	case DW_OP_lt:
		return (int64_t)left < (int64_t)right;
	default:
		machine->failed = true;
		return 0;
	}
}

static void execute(struct expression_machine *machine, const Dwarf_Op *op,
		    const struct frame_state *state)
{
	uint64_t word = 0;

	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		push(machine, op->atom - DW_OP_lit0);
		break;
	case DW_OP_const1u ... DW_OP_consts:
		push(machine, op->number);
		break;
	case DW_OP_breg0 ... DW_OP_breg31:
		push_register(machine, state->registers, op->atom - DW_OP_breg0, op->number);
		break;
	case DW_OP_bregx:
		push_register(machine, state->registers, op->number, op->number2);
		break;
	case DW_OP_regx:
		push_register(machine, state->registers, op->number, 0);
		machine->is_value = true;
		break;
	case DW_OP_call_frame_cfa:
		push(machine, state->cfa);
		break;
	case DW_OP_plus_uconst:
		push(machine, pop(machine) + op->number);
		break;
	case DW_OP_deref:
		machine->failed |= !state->memory->read(state->memory, pop(machine), &word);
		push(machine, word);
		break;
	case DW_OP_drop:
		pop(machine);
		break;
	case DW_OP_stack_value:
		machine->is_value = true;
		break;
	default:
		push(machine, combine(machine, op->atom));
	}
}

enum evaluation expression_evaluate(const Dwarf_Op *ops, size_t count,
				    const struct frame_state *state, uint64_t *result)
{
	struct expression_machine machine = { .depth = 0 };

	for (size_t i = 0; i < count && !machine.failed; i++)
		execute(&machine, &ops[i], state);
	*result = pop(&machine);
	if (machine.failed)
		return EVALUATION_FAILED;
	return machine.is_value ? EVALUATED_VALUE : EVALUATED_ADDRESS;
}
