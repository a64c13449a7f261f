/*
 * How a coroutine library reports to grunning: attach each kernel thread, make a task for each
 * green thread, and call grunning_switch() just before each switch of stacks.
 *
 * Every task has one owner at a time: the kernel thread that runs it, or else whoever has the right
 * to make it run. The library's own locks decide that, and order one owner's calls before the next
 * owner's. Calls marked "owner" are for that thread alone. None but attach calls malloc().
 */
#ifndef GRUNNING_EMBED_H
#define GRUNNING_EMBED_H

#include <grunning/grunning.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Makes the calling kernel thread a worker, with no task. It is detached when it exits, at the
 * latest. -EEXIST, -ENOMEM, -EINVAL (GRUNNING_CLOCK or GRUNNING_CPU_CLOCK has an unknown value).
 */
int grunning_worker_attach(void);

/* -EINVAL if it is not attached, -EBUSY if it has a task. */
int grunning_worker_detach(void);

/* Optional. With no task, says whether the worker is idle or scheduling. A switch ends idleness. */
void grunning_worker_idle(bool idle);

/* Optional. How many tasks can run at once, for metrics and `grunning top`; 0 for no runtime. */
void grunning_set_processors(unsigned count);

struct grunning_task_opts {
	size_t size;
	const char *name;
	grunning_account *account; /* NULL: the caller's. The task holds a reference to it. */
};

/*
 * A new task, runnable and owned by the caller. `opts` may be NULL. Pair with
 * grunning_task_destroy(). -EINVAL, -ENAMETOOLONG, -ENOMEM.
 */
int grunning_task_create(grunning_task **out, const struct grunning_task_opts *opts);

/* Create and switch in one, for a green thread that is already running on this worker. */
int grunning_task_adopt(grunning_task **out, const struct grunning_task_opts *opts);

/*
 * Accounts for a switch, on a worker that owns `next`. The current task, if there is one, goes to
 * the state `why`: anything but RUNNING and SYSCALL. `next` may be NULL, for the scheduler's own
 * code, and need not have been marked ready. Does nothing if `next` is current. A worker has one
 * scheduler: do not call this from a green thread of another.
 */
void grunning_switch(grunning_task *next, enum grunning_state why);

/* Owner, optional. Ends a wait, so that the time until the switch counts as RUNNABLE. */
void grunning_task_ready(grunning_task *task);

/* Owner, optional. Makes a task that is off the CPU wait, for a GRUNNING_WAIT_* reason. */
void grunning_task_wait(grunning_task *task, enum grunning_state reason);

/* Owner. Stops the task's clocks, which stay readable. Does nothing if they are stopped. */
void grunning_task_exit(grunning_task *task);

/* Owner. Exits the task if need be, and frees it. */
void grunning_task_destroy(grunning_task *task);

/* Bracket a blocking call of the current task. Its CPU time is charged; its wall time is not. */
void grunning_syscall_begin(void);
void grunning_syscall_end(void);

/* Owner. -ENAMETOOLONG past GRUNNING_TASK_NAME_MAX. */
int grunning_task_set_name(grunning_task *task, const char *name);

/* Owner. Unlike a snapshot, these two are safe in a handler for a crash. */
const char *grunning_task_name(const grunning_task *task);
grunning_account *grunning_task_account(const grunning_task *task);

/*
 * Owner, optional. Tells profilers where the task's stack is. If `saved_sp` is not NULL, then while
 * the task is switched out its stack can be unwound from the stack pointer *saved_sp and `pc`.
 */
void grunning_task_set_stack(grunning_task *task, void *low, void *high, void *const *saved_sp,
			     const void *pc);

/*
 * Each task comes with this much room for its library, aligned to a cache line, so that a green
 * thread needs no allocation of its own. The room is not cleared. It stays mapped for good: after
 * the task is destroyed it holds what it held, or zeros, or the data of a newer task.
 */
#define GRUNNING_TASK_DATA_SIZE 256
void *grunning_task_data(grunning_task *task);

/*
 * Calls `visit` for each task of the process until it returns non-zero, and returns that. Tasks
 * that are created or destroyed meanwhile may or may not be seen. Takes no lock.
 */
int grunning_task_foreach(int (*visit)(grunning_task *task, void *arg), void *arg);

/*
 * For libraries that enforce budgets and weights.
 */

struct grunning_policy {
	size_t size;
	uint64_t budgets;     /* accounts that have one */
	uint64_t weights;     /* likewise */
	uint64_t exhaustions; /* limits that were ever found spent */
};

int grunning_policy_read(struct grunning_policy *out);

/* grunning_budget_check() of the task's account. From any thread, even if the task is gone. */
int64_t grunning_task_budget(const grunning_task *task);

/* Owner. The weight that the task counts for, and this much room, at first zero, in its account. */
#define GRUNNING_SHARE_SIZE 64
void *grunning_task_share(const grunning_task *task, unsigned *weight);

/*
 * For libraries that stop threads from a signal handler. The handler may call grunning_switch() and
 * block if this is true, and if it did not interrupt one of the calls above.
 */
bool grunning_interruptible(void);

#ifdef __cplusplus
}
#endif

#endif
