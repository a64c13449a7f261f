/* Telling a stack overflow from any other fault. */
#ifndef GRT_OVERFLOW_H
#define GRT_OVERFLOW_H

#include "runtime/runtime.h"

/* For SIGSEGV's handler. `thread` may be NULL. */
void rt_die_if_overflowed(const grt_thread *thread, const char *address, const char *sp);

#endif
