/* The recorder's end of the preload's protocol. */
#ifndef GRUNNING_RECORD_CONTROL_SOCKET_H
#define GRUNNING_RECORD_CONTROL_SOCKET_H

#include "probes/profiler/agent/protocol.h"

#include <stdbool.h>

struct control_socket {
	int fd;
	char name[16]; /* for RECORDER_VARIABLE */
};

/* A process that waits for control_socket_answer(). */
struct control_request {
	int fd;
	int pid;
	int call; /* an enum recorder_call, or 0 */
};

/* Pair with control_socket_close(), after which callers find nobody and go on. */
int control_socket_open(struct control_socket *control);
void control_socket_close(struct control_socket *control);

/* False if nobody is calling, or a process that is neither our user's nor our descendant. */
bool control_socket_accept(const struct control_socket *control, struct control_request *request);

/* Lets the caller go on. `fd` is sent along, unless it is negative. */
void control_socket_answer(const struct control_request *request, int fd);

#endif
