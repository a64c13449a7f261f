/* Turning the user's options, the environment and the machine into settings. */
#ifndef GRT_OPTIONS_H
#define GRT_OPTIONS_H

#include <grunning/rt.h>

/* Checks `given`, which may be NULL, and fills in the defaults. */
int rt_options_resolve(struct grt_opts *opts, const struct grt_opts *given);

/*
 * The tightest CPU quota on our cgroup and its ancestors, in CPUs and rounded up; 0 if there is
 * none. `membership` is /proc/self/cgroup, and `mount` is /sys/fs/cgroup.
 */
unsigned rt_cgroup_cpus(const char *membership, const char *mount);

#endif
