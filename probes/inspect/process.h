/* Another process as the kernel shows it: its memory, its threads and who may see them. */
#ifndef GRUNNING_PROBES_INSPECT_PROCESS_H
#define GRUNNING_PROBES_INSPECT_PROCESS_H

#include "base/intern.h"
#include "base/problem.h"

#include <stdbool.h>
#include <sys/types.h>

struct remote_process {
	pid_t pid;
	int64_t started;	 /* tells the process from a later one with its id */
	int64_t monotonic_ahead; /* of our CLOCK_MONOTONIC, in a time namespace */
	char command[1024];	 /* with spaces between the words */
};

/* `pid` may be the id of any of its threads. There is nothing to release. -ESRCH, -EPERM. */
int remote_open(struct remote_process *out, pid_t pid, struct problem *why);

/* False once its id names no process, or a later one. */
bool remote_exists(const struct remote_process *process);

/* All of `size` bytes, or -EFAULT, -ESRCH, -EPERM. */
int remote_read(const struct remote_process *process, uintptr_t address, void *out, size_t size);
#define remote_get(process, address, out) remote_read(process, address, out, sizeof(*(out)))

/* Maps the ids by which the process knows its threads to ours. Pair with intern_clear(). */
int remote_map_threads(const struct remote_process *process, struct intern *tids);

/* Our id for a thread in that map, or 0. */
pid_t remote_thread_id(const struct intern *tids, pid_t theirs);

/* A thread's CPU clock, as of the kernel's last tick or switch; 0 if it cannot be read. */
int64_t remote_thread_cpu(const struct remote_process *process, pid_t tid);

/* What Yama forbids on this machine, beyond other users' processes; NULL if nothing. */
const char *target_permission_advice(void);

#endif
