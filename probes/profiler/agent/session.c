/* What the agent holds while it runs: the ring, and the signals that it has taken over. */
#include "probes/profiler/agent/session.h"

#include "base/spinlock.h"

#include <errno.h>

static struct sample_ring rings[SESSIONS_MAX];
static unsigned open_count;
static unsigned users; /* threads between session_enter() and session_leave() */

int session_open(const struct sample_ring **out, int ring_fd)
{
	unsigned index = open_count;
	int error = index == SESSIONS_MAX ? -EBUSY : ring_map(&rings[index], ring_fd);

	if (error)
		return error;

	const struct agent_config *config = &rings[index].header->config;

	if (config->mode == AGENT_TRAPS && !config->is_time)
		ring_populate(&rings[index]); /* The event might count the ring's page faults. */
	store_ordered(open_count, index + 1);
	*out = &rings[index];
	return (int)index;
}

void session_close(void)
{
	store_ordered(open_count, 0);
	for (unsigned attempt = 0; load_ordered(users); attempt++)
		back_off(attempt);
	for (unsigned index = 0; index < SESSIONS_MAX; index++)
		ring_unmap(&rings[index]);
}

void session_forget(void)
{
	users = 0;
}

const struct sample_ring *session_enter(unsigned index)
{
	if (index >= load(open_count))
		return NULL;
	add_fetch(users, 1);
	if (index < load_ordered(open_count) && !load(rings[index].header->config.stopped))
		return &rings[index];
	session_leave();
	return NULL;
}

void session_leave(void)
{
	add_fetch(users, -1);
}

struct signal_takeover *session_takeover(int signal)
{
	static struct signal_takeover traps, timers;

	return signal == SIGTRAP ? &traps : signal == SIGPROF ? &timers : NULL;
}
