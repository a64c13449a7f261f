/* What every sampler produces, before it is unwound. The BPF program includes this too. */
#ifndef GRUNNING_AGENT_SAMPLE_H
#define GRUNNING_AGENT_SAMPLE_H

#include "probes/profiler/alloc/allocation.h"
#include "probes/stacks/unwind/registers.h"

#define SAMPLE_NAME_SIZE 64
#define SAMPLE_ACCOUNT_SIZE 1024
#define SAMPLE_KERNEL_DEPTH 64
#define SAMPLE_STACK_MAX 131072
#define SIGNAL_STACK_MAX 16384
#define SAMPLE_SECOND_MAX 32768

enum sample_thread {
	THREAD_PLAIN, /* a kernel thread that runs no green threads */
	THREAD_SCHEDULER,
	THREAD_GREEN,
};

enum sample_flags {
	SAMPLE_OFF_STACK = 1, /* a green thread, with the stack pointer outside its stack */
	SAMPLE_IN_HOOK = 2,   /* the innermost frame is the sampler's own */
	SAMPLE_NO_STACK = 4,
	SAMPLE_ALLOCATION = 8,
	SAMPLE_NOT_STARTED = 16, /* a wait of a thread that had yet to run, and so had no stack */
};

struct sample {
	__u64 time;	 /* CLOCK_MONOTONIC */
	__u64 weight;	 /* the nanoseconds, events or bytes that it stands for */
	__u64 count;	 /* the waits or allocations that it stands for; otherwise 1 */
	__u64 thread_id; /* a task's id, or a kernel thread's */
	__u64 stack_top; /* of a green thread's stack, if that is known */
	__u32 pid;	 /* as the recorder sees it; set by samplers outside the process */
	__u8 thread;	 /* an enum sample_thread */
	__u8 flags;
	__u8 reason; /* of a wait: an enum grunning_state */
	__u8 kernel_depth;

	/* Up to two pieces of stack, end to end, for a chain of calls that changes stacks. */
	__u32 stack_size, second_size;
	__u64 stack_start, second_start;

	struct registers registers;
	union {
		__u64 kernel_stack[SAMPLE_KERNEL_DEPTH];
		struct allocation allocation;
	};
	char name[SAMPLE_NAME_SIZE];
	char account[SAMPLE_ACCOUNT_SIZE];
	unsigned char stack[];
};

/*
 * How much to copy from a stack whose end is unknown. A pthread's stack ends just under its thread
 * pointer, and the main thread's where it began.
 */
static inline __u64 stack_size_guess(__u64 sp, __u64 thread_pointer, __u64 main_stack_top)
{
	if (thread_pointer - sp < SAMPLE_STACK_MAX)
		return thread_pointer - sp;
	if (main_stack_top - sp < SAMPLE_STACK_MAX)
		return main_stack_top - sp;
	return SAMPLE_STACK_MAX;
}

/* How much to copy, given a green thread's stack bounds, which may be 0. Adds to `flags`. */
static inline __u64 stack_size(__u64 sp, __u64 low, __u64 high, __u8 *flags, __u64 guess)
{
	if (!high)
		return guess;
	if (sp < low || sp > high) {
		*flags |= SAMPLE_OFF_STACK;
		return guess < SIGNAL_STACK_MAX ? guess : SIGNAL_STACK_MAX;
	}
	return high - sp < SAMPLE_STACK_MAX ? high - sp : SAMPLE_STACK_MAX;
}

#if defined(__x86_64__) || defined(BPF_FOR_x86_64)
#define UCONTEXT_SP 160
#else
#define UCONTEXT_SP 432
#endif

/*
 * If `sp` is on the signal stack from `low` to `high`, the stack pointer of the code that was
 * interrupted; or else 0. The kernel's ucontext_t lies under a save area whose size depends on the
 * CPU, and is known by its uc_stack, which describes this very stack.
 */
static inline __attribute__((always_inline)) __u64 interrupted_sp(__u64 sp, __u64 low, __u64 high,
								  __u64 (*word_at)(__u64 address))
{
	if (sp <= low || sp > high)
		return 0;
	for (__u64 depth = UCONTEXT_SP + 16; depth < SIGNAL_STACK_MAX; depth += 16) {
		__u64 context = (high & ~15ULL) - depth;

		if (context < sp)
			break;
		if (word_at(context + 16) == low && word_at(context + 32) == high - low)
			return word_at(context + UCONTEXT_SP);
	}
	return 0;
}

#endif
