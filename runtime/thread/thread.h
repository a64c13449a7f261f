/* A thread's beginning and end. */
#ifndef GRT_THREAD_H
#define GRT_THREAD_H

#include "runtime/core/runtime.h"

/* The outermost function on each thread's stack. */
_Noreturn void rt_thread_main(void *thread);

/* Runs the destructors of the caller's per-thread storage, and frees it. */
void rt_keys_destroy(grt_thread *self);

#endif
