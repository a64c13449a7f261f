/* A thread's beginning and end. */
#ifndef GRT_THREAD_H
#define GRT_THREAD_H

#include "runtime/runtime.h"

/* Called by rt_context_start, on the new stack, with the worker's processor locked. */
HIDDEN _Noreturn void rt_thread_main(struct worker *worker, grt_thread *self);

/* Spawned and not yet ended. Exact if the caller holds every processor's lock. */
uint64_t rt_threads_alive(void);

/* Runs the destructors of the caller's per-thread storage, and frees it. */
void rt_keys_destroy(grt_thread *self);

#endif
