/* perf events: from a name to what the kernel wants, and from a refusal to a reason. */
#include "probes/profiler/sample/event.h"

#include "base/compiler.h"
#include "base/file.h"
#include "base/syscall.h"
#include "probes/profiler/agent/threads.h"
#include "probes/stacks/symbolize/array.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

/* Not pfmlib_perf_event.h, which brings its own, older, copy of the kernel's header. */
#include <perfmon/pfmlib.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

struct pfm_encoding {
	struct perf_event_attr *attr;
	char **canonical_name;
	size_t size;
	int index, cpu, flags, padding;
};

const char *const common_events[] = {
	DEFAULT_EVENT,	"cpu-clock",	    "page-faults",    "minor-faults",
	"major-faults", "context-switches", "cpu-migrations", "cycles",
	"instructions", "cache-misses",	    "branch-misses",  NULL,
};

static void start_libpfm(void)
{
	pfm_initialize(); /* If it fails, so does each call after it. */
}

static bool is_software(const struct sampled_event *event, unsigned config)
{
	return event->attr.type == PERF_TYPE_SOFTWARE && event->attr.config == config;
}

static int encode(struct sampled_event *event, const char *name)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct pfm_encoding encoding = { .attr = &event->attr, .size = sizeof(encoding) };
	int status = PFM_SUCCESS;

	*event = (struct sampled_event){ .attr.size = sizeof(event->attr) };
	if (!memccpy(event->name, name, '\0', sizeof(event->name)))
		return PFM_ERR_NOTFOUND;
	/* The default must work where perf is switched off, and there libpfm4 knows no names. */
	if (strcmp(name, DEFAULT_EVENT) == 0) {
		event->attr.type = PERF_TYPE_SOFTWARE;
		event->attr.config = PERF_COUNT_SW_TASK_CLOCK;
	} else {
		pthread_once(&once, start_libpfm);
		status = pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT,
						   &encoding);
	}
	event->is_time = is_software(event, PERF_COUNT_SW_TASK_CLOCK) ||
			 is_software(event, PERF_COUNT_SW_CPU_CLOCK);
	return status;
}

static int try_event(const struct sampled_event *event)
{
	struct perf_event_attr attr = event->attr;

	if (attr.type == PERF_TYPE_TRACEPOINT)
		return -EPROTOTYPE;
	if (syscall_is_fatal(SYS_perf_event_open))
		return -EPERM;
	attr.disabled = attr.exclude_hv = 1;
	attr.exclude_kernel |= !event_is_kernel_only(event);
	attr.sample_period = event_period(event, 1);

	int fd = event_open(&attr, 0, -1);

	return fd < 0 ? fd : close(fd);
}

static void list_working_events(char *list, size_t size)
{
	size_t length = snprintf(list, size, DEFAULT_EVENT); /* The signal sampler has this one. */
	struct sampled_event event;

	for (const char *const *name = common_events + 1; *name && length < size; name++)
		if (encode(&event, *name) == PFM_SUCCESS && try_event(&event) == 0)
			length += snprintf(list + length, size - length, ", %s", *name);
}

int event_parse(struct sampled_event *event, const char *name, struct problem *why)
{
	if (!name)
		name = DEFAULT_EVENT;

	int status = encode(event, name);
	char working[200];

	if (status == PFM_SUCCESS)
		return 0;
	list_working_events(working, sizeof(working));
	return fail(why, -ENOENT, "unknown event '%.100s' (%s); these work here: %s", name,
		    pfm_strerror(status), working);
}

int event_check(const struct sampled_event *event, struct problem *why)
{
	int error = try_event(event);
	struct problem cause;
	char working[200];

	if (!error)
		return 0;
	if (error == -ENOENT || error == -EOPNOTSUPP || error == -ENODEV) {
		error = -ENOENT;
		problem_set(&cause, "this machine has no hardware counter for it, as is usual in a "
				    "virtual machine");
	} else if (error == -EPROTOTYPE) {
		error = -ENOTSUP;
		problem_set(&cause, "it is a tracepoint, and only counters can be sampled");
	} else if (error == -EACCES && event_is_kernel_only(event)) {
		problem_set(&cause, "it happens in the kernel, which only root may sample");
	} else {
		event_explain(error, &cause);
	}
	list_working_events(working, sizeof(working));
	return fail(why, error, "cannot sample %s: %s; these work here: %s", event->name,
		    cause.text, working);
}

uint64_t event_period(const struct sampled_event *event, int frequency)
{
	bool is_cycle_like = event->attr.type == PERF_TYPE_HARDWARE &&
			     (event->attr.config == PERF_COUNT_HW_CPU_CYCLES ||
			      event->attr.config == PERF_COUNT_HW_INSTRUCTIONS);
	int64_t per_second = event->attr.type == PERF_TYPE_SOFTWARE ? 10000
			     : is_cycle_like			    ? 2000000000
								    : 10000000;

	/* An odd period is less likely to keep step with a loop. */
	return event->is_time ? SECOND / frequency : per_second / frequency | 1;
}

bool event_is_kernel_only(const struct sampled_event *event)
{
	return event->attr.exclude_user || is_software(event, PERF_COUNT_SW_CONTEXT_SWITCHES) ||
	       is_software(event, PERF_COUNT_SW_CPU_MIGRATIONS);
}

bool syscall_is_fatal(long number)
{
	int status = -1;

	if (!is_under_seccomp())
		return false;

	/* No handlers of fork() run, and no SIGCHLD is sent: the program does not see this child.
	 */
	long child = raw_syscall3(SYS_clone, 0, 0, 0);

	if (!child) {
		raw_syscall3(SYS_prctl, PR_SET_DUMPABLE, 0, 0);
		raw_syscall(SYS_rt_sigaction, SIGSYS, (long)(long[4]){ 0 }, 0, 8, 0, 0);
		raw_syscall3(number, 0, 0, 0);
		raw_syscall3(SYS_exit_group, 0, 0, 0);
	}
	if (child > 0)
		TEMP_FAILURE_RETRY(waitpid((pid_t)child, &status, __WALL));
	return status != 0;
}

int64_t monotonic_namespace_offset(void)
{
	char text[256], *end;

	if (!read_small_file("/proc/self/timens_offsets", text, sizeof(text)))
		return 0;

	int64_t seconds = strtoll(text + strcspn(text, " "), &end, 10);

	return seconds * SECOND + strtoll(end, NULL, 10);
}

int event_open(const struct perf_event_attr *attr, int tid, int cpu)
{
	int fd = (int)syscall(SYS_perf_event_open, attr, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

int event_explain(int error, struct problem *why)
{
	char text[16];
	long paranoia = read_small_file("/proc/sys/kernel/perf_event_paranoid", text, sizeof(text))
				? strtol(text, NULL, 10)
				: 0;

	if (error == -EACCES && paranoia > 2) /* Debian's and Ubuntu's kernels have these levels. */
		return fail(why, error,
			    "kernel.perf_event_paranoid is %ld, and perf needs 2 or less, or root; "
			    "CAP_PERFMON is not enough",
			    paranoia);
	if (error == -EACCES)
		return fail(why, error,
			    "perf is refused: only a process's own user and root may "
			    "sample it");
	if (error == -EPERM || error == -ENOSYS)
		return fail(why, error,
			    "perf_event_open() is refused, as in most containers; allow "
			    "it in the seccomp profile, or add CAP_PERFMON");
	if (error == -E2BIG)
		return fail(
			why, error,
			"it would take a descriptor from the program for each of its many threads");
	if (error == -EMFILE)
		return fail(why, error, "too many threads for the limit on open files (ulimit -n)");
	return fail(why, error, "perf_event_open(): %s", strerror(-error));
}

static int append(int number, void *arg)
{
	struct counters *list = arg;

	if (!GROW(list->fds, list->count, list->capacity))
		return -ENOMEM;
	list->fds[list->count++] = number;
	return 0;
}

int counters_add(struct counters *counters, int fd)
{
	return append(fd, counters);
}

int counters_open(struct counters *counters, const struct perf_event_attr *attr, int pid, int cpu)
{
	struct counters tids = { 0 };
	size_t before = counters->count;
	char folder[32];

	/* List first: a thread born after its parent has the event would be counted twice. */
	snprintf(folder, sizeof(folder), "/proc/%d/task", pid);

	int error = threads_visit(folder, append, &tids);

	if (counters->limit && before + tids.count > counters->limit)
		error = -E2BIG;
	for (size_t i = 0; !error && i < tids.count; i++) {
		/* In another pid namespace's /proc, the numbers mean other processes. */
		if (tgkill(pid, tids.fds[i], 0) && errno == ESRCH)
			continue;

		int fd = event_open(attr, tids.fds[i], cpu);

		if (fd < 0)
			error = fd == -ESRCH ? 0 : fd;
		else if ((error = append(fd, counters)))
			close(fd);
		/* At once: a thread that is born before this inherits the event without it. */
		else if (counters->program && ioctl(fd, PERF_EVENT_IOC_SET_BPF, counters->program))
			error = -errno;
	}
	free(tids.fds);
	return error || counters->count > before ? error : -ESRCH;
}

void counters_enable(const struct counters *counters)
{
	for (size_t i = 0; i < counters->count; i++)
		ioctl(counters->fds[i], PERF_EVENT_IOC_ENABLE, 0);
}

void counters_close(struct counters *counters)
{
	/* A forked child may hold the descriptors too, and then closing alone stops nothing. */
	for (size_t i = 0; i < counters->count; i++)
		ioctl(counters->fds[i], PERF_EVENT_IOC_DISABLE, 0);
	for (size_t i = 0; i < counters->count; i++)
		close(counters->fds[i]);
	free(counters->fds);
	*counters = (struct counters){ 0 };
}

struct perf_event_attr counters_trap_attr(const struct sampled_event *event, uint64_t period,
					  uint64_t cookie)
{
	struct perf_event_attr attr = event->attr;

	attr.sample_period = period;
	attr.inherit = attr.inherit_thread = 1;
	attr.sigtrap = attr.remove_on_exec = 1;
	attr.sig_data = cookie;
	/* Even for root: a signal from kernel mode could interrupt a call or outlive an exec. */
	attr.exclude_kernel = attr.exclude_hv = 1;
	return attr;
}
