/* The registers of another process's kernel thread. */
#ifndef GRUNNING_PROBES_INSPECT_KERNEL_H
#define GRUNNING_PROBES_INSPECT_KERNEL_H

#include "probes/stacks/unwind/registers.h"

#include <stdbool.h>
#include <sys/types.h>

/* What the kernel tells of a blocked thread without disturbing it: only its PC and SP. */
struct blocked_thread {
	struct registers registers;
	bool survives_stop; /* its call would be restarted, and not fail with EINTR */
	char text[256];	    /* the same for as long as it stays in that call */
};

/* False if the thread is on a CPU, or wants one. */
bool thread_is_blocked(pid_t pid, pid_t tid, struct blocked_thread *out);

struct stopped_thread {
	pid_t tid;
	int signal; /* that arrived meanwhile, and is owed to the thread */
	struct registers registers;
};

/* Pair with thread_release(), and do little in between. -EPERM (as under a debugger), -ESRCH. */
int thread_stop(pid_t tid, struct stopped_thread *out);
void thread_release(const struct stopped_thread *stop);

#endif
