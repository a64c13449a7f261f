/* The live screen of `grunning top`. */
#ifndef GRUNNING_SCREEN_H
#define GRUNNING_SCREEN_H

#include "tools/grunning/activity.h"

/* Shows the activity on the whole terminal, and keeps it current until the user quits. */
int activity_watch(struct activity *activity, int64_t interval_ns, struct problem *why);

#endif
