/* Preemption, for the monitor, the workers and scans. retake.c has the protocol. */
#ifndef GRT_PREEMPT_H
#define GRT_PREEMPT_H

#include "runtime/core/runtime.h"

/* One tick's work on a processor. Returns the longest that the monitor should then sleep. */
int64_t rt_retake(struct processor *proc, int64_t now);

/* The same for all: after a forced preemption, the next thread may at once block on a lock. */
int64_t rt_watch_preemptions(int64_t now);

/*
 * Has the likely holder run next on the blocked worker's processor. True if the worker will make
 * way by itself; otherwise the caller takes the processor.
 */
bool rt_boost_lock_holder(struct processor *proc, struct rt_worker *blocked);

/* At each tick: lets preempted threads that the policy holds back run for those that they block. */
void rt_run_lock_holders(int64_t now);

/* Whether it is blocked, and not merely waiting for a CPU. True if /proc cannot say. */
bool rt_kernel_thread_sleeps(pid_t tid);

int rt_signals_install(void);
void rt_signals_restore(void);

/* Called by each worker: its signal stack, its mask and its CPU-time timer. */
int rt_signals_attach(struct rt_worker *worker);
void rt_signals_detach(struct rt_worker *worker);

/* Whether this kernel raises a CPU timer's signal only on the way back to user mode. */
bool rt_kernel_can_preempt(void);

/* Arms the worker's timer. At its next kernel tick on a CPU, it is preempted if that is due. */
void rt_preempt_arm(struct rt_worker *worker);

/* Interrupts a worker now, so that it sees a scan or an eviction. */
void rt_signal_send(struct rt_worker *worker);

/* For the handler: blocks for as long as a scan wants the worker's thread stopped. */
void rt_stop_if_scanned(struct rt_worker *worker);

/* After a resume or a start of the world: makes every stopped worker check again. */
void rt_release_stopped(void);

#endif
