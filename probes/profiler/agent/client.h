/* The process's end of the protocol in protocol.h. */
#ifndef GRUNNING_AGENT_CLIENT_H
#define GRUNNING_AGENT_CLIENT_H

#include "probes/profiler/agent/protocol.h"

/* Reads the first invitation of `*text`, and moves past it. False if there is none of ours. */
bool invitation_read(struct invitation *out, const char **text);

struct client_call {
	enum recorder_call call;
	enum obstacle obstacle;
	const struct sample_ring *ring; /* may be NULL */
	int ring_fd;			/* to send along, or -1 */
	int event_fd;			/* likewise, if there is a ring */
	int64_t *time_left; /* to wait for answers, less what this one takes; NULL not to wait */
};

/* Async-signal-safe. Keeps errno. */
enum call_answer client_call(const struct invitation *recorder, const struct client_call *call);

#endif
