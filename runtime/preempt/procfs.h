/* What the monitor asks of /proc. Nothing here allocates. */
#ifndef GRT_PROCFS_H
#define GRT_PROCFS_H

#include <stdbool.h>
#include <sys/types.h>

/* Whether it is blocked, and not merely waiting for a CPU. True if /proc cannot say. */
bool rt_kernel_thread_sleeps(pid_t tid);

struct blocked_call {
	long number;
	unsigned long args[4];
};

/* The system call in which it is blocked. False if it is in none, or /proc cannot say. */
bool rt_kernel_thread_call(pid_t tid, struct blocked_call *call);

/* Of the whole process; 0 if /proc cannot say. */
long rt_kernel_thread_count(void);

#endif
