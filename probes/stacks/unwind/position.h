/* Where a function stands: enough for the unwinder, as long as that function has not returned. */
#ifndef GRUNNING_UNWIND_POSITION_H
#define GRUNNING_UNWIND_POSITION_H

#include "base/compiler.h"
#include "probes/stacks/unwind/registers.h"

struct position {
	uint64_t pc, sp, fp;
};

static ALWAYS_INLINE struct position where_am_i(void)
{
	struct position here;

#ifdef __x86_64__
	__asm__ volatile("mov %%rbp, %2; mov %%rsp, %1; lea 0(%%rip), %0"
			 : "=a"(here.pc), "=c"(here.sp), "=d"(here.fp));
#else
	__asm__ volatile("mov %2, x29; mov %1, sp; adr %0, ."
			 : "=r"(here.pc), "=r"(here.sp), "=r"(here.fp));
#endif
	return here;
}

/* None is known if `sp` is 0. */
static inline struct registers registers_at(struct position at)
{
	struct registers registers = { 0 };

	if (at.sp) {
		register_set(&registers, REGISTER_PC, at.pc);
		register_set(&registers, REGISTER_SP, at.sp);
		register_set(&registers, REGISTER_FP, at.fp);
	}
	return registers;
}

#endif
