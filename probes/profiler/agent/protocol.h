/*
 * How a preloaded process calls on its recorder. Each call is one connection to an abstract Unix
 * socket: a byte each way, while the caller waits. So the process keeps no descriptor that its
 * program could close, the kernel vouches for its pid in the recorder's namespace, and the recorder
 * can read its mappings and ledger at the moments that matter, however short its life.
 */
#ifndef GRUNNING_AGENT_PROTOCOL_H
#define GRUNNING_AGENT_PROTOCOL_H

/* Holds the socket's name, without the leading NUL. */
#define RECORDER_VARIABLE "GRUNNING_RECORDER"

enum recorder_call {
	/* The answer to these two carries a ring, unless the agent is not needed. */
	CALL_EXECED = 1,
	CALL_FORKED,

	CALL_READY,    /* the signal handler is in place */
	CALL_REMAPPED, /* before and after code is unloaded */
	CALL_EXITING,
};

#endif
