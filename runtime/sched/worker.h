/* Kernel threads: starting and stopping them, and the spares among them. */
#ifndef GRT_WORKER_H
#define GRT_WORKER_H

#include "runtime/runtime.h"

/* Starts a worker, and waits until it is a spare. One caller at a time. */
int rt_worker_start(void);

/* Ends all workers, once no thread is left. */
void rt_workers_stop(void);

/* A sleeping spare for the caller to grant a processor, or NULL. Safe in our signal handler. */
struct worker *rt_spare_take(void);

/* Whether the keeper should start another. */
bool rt_spares_are_low(void);

/* Whether no more can be started, for the cap or for the system's limits. */
bool rt_spares_are_out(void);

#endif
