/*
 * How a preloaded process calls on its recorder.
 *
 * The process needs no answer in order to be sampled: it reads its configuration from the
 * environment, makes its own ring and perf event, and sends its own mappings. Each call is one
 * message on a new connection to a Unix socket. So the process keeps no descriptor that its program
 * could close, the kernel vouches for its pid in the recorder's namespace, and the message waits
 * for a recorder that is stopped.
 *
 * The caller waits for an answer only where the recorder has something to do in its process: to
 * find or read a ledger, or to open perf events where the process could not. It waits for
 * CALL_TIMEOUT at most, and never again after that. It then also touches the socket's file, and
 * until the recorder resets that file's time, no other process waits either.
 */
#ifndef GRUNNING_AGENT_PROTOCOL_H
#define GRUNNING_AGENT_PROTOCOL_H

#include "base/file.h"
#include "probes/profiler/agent/ring.h"

#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

/* A struct invitation for each recorder, the innermost first, with colons between them. */
#define RECORDER_VARIABLE "GRUNNING_RECORDER"

#define CALL_TIMEOUT (40 * MILLISECOND)
#define CALL_MAPS_MAX ((size_t)128 << 10)

/* In the environment, its bytes are in hex. */
struct invitation {
	uint32_t version;	  /* RING_VERSION */
	uint32_t seccomp_filters; /* that the recorder runs under, and has tried */
	uint64_t id;		  /* names the socket */
	uint64_t ring_size;
	uint64_t wants_maps;
	struct agent_config config;
	struct perf_event_attr traps; /* for AGENT_TRAPS */
};

enum recorder_call {
	/* These two carry the ring, if the process has one, and then its perf event likewise. */
	CALL_EXECED = 1,
	CALL_FORKED,

	CALL_UNLOADING, /* before and after dlclose() */
	CALL_UNLOADED,
	CALL_SANDBOXED, /* the last call, before the process installs a seccomp filter */
	CALL_EXITING,
};

/* The executable lines of /proc/self/maps may follow it. */
struct call_message {
	uint64_t cookie; /* anyone can connect, but only the command's descendants know this */
	uint32_t call;
	uint16_t obstacle;
	uint16_t has_ledger;
	uint64_t head; /* of the ring */
	int64_t cpu_ns;
	int64_t system_ns;
};

enum call_answer {
	ANSWER_NONE,
	ANSWER_DONE,
	ANSWER_REFUSED, /* the perf events could not be opened */
};

/*
 * There are two sockets. The abstract one can be reached from any mount namespace, and the file
 * from any network namespace. Returns the size of the address.
 */
static inline socklen_t recorder_address(struct sockaddr_un *address, uint64_t id, bool is_abstract)
{
	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };

	char *end = stpcpy(address->sun_path + is_abstract, P_tmpdir "/.grunning-");

	for (int shift = 60; shift >= 0; shift -= 4) /* _exit() may come from a signal handler. */
		*end++ = "0123456789abcdef"[id >> shift & 15];
	return end - (char *)address;
}

/* 0 if /proc does not say. */
static inline uint32_t count_seccomp_filters(void)
{
	static const char key[] = "\nSeccomp_filters:";
	char status[4096] = "";

	read_small_file("/proc/self/status", status, sizeof(status));

	const char *line = strstr(status, key);

	return line ? strtoul(line + strlen(key), NULL, 10) : 0;
}

#endif
