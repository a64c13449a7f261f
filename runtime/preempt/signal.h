/* The runtime's two signals: one that parks and stops threads, and SIGSEGV for stack overflows. */
#ifndef GRT_SIGNAL_H
#define GRT_SIGNAL_H

#include "runtime/runtime.h"

int rt_signals_install(void);
void rt_signals_restore(void);

/* Called by each worker: its signal stack, its mask and its CPU-time timer. */
int rt_signals_attach(struct worker *worker);
void rt_signals_detach(struct worker *worker);

/* Whether this kernel raises a CPU timer's signal only on the way back to user mode. */
bool rt_kernel_can_park(void);

/* Has a worker that has overstayed parked at the next kernel tick that finds it on a CPU. */
void rt_park_soon(struct worker *worker);

/* Interrupts a worker now, so that it sees a scan or an eviction. */
void rt_signal_send(struct worker *worker);

#endif
