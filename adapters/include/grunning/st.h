/*
 * Accounting for State Threads. Link with `pkg-config --libs grunning-st`.
 *
 * A thread names itself with grunning_task_set_name(grunning_task_self(), name).
 */
#ifndef GRUNNING_ST_H
#define GRUNNING_ST_H

#include <grunning/embed.h>
#include <st.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Call it in place of st_init(), or after it. The caller becomes the task "main". It takes two of
 * the library's keys and both switch callbacks: ones that were set before are still called, and
 * ones that are set later must call those that they replace.
 *
 * Returns 0, or -EEXIST (the kernel thread is attached already), -EAGAIN (no keys are left), or an
 * error of st_init() or grunning_worker_attach().
 */
int grunning_st_init(void);

/*
 * As st_thread_create(), NULL and errno included. The thread inherits the caller's account, and is
 * billed from its first instruction. One from st_thread_create() itself inherits nothing, and is
 * billed from the end of its first wait, because the library says nothing of it until then.
 */
st_thread_t grunning_st_thread_create(void *(*start)(void *arg), void *arg, int joinable,
				      int stack_size);

#ifdef __cplusplus
}
#endif

#endif
