/* The recorder's end of the preload's protocol. */
#ifndef GRUNNING_RECORD_DOOR_H
#define GRUNNING_RECORD_DOOR_H

#include "probes/profiler/agent/protocol.h"

#include <stdbool.h>

struct door {
	int fd;
	char name[16]; /* for RECORDER_VARIABLE */
};

/* A process that waits for door_answer(). */
struct caller {
	int fd;
	int pid;
	int call; /* an enum call, or 0 */
};

/* Pair with door_close(), after which callers find nobody and go on. */
int door_open(struct door *door);
void door_close(struct door *door);

/* False if nobody is calling, or a stranger: neither our user's process nor our descendant. */
bool door_accept(const struct door *door, struct caller *caller);

/* Lets the caller go on. `fd` is sent along, unless it is negative. */
void door_answer(const struct caller *caller, int fd);

#endif
