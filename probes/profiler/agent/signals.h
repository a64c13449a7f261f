/* Keeps the sampler's signal working under the preload. */
#ifndef GRUNNING_AGENT_SIGNALS_H
#define GRUNNING_AGENT_SIGNALS_H

/* In the calling thread, those that the agent has taken over. */
void preload_unblock_signals(void);

#endif
