/* The DWARF expressions of .eh_frame, which a sample meets only by luck. */
#include "probes/stacks/unwind/expression.h"

#include <criterion/criterion.h>
#include <dwarf.h>

#define SP 0x7000
#define FAILED UINT64_MAX

#define OP(name, ...) ((Dwarf_Op){ .atom = DW_OP_##name, __VA_ARGS__ })
#define REGISTER(which, offset) OP(bregx, .number = (which), .number2 = (offset))

#define EVALUATE(pc, ...)                         \
	evaluate(pc, (Dwarf_Op[]){ __VA_ARGS__ }, \
		 sizeof((Dwarf_Op[]){ __VA_ARGS__ }) / sizeof(Dwarf_Op))

static uint64_t evaluate(uint64_t pc, const Dwarf_Op *ops, size_t count)
{
	static const uint64_t stack[] = { 11, 22 };
	struct stack_memory memory = { stack_copy_read, 0, stack, SP, sizeof(stack) };
	struct registers registers = { 0 };
	struct frame_state state = { &registers, &memory, SP + 64 };
	uint64_t result;

	register_set(&registers, REGISTER_SP, SP);
	register_set(&registers, REGISTER_PC, pc);
	return expression_evaluate(ops, count, &state, &result) == EVALUATION_FAILED ? FAILED
										     : result;
}

/* From its eleventh byte on, an entry has pushed a word. */
Test(expressions, the_frame_of_a_plt_entry_depends_on_the_pc)
{
	for (uint64_t byte = 0; byte < 16; byte++)
		cr_assert_eq(EVALUATE(0x1020 + byte, REGISTER(REGISTER_SP, 8),
				      REGISTER(REGISTER_PC, 0), OP(lit15), OP(and), OP(lit11),
				      OP(ge), OP(lit3), OP(shl), OP(plus)),
			     byte < 11 ? SP + 8 : SP + 16);
}

Test(expressions, a_realigned_stack_is_followed)
{
	cr_assert_eq(EVALUATE(0, REGISTER(REGISTER_SP, 8), OP(deref)), 22);
	cr_assert_eq(EVALUATE(0, OP(call_frame_cfa), OP(lit8), OP(minus),
			      OP(const1s, .number = -32), OP(and), OP(plus_uconst, .number = 4)),
		     SP + 36);
}

Test(expressions, what_cannot_be_known_fails)
{
	cr_assert_eq(EVALUATE(0, REGISTER(REGISTER_SP, 16), OP(deref)), FAILED);
	cr_assert_eq(EVALUATE(0, REGISTER(REGISTER_FP, 0)), FAILED);
	cr_assert_eq(EVALUATE(0, OP(lit1), OP(plus)), FAILED);
	cr_assert_eq(EVALUATE(0, OP(lit1), OP(lit1), OP(xderef)), FAILED);
}
