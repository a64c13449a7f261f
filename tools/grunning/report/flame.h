/* A flame graph as one HTML file that needs nothing else. */
#ifndef GRUNNING_REPORT_FLAME_H
#define GRUNNING_REPORT_FLAME_H

#include "tools/grunning/report/aggregate.h"

/* `grouping` is how the page first shows the stacks. */
int flame_write(struct view *view, enum grouping grouping, const char *title, const char *path,
		struct problem *why);

#endif
