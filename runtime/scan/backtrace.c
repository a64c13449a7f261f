/*
 * Walking a stopped thread's stack with libgcc's unwinder, which reads .eh_frame and so needs no
 * frame pointers. It can only walk its own caller, so rt_context_pose() presents the stopped thread
 * as that.
 */
#include "runtime/scan/scan.h"

#include <unwind.h>

struct backtrace_walk {
	void **addresses;
	int max;
	int count;
	int skip;	 /* frames of the walk itself */
	bool in_handler; /* ... and of our signal handler, up to the interrupted one */
};

static _Unwind_Reason_Code visit(struct _Unwind_Context *context, void *arg)
{
	struct backtrace_walk *walk = arg;
	int interrupted = 0;
	uintptr_t address = _Unwind_GetIPInfo(context, &interrupted);

	if (interrupted)
		walk->in_handler = false;
	if (walk->skip-- > 0 || walk->in_handler)
		return _URC_NO_REASON;
	if (!address || walk->count == walk->max)
		return _URC_END_OF_STACK;
	walk->addresses[walk->count++] = (void *)address;
	return _URC_NO_REASON;
}

static NOINLINE void walk_from_here(void *walk)
{
	_Unwind_Backtrace(visit, walk);
	__asm__ volatile(""); /* No tail call: the frames to skip are counted. */
}

/* The unwinder takes a lock at its first use, which must not be during a scan. */
__attribute__((constructor)) static void warm_up(void)
{
	walk_from_here(&(struct backtrace_walk){ 0 });
}

EXPORT int grt_backtrace(grt_thread *thread, void **addresses, int max)
{
	struct backtrace_walk walk = { .addresses = addresses, .max = max, .skip = 2 };

	if (!is_thread(thread) || max < 0 || (max && !addresses))
		return -EINVAL;
	if (thread == this_thread()) {
		walk_from_here(&walk);
		return walk.count;
	}
	if (!load(thread->suspends) && !rt_caller_stopped_world())
		return -EINVAL;
	if (!thread->stack || !max)
		return 0;
	if (thread->is_new) { /* It has yet to run; say where it will start. */
		addresses[0] = (void *)thread->fn;
		return 1;
	}

	char *sp = thread->sp;

	walk.in_handler = !WITH_TSAN && (sp < thread->stack->low || sp >= thread->stack->top);
	rt_context_pose(sp, walk_from_here, &walk);
	return walk.count;
}
