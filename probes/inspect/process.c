/* Another process, through /proc and process_vm_readv(). */
#include "probes/inspect/process.h"

#include "base/proc.h"
#include "base/time.h"

#include <dirent.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>

static bool read_proc(pid_t pid, const char *name, char *text, size_t size)
{
	char path[96];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	return read_small_file(path, text, size);
}

/* The last number on the line that starts with `key`, or `otherwise`. */
static long last_number(const char *text, const char *key, long otherwise)
{
	const char *line = strstr(text, key);

	if (!line)
		return otherwise;

	const char *end = strchrnul(line + 1, '\n');

	while (end > line && end[-1] != '\t' && end[-1] != ' ')
		end--;
	return strtol(end, NULL, 10);
}

static int64_t start_time(pid_t pid)
{
	struct proc_stat stat;

	return proc_read_stat(pid, 0, &stat) ? stat.start_time : -1;
}

static int64_t monotonic_offset(pid_t pid)
{
	char text[256], *end;

	if (!read_proc(pid, "timens_offsets", text, sizeof(text)) ||
	    strncmp(text, "monotonic", strlen("monotonic")) != 0)
		return 0;

	int64_t seconds = strtoll(text + strlen("monotonic"), &end, 10);

	return seconds * SECOND + strtoll(end, NULL, 10);
}

static void read_command(struct remote_process *process)
{
	char *text = process->command;

	read_proc(process->pid, "cmdline", text, sizeof(process->command) - 1);
	for (; text[0] || text[1]; text++)
		if (!*text)
			*text = ' ';
}

const char *target_permission_advice(void)
{
	char scope[8] = "";

	read_small_file("/proc/sys/kernel/yama/ptrace_scope", scope, sizeof(scope));
	switch (scope[0]) {
	case '1':
		return "kernel.yama.ptrace_scope is 1, so only root may look, unless the process "
		       "calls prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY)";
	case '2':
		return "kernel.yama.ptrace_scope is 2, so only root (CAP_SYS_PTRACE) may look";
	case '3':
		return "kernel.yama.ptrace_scope is 3, so nobody may look";
	default:
		return NULL;
	}
}

static int no_permission(pid_t pid, const char *status, struct problem *why)
{
	long owner = last_number(status, "\nUid:", geteuid());
	const char *yama = target_permission_advice();

	if (owner != geteuid() && geteuid() != 0)
		return fail(why, -EPERM,
			    "no permission to read process %d: it belongs to user %ld, and only "
			    "that user and root may look",
			    pid, owner);
	return fail(why, -EPERM, "no permission to read process %d: %s", pid,
		    yama ? yama
			 : "it is not dumpable, or a container denies ptrace; CAP_SYS_PTRACE "
			   "would allow it");
}

int remote_open(struct remote_process *out, pid_t pid, struct problem *why)
{
	char status[16384] = "", byte;

	if (pid <= 0 || (kill(pid, 0) && errno == ESRCH))
		return fail(why, -ESRCH, "there is no process %d", pid);
	read_proc(pid, "status", status, sizeof(status));
	pid = (pid_t)last_number(status, "\nTgid:", pid);
	*out = (struct remote_process){ .pid = pid };

	/* The kernel checks permission before it looks at the address. */
	int error = remote_get(out, 0, &byte);

	if (error == -ESRCH)
		return fail(why, error, "process %d has ended, or is part of the kernel", pid);
	if (error == -EPERM)
		return no_permission(pid, status, why);
	out->started = start_time(pid);
	out->monotonic_ahead = monotonic_offset(pid) - monotonic_offset(getpid());
	read_command(out);
	return 0;
}

bool remote_exists(const struct remote_process *process)
{
	return start_time(process->pid) == process->started;
}

int remote_read(const struct remote_process *process, uintptr_t address, void *out, size_t size)
{
	struct iovec ours = { out, size }, theirs = { (void *)address, size };
	ssize_t got = process_vm_readv(process->pid, &ours, 1, &theirs, 1, 0);

	if (got < 0 && errno == ESRCH)
		return -ESRCH;
	if (got < 0 && (errno == EPERM || errno == EACCES || errno == ENOSYS))
		return -EPERM;
	return got == (ssize_t)size ? 0 : -EFAULT;
}

static bool shares_our_pids(pid_t pid)
{
	char text[16384];

	return read_proc(pid, "status", text, sizeof(text)) &&
	       last_number(text, "\nNSpid:", pid) == pid;
}

int remote_map_threads(const struct remote_process *process, struct intern *tids)
{
	bool same_ids = shares_our_pids(process->pid);
	char name[64], text[16384];
	int index = 0;

	snprintf(name, sizeof(name), "/proc/%d/task", process->pid);

	DIR *folder = opendir(name);

	if (!folder)
		return -ESRCH;
	tids->value_size = 8;
	for (const struct dirent *entry; index >= 0 && (entry = readdir(folder));) {
		pid_t ours = (pid_t)strtol(entry->d_name, NULL, 10), theirs = ours;

		snprintf(name, sizeof(name), "task/%d/status", ours);
		if (!ours || (!same_ids && !read_proc(process->pid, name, text, sizeof(text))))
			continue;
		if (!same_ids)
			theirs = (pid_t)last_number(text, "\nNSpid:", ours);
		index = intern_add(tids, &theirs, sizeof(theirs));
		if (index >= 0)
			*(pid_t *)intern_value(tids, index) = ours;
	}
	closedir(folder);
	return index < 0 ? index : 0;
}

pid_t remote_thread_id(const struct intern *tids, pid_t theirs)
{
	int index = intern_find(tids, &theirs, sizeof(theirs));

	return index < 0 ? 0 : *(const pid_t *)intern_value(tids, index);
}

int64_t remote_thread_cpu(const struct remote_process *process, pid_t tid)
{
	char name[64], text[96];

	/* The kernel's encoding of a thread's clock, which only its own process may read. */
	if (process->pid == getpid())
		return read_clock((clockid_t)(~(unsigned)tid << 3 | 6));
	snprintf(name, sizeof(name), "task/%d/schedstat", tid);
	return read_proc(process->pid, name, text, sizeof(text)) ? strtoll(text, NULL, 10) : 0;
}
