/* Finds out whether a sampler works by trying it, wherever that is safe. */
#include "probes/profiler/sample/check.h"

#include "probes/profiler/sample/bpf.h"
#include "probes/profiler/sample/event.h"

#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

const char *const sampler_names[] = { "bpf", "perf", "signal", "auto", NULL };

static int check_bpf(const struct sampled_event *event, struct problem *why)
{
	struct bpf_sampler *sampler;
	int error = bpf_sampler_open(&sampler, &(struct bpf_sampler_options){ .period = 1 }, why);

	if (error)
		return error;
	bpf_sampler_close(sampler);
	return event_check(event, why);
}

/* Before Linux 5.19, a perf event's SIGTRAP kills a thread that has it blocked, as libc at times
 * does. */
static bool blocked_trap_is_fatal(void)
{
	struct utsname system = { 0 };

	uname(&system);
	return strverscmp(system.release, "5.19") < 0;
}

static int check_perf(const struct sampled_event *event, struct problem *why)
{
	struct perf_event_attr attr = counters_trap_attr(event, event_period(event, 1), 0);

	if (event_is_kernel_only(event))
		return fail(why, -ENOTSUP, "it cannot see %s, which happens in the kernel",
			    event->name);
	if (blocked_trap_is_fatal())
		return fail(why, -ENOTSUP,
			    "it needs Linux 5.19; before that its signal can kill the program");
	if (syscall_is_fatal(SYS_perf_event_open))
		return event_explain(-EPERM, why);
	attr.disabled = 1;

	int fd = event_open(&attr, 0, -1);

	return fd < 0 ? event_explain(fd, why) : close(fd);
}

static int check_signal(const struct sampled_event *event, struct problem *why)
{
	timer_t timer;

	if (!event->is_time)
		return fail(why, -ENOTSUP, "it samples only CPU time, not %s", event->name);
	if (timer_create(CLOCK_THREAD_CPUTIME_ID, &(struct sigevent){ .sigev_notify = SIGEV_NONE },
			 &timer))
		return fail(why, -errno, "cannot make a CPU timer: %s", strerror(errno));
	return timer_delete(timer);
}

int sampler_check(enum sampler sampler, const struct sampled_event *event, struct problem *why)
{
	if (sampler == SAMPLER_BPF)
		return check_bpf(event, why);
	return sampler == SAMPLER_PERF ? check_perf(event, why) : check_signal(event, why);
}
