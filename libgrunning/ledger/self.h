/* A thread reading its own clocks. */
#ifndef GRUNNING_SELF_H
#define GRUNNING_SELF_H

#include <stdint.h>

struct times {
	int64_t running;
	int64_t cpu;
};

/* grunning_time() and grunning_cpu_time() from one clock reading. */
struct times gr_self_times(void);

#endif
