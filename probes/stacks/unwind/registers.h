/* A thread's registers, by their DWARF numbers. The BPF program includes this too. */
#ifndef GRUNNING_UNWIND_REGISTERS_H
#define GRUNNING_UNWIND_REGISTERS_H

#include <linux/types.h>

#if defined(__x86_64__) || defined(BPF_FOR_x86_64)
#define REGISTER_COUNT 17
#define REGISTER_FP 6
#define REGISTER_SP 7
#define REGISTER_PC 16
#define CALLEE_SAVED 0xf048ULL /* rbx, rbp, r12-r15 */
#define CODE_ADDRESS_MASK (~0ULL)
#else
#define REGISTER_COUNT 33
#define REGISTER_FP 29
#define REGISTER_LR 30
#define REGISTER_SP 31
#define REGISTER_PC 32
#define CALLEE_SAVED 0x7ff80000ULL	     /* x19-x30 */
#define CODE_ADDRESS_MASK ((1ULL << 48) - 1) /* without pointer authentication's signature */
#endif

#define REGISTER_BIT(number) (1ULL << (number))
#define ALL_REGISTERS (REGISTER_BIT(REGISTER_COUNT) - 1)

struct registers {
	__u64 known; /* a bit for each; the PC and SP are enough to start from */
	__u64 value[REGISTER_COUNT];
};

static inline void register_set(struct registers *registers, unsigned number, __u64 value)
{
	registers->value[number] = value;
	registers->known |= REGISTER_BIT(number);
}

static inline int register_is_known(const struct registers *registers, __u64 number)
{
	return number < REGISTER_COUNT && (registers->known & REGISTER_BIT(number));
}

#endif
