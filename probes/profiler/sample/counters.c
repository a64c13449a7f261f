/* Opening an event on all the threads of a process. */
#include "probes/profiler/sample/counters.h"

#include "probes/profiler/agent/threads.h"
#include "probes/stacks/symbolize/array.h"

#include <signal.h>
#include <sys/ioctl.h>

static int append(int number, void *arg)
{
	struct counters *list = arg;

	if (!GROW(list->fds, list->count, list->capacity))
		return -ENOMEM;
	list->fds[list->count++] = number;
	return 0;
}

int counters_open(struct counters *counters, const struct perf_event_attr *attr, int pid, int cpu)
{
	struct counters tids = { 0 };
	size_t before = counters->count;
	char folder[32];

	/* List first: a thread born after its parent has the event would be counted twice. */
	snprintf(folder, sizeof(folder), "/proc/%d/task", pid);

	int error = threads_visit(folder, append, &tids);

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
