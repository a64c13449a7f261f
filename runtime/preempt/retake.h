/* The monitor's decisions about one processor. */
#ifndef GRT_RETAKE_H
#define GRT_RETAKE_H

#include "runtime/runtime.h"

/* One tick's work. Returns the longest that the monitor should wait before the next. */
int64_t rt_oversee(struct proc *proc, int64_t now);

#endif
