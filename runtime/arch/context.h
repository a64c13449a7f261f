/*
 * Switching stacks. A thread that is not running is one pointer, to this frame on its own stack:
 *
 *     high  | the caller's frames   |
 *           | return address        |
 *           | callee-saved registers|
 *     sp -> | floating-point control|
 */
#ifndef GRT_CONTEXT_H
#define GRT_CONTEXT_H

#include "base/compiler.h"

#include <ucontext.h>

struct rt_worker;

/* The first function of a new context. It must not return. */
typedef void context_entry(struct rt_worker *worker, void *argument);

/* Saves the caller in *save and resumes `to`, whose own call then returns `worker`. */
HIDDEN struct rt_worker *rt_context_switch(void **save, void *to, struct rt_worker *worker);

/*
 * The same, to a context that has never run. Neither this nor context_exit() disturbs the CPU's
 * prediction of returns, so a thread that ends by resuming its starter costs no misprediction.
 */
HIDDEN struct rt_worker *rt_context_enter(void **save, void *to, struct rt_worker *worker);

/* Saves the caller in *save, so that its stack can be walked, and calls fn(arg) on that stack. */
HIDDEN void rt_context_save(void **save, void (*fn)(void *), void *arg);

/* Calls fn(arg) on our own stack, such that an unwinder takes `saved` for the caller. */
HIDDEN void rt_context_pose(void *saved, void (*fn)(void *), void *arg);

/*
 * Returns fn(a, b, c, d), which may switch. For public calls to jump to.
 *
 * After a switch, the CPU predicts a return to wherever the other thread made its call. If we made
 * ours elsewhere, that miss costs more than the switch. So we then leave by an indirect jump, which
 * is predicted from history. Where threads share their code, it is a plain return.
 */
typedef int switching_fn(void *a, void *b, void *c, int64_t d);

HIDDEN int rt_call_switching(void *a, void *b, void *c, int64_t d, switching_fn *fn);

/* Where a saved context stands, for unwinders; and where a new one begins. */
extern HIDDEN const char rt_context_pc[], rt_context_start[];

#ifdef __x86_64__

struct saved_context {
	uint64_t fp_control; /* MXCSR, then the x87 control word */
	void *r15, *r14;
	context_entry *entry; /* r13 */
	void *argument /* r12 */, *rbx, *rbp;
	const void *return_address;
};

static ALWAYS_INLINE uint64_t fp_control_read(void)
{
	uint16_t x87;

	__asm__ volatile("fnstcw %0" : "=m"(x87));
	return (uint64_t)x87 << 32 | __builtin_ia32_stmxcsr();
}

/* Resumes `to`, and saves nothing. */
static ALWAYS_INLINE _Noreturn void context_exit(void *to, struct rt_worker *worker)
{
	__asm__ volatile("jmp rt_context_exit" : : "S"(to), "d"(worker) : "memory");
	__builtin_unreachable();
}

/* Never cached by the compiler, as a thread-local's address would be across a switch. */
#define tls_load(variable, result)                                    \
	__asm__ volatile("movq " #variable "@gottpoff(%%rip), %0\n\t" \
			 "movq %%fs:(%0), %0"                         \
			 : "=r"(result))

static inline char *interrupted_sp(const ucontext_t *context)
{
	return (char *)context->uc_mcontext.gregs[REG_RSP];
}

#else

struct saved_context {
	uint64_t fp_control; /* FPCR */
	uint64_t padding;
	double d8_to_d15[8];
	void *argument;	      /* x19 */
	context_entry *entry; /* x20 */
	void *x21_to_x28[8], *x29;
	const void *return_address;
};

static ALWAYS_INLINE uint64_t fp_control_read(void)
{
	uint64_t control;

	__asm__ volatile("mrs %0, fpcr" : "=r"(control));
	return control;
}

HIDDEN _Noreturn void context_exit(void *to, struct rt_worker *worker) __asm__("rt_context_exit");

#define tls_load(variable, result)                                         \
	__asm__ volatile("adrp %0, :gottprel:" #variable "\n\t"            \
			 "ldr %0, [%0, #:gottprel_lo12:" #variable "]\n\t" \
			 "mrs x16, tpidr_el0\n\t"                          \
			 "ldr %0, [x16, %0]"                               \
			 : "=&r"(result)                                   \
			 :                                                 \
			 : "x16")

static inline char *interrupted_sp(const ucontext_t *context)
{
	return (char *)context->uc_mcontext.sp;
}

#endif

/* A context that calls entry(worker, argument), with a null frame beneath it. */
static ALWAYS_INLINE void *context_make(char *top, context_entry *entry, void *argument,
					uint64_t fp_control)
{
	struct saved_context *frame = (struct saved_context *)(top - 16) - 1;

	*frame = (struct saved_context){
		.fp_control = fp_control,
		.entry = entry,
		.argument = argument,
		.return_address = rt_context_start,
	};
	return frame;
}

#endif
