/*
 * The agent's rings, one for each recorder, and the count of threads that keeps them mapped while
 * they are written to.
 */
#ifndef GRUNNING_AGENT_SESSION_H
#define GRUNNING_AGENT_SESSION_H

#include "probes/profiler/agent/ring.h"

#include <signal.h>

#define SESSIONS_MAX 4

/* Maps a ring, and returns its index. -EBUSY, and the errors of ring_map(). */
int session_open(const struct sample_ring **out, int ring_fd);

/* Waits until no thread uses the rings, and unmaps them all. */
void session_close(void);

/* In the child of a fork, where the threads that used the ring are gone. */
void session_forget(void);

/* The ring, kept mapped until session_leave(); NULL if sampling has stopped. Async-signal-safe. */
const struct sample_ring *session_enter(unsigned index);
void session_leave(void);

struct signal_takeover {
	bool active;
	bool is_interposed;	    /* so the program cannot have replaced our handler */
	struct sigaction displaced; /* the program's own action */
};

/* The state of a signal that the agent may take over; NULL for any other. */
struct signal_takeover *session_takeover(int signal);

#endif
