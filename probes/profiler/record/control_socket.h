/*
 * The recorder's end of the preload's protocol. A thread of its own takes the calls and queues
 * them, so that no process waits while the recorder unwinds, symbolizes or encodes.
 */
#ifndef GRUNNING_RECORD_CONTROL_SOCKET_H
#define GRUNNING_RECORD_CONTROL_SOCKET_H

#include "probes/inspect/target.h"
#include "probes/profiler/agent/protocol.h"
#include "probes/profiler/sample/event.h"

#include <pthread.h>

/* It owns what it points at, until someone takes that. */
struct agent_call {
	struct agent_call *next;
	int connection; /* -1 once it has been answered */
	int pid;
	int64_t time;
	struct sample_ring ring; /* if one came with it */
	struct counters traps;	 /* likewise */

	/* For the `prepare` function to fill. */
	struct target *target;
	struct target_ledger ledger; /* has no paths if it was not read */
	struct problem why;	     /* of what was refused */
	bool has_odd_ledger;	     /* of an unknown release, or half loaded */
	int64_t clock_ahead;

	struct call_message message;
	char maps[]; /* a string */
};

/* Set the first three, and zero the rest. */
struct control_socket {
	uint64_t cookie;
	void (*prepare)(void *arg, struct agent_call *call); /* runs on the socket's thread */
	void *arg;

	uint64_t id;
	int listeners[2];
	int stop_fd;
	int ready_fd; /* is readable while calls are queued */
	bool is_open;
	pthread_t thread;
	pthread_mutex_t lock; /* for the queue */
	struct agent_call *first, *last;
	unsigned queued;
};

/* Pair with control_socket_close(), which queues the calls that have been made by then. */
int control_socket_open(struct control_socket *control);
void control_socket_close(struct control_socket *control);

/* The oldest call, or NULL. Pair with agent_call_destroy(). */
struct agent_call *control_socket_take(struct control_socket *control);

/* Lets the caller go on. False if it had stopped waiting. */
bool agent_call_answer(struct agent_call *call, enum call_answer answer);
void agent_call_destroy(struct agent_call *call);

#endif
