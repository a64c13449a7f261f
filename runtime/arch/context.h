/*
 * Switching stacks. A thread that is not running is one pointer, to this frame on its own stack:
 *
 *     high  | the caller's frames   |
 *           | return address        |
 *     sp -> | callee-saved registers|
 *           | floating-point control|  in the red zone on x86-64; at sp on arm64
 */
#ifndef GRT_CONTEXT_H
#define GRT_CONTEXT_H

#include "base/list.h"
#include "base/spinlock.h"

#include <ucontext.h>

/* The first function of a new context. It must not return. */
typedef void context_entry(void *argument);

/* A thread starts like this, so one pointer serves for it, for its link and for a switch to it. */
struct context {
	struct link link;
	void *sp;
};

/* What a switch writes once it is on the new stack. A struct rt_worker starts like this. */
struct arrival {
	struct context *context; /* becomes `to` */
	void *unused;
	bool inside; /* is cleared last */
};

/*
 * Saves the caller in the context `save`, and resumes the context `to`. On that stack it releases
 * `lock` and fills in `arrival`, so nothing is left for the resumed thread to do, and a public call
 * can end by jumping here.
 *
 * The CPU predicts a return to wherever the other thread made its call. If we made ours elsewhere,
 * that miss costs more than the switch. So we then leave by an indirect jump, which is predicted
 * from history. Where threads share their code, it is a plain return.
 */
HIDDEN void rt_context_switch(void *arrival, void *to, spinlock *lock, void *save);

/*
 * The same, to a context that has never run. Neither this nor context_exit() disturbs the CPU's
 * prediction of returns, so a thread that ends by resuming its starter costs no misprediction.
 */
HIDDEN void rt_context_enter(void *arrival, void *to, spinlock *lock, void *save);

/* Saves the caller in *save, so that its stack can be walked, and calls fn(arg) on that stack. */
HIDDEN void rt_context_save(void **save, void (*fn)(void *), void *arg);

/* Calls fn(arg) on our own stack, such that an unwinder takes `saved` for the caller. */
HIDDEN void rt_context_pose(void *saved, void (*fn)(void *), void *arg);

/* For a public call with work to do after a switch: fn(a, b, c, d), and that way of returning. */
typedef int switching_fn(void *a, void *b, void *c, int64_t d);

HIDDEN int rt_call_switching(void *a, void *b, void *c, int64_t d, switching_fn *fn);

/* Where a saved context stands, for unwinders; and where a new one begins. */
extern HIDDEN const char rt_context_pc[], rt_context_start[];

#ifdef __x86_64__

#define RED_ZONE_USED 8

/* In two parts, because a load cannot take its bytes from two stores that are still in flight. */
struct fp_control {
	uint32_t mxcsr;
	uint16_t x87;
};

static ALWAYS_INLINE void fp_control_save(struct fp_control *control)
{
	__asm__ volatile("stmxcsr %0\n\tfnstcw %1" : "=m"(control->mxcsr), "=m"(control->x87));
}

static ALWAYS_INLINE void fp_control_copy(struct fp_control *to, const struct fp_control *from)
{
	to->mxcsr = load(from->mxcsr);
	to->x87 = load(from->x87);
}

struct saved_context {
	struct fp_control fp_control; /* below the saved pointer */
	void *r15, *r14;
	context_entry *entry; /* r13 */
	void *argument /* r12 */, *rbx, *frame_pointer;
	const void *return_address;
};

/* rt_context_switch(), with nothing saved. */
static ALWAYS_INLINE _Noreturn void context_exit(void *arrival, void *to, spinlock *lock)
{
	__asm__ volatile("jmp rt_context_exit" : : "D"(arrival), "S"(to), "d"(lock) : "memory");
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

#define RED_ZONE_USED 0

struct fp_control {
	uint64_t fpcr;
};

struct saved_context {
	struct fp_control fp_control;
	uint64_t padding;
	double d8_to_d15[8];
	void *argument;	      /* x19 */
	context_entry *entry; /* x20 */
	void *x21_to_x28[8], *frame_pointer;
	const void *return_address;
};

static ALWAYS_INLINE void fp_control_save(struct fp_control *control)
{
	__asm__ volatile("mrs %0, fpcr" : "=r"(control->fpcr));
}

static ALWAYS_INLINE void fp_control_copy(struct fp_control *to, const struct fp_control *from)
{
	*to = *from;
}

HIDDEN _Noreturn void context_exit(void *arrival, void *to,
				   spinlock *lock) __asm__("rt_context_exit");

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

/* A context that calls entry(argument), with a null frame beneath it. */
static ALWAYS_INLINE void *context_make(char *top, context_entry *entry, void *argument,
					const struct fp_control *fp_control)
{
	struct saved_context *frame = (struct saved_context *)(top - 16) - 1;

	fp_control_copy(&frame->fp_control, fp_control);
	frame->entry = entry;
	frame->argument = argument;
	frame->frame_pointer = NULL;
	frame->return_address = rt_context_start;
	return (char *)frame + RED_ZONE_USED;
}

#endif
