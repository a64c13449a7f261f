/* The runtime's defaults and limits. */
#include "runtime/options.h"

#include "base/file.h"
#include "base/sized.h"
#include "runtime/core/runtime.h"

#include <limits.h>
#include <signal.h>
#include <stdio.h>

#define SPARE_KERNEL_THREADS 1024
#define QUANTUM_MIN (50 * MICROSECOND)
#define DURATION_MAX (3600 * SECOND)

/* Reads up to two numbers. What is missing, or is "max", reads as 0. */
static void read_numbers(const char *directory, const char *name, long long numbers[2])
{
	char path[PATH_MAX + 32], text[64], *rest;

	numbers[0] = numbers[1] = 0;
	snprintf(path, sizeof(path), "%s/%s", directory, name);
	if (!read_small_file(path, text, sizeof(text)))
		return;
	numbers[0] = strtoll(text, &rest, 10);
	numbers[1] = strtoll(rest, NULL, 10);
}

static unsigned quota_of(const char *directory)
{
	long long limit[2], period[2];

	read_numbers(directory, "cpu.max", limit);
	if (limit[0] <= 0) { /* Version 1 has a file for each. */
		read_numbers(directory, "cpu.cfs_quota_us", limit);
		read_numbers(directory, "cpu.cfs_period_us", period);
		limit[1] = period[0];
	}
	if (limit[0] <= 0 || limit[1] <= 0)
		return 0;
	return min64((limit[0] - 1) / limit[1] + 1, PROCESSORS_MAX);
}

static unsigned tighter(unsigned a, unsigned b)
{
	return a && (!b || a < b) ? a : b;
}

/* In a container the path may be the host's, of which only the root is here. So walk up. */
static unsigned quota_along(const char *mount, const char *hierarchy, const char *group)
{
	char directory[PATH_MAX];
	size_t root = strlen(mount) + strlen(hierarchy);
	unsigned cpus = 0;

	if (snprintf(directory, sizeof(directory), "%s%s%s", mount, hierarchy, group) >= PATH_MAX)
		return 0;
	for (;;) {
		char *slash = strrchr(directory + root, '/');

		cpus = tighter(cpus, quota_of(directory));
		if (!slash)
			return cpus;
		*slash = '\0';
	}
}

static bool lists_cpu(char *controllers)
{
	for (char *name; (name = strsep(&controllers, ","));)
		if (!strcmp(name, "cpu"))
			return true;
	return false;
}

unsigned rt_cgroup_cpus(const char *membership, const char *mount)
{
	char text[8192], *lines = text;
	unsigned cpus = 0;

	if (!read_small_file(membership, text, sizeof(text)))
		return 0;
	for (char *line; (line = strsep(&lines, "\n"));) { /* id:controllers:path */
		strsep(&line, ":");

		char *controllers = strsep(&line, ":");

		if (line && !*controllers)
			cpus = tighter(cpus, quota_along(mount, "", line));
		else if (line && lists_cpu(controllers))
			cpus = tighter(cpus, quota_along(mount, "/cpu", line));
	}
	return cpus;
}

/* 0 if GRUNNING_WORKERS is set to nonsense. */
static unsigned default_workers(void)
{
	const char *setting = getenv("GRUNNING_WORKERS");
	cpu_set_t allowed;

	if (setting && *setting) {
		char *end;
		long workers = strtol(setting, &end, 10);

		return !*end && workers > 0 && workers <= PROCESSORS_MAX ? workers : 0;
	}

	/* This fails on a machine with more CPUs than the set holds, and than we can use. */
	unsigned cpus = sched_getaffinity(0, sizeof(allowed), &allowed) ? PROCESSORS_MAX
									: CPU_COUNT(&allowed);

	return tighter(cpus, rt_cgroup_cpus("/proc/self/cgroup", "/sys/fs/cgroup"));
}

int rt_options_resolve(struct grt_opts *opts, const struct grt_opts *given)
{
	int error = sized_read(opts, sizeof(*opts), given);

	if (error)
		return error;
	if (!opts->workers)
		opts->workers = default_workers();
	if (!opts->max_kernel_threads)
		opts->max_kernel_threads = opts->workers + SPARE_KERNEL_THREADS;
	if (!opts->stack_size)
		opts->stack_size = (size_t)256 << 10;
	if (!opts->quantum_ns)
		opts->quantum_ns = 10 * MILLISECOND;
	if (!opts->stall_ns)
		opts->stall_ns = 100 * MILLISECOND;
	if (!opts->signal)
		opts->signal = SIGURG;

	if (!opts->workers || opts->workers > PROCESSORS_MAX ||
	    opts->max_kernel_threads < opts->workers ||
	    stack_class(opts->stack_size) == STACK_CLASSES || opts->quantum_ns < QUANTUM_MIN ||
	    opts->stall_ns < 0 || opts->signal == SIGSEGV ||
	    (opts->flags & ~(unsigned)(GRT_COOPERATIVE | GRT_NO_FOREIGN_WAKERS)))
		return -EINVAL;
	opts->quantum_ns = min64(opts->quantum_ns, DURATION_MAX);
	return 0;
}
