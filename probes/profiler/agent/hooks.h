/* The agent's hooks in libgrunning, which report closed accounts and sample waits. */
#ifndef GRUNNING_AGENT_HOOKS_H
#define GRUNNING_AGENT_HOOKS_H

#include "probes/profiler/agent/ring.h"

/* Does nothing if the process has no ledger yet. -EBUSY if another tool has the transition hook. */
int hooks_install(const struct sample_ring *ring);

/* For a libgrunning that was loaded after the agent started. Async-signal-safe. */
void hooks_install_late(const struct sample_ring *ring);

void hooks_remove(void);

#endif
