/* The monitor and the housekeeping thread. */
#ifndef GRT_BACKGROUND_H
#define GRT_BACKGROUND_H

#include "runtime/core/runtime.h"

/* Watches the processors, and returns when it sees no thread alive. */
void rt_monitor(void);

/* The thread for work that can block, which the monitor may not do. */
int rt_housekeeping_start(void);
void rt_housekeeping_stop(void);

#endif
