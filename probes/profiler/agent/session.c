/* What the agent holds while it runs: the ring, and the signals that it has taken over. */
#include "probes/profiler/agent/session.h"

#include "base/spinlock.h"

#include <errno.h>

static struct sample_ring ring;
static bool is_open;
static unsigned users; /* threads between session_enter() and session_leave() */

int session_open(const struct sample_ring **out, int ring_fd)
{
	int error = ring.header ? -EBUSY : ring_map(&ring, ring_fd);

	if (error)
		return error;
	if (ring.header->config.populate)
		ring_populate(&ring);
	store_ordered(is_open, true);
	*out = &ring;
	return 0;
}

void session_close(void)
{
	store_ordered(is_open, false);
	for (unsigned attempt = 0; load_ordered(users); attempt++)
		back_off(attempt);
	ring_unmap(&ring);
}

void session_forget(void)
{
	users = 0;
}

const struct sample_ring *session_enter(void)
{
	add_fetch(users, 1);
	if (load_ordered(is_open) && !load(ring.header->config.stopped))
		return &ring;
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
