/* The signal sampler's source: a timer on each thread's CPU clock, which sends it SIGPROF. */
#ifndef GRUNNING_AGENT_TIMERS_H
#define GRUNNING_AGENT_TIMERS_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* Gives a timer to each thread that there is. Pair with timers_stop(). -EAGAIN, -ENOSYS. */
int timers_start(int64_t period_ns);
void timers_stop(void);

/* In the child of a fork, which inherits no timers. */
void timers_forget(void);

/*
 * Threads come and go: either each one tells us, or someone scans for them now and then. These do
 * nothing unless the timers have been started.
 */
void timers_add_self(uintptr_t routine);
void timers_remove_self(void);
void timers_scan(void);

/* For the signal handler: whether the signal is ours, and the CPU time that it stands for, or 0. */
bool timers_sent(const siginfo_t *info);
uint64_t timers_weight(const siginfo_t *info);
void timers_disarm(const siginfo_t *info);

#endif
