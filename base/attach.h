/*
 * How `grunning` asks a process that has GRUNNING_ATTACH set for a wait profile or a trace.
 *
 * 1. The client connects to an abstract socket, and each side checks the other's credentials.
 * 2. The client sends a request, and with it the writing end of a pipe.
 * 3. The process starts to record, and replies. A reply with an error is the last.
 * 4. The process stops when the client shuts its socket down or dies, or the duration is over.
 * 5. It writes what is left to the pipe, and replies again.
 *
 * The client does not send a path. It may see another file system, and the host's disk is not ours
 * to fill.
 */
#ifndef GRUNNING_BASE_ATTACH_H
#define GRUNNING_BASE_ATTACH_H

#include "base/problem.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#define ATTACH_VERSION 1

/* With the pid as the process sees it. A random number follows, so that nobody can take it first.
 */
#define ATTACH_SOCKET_PREFIX "grunning/%d/"

enum attach_kind {
	ATTACH_WAIT_PROFILE,
	ATTACH_TRACE,
	ATTACH_KINDS
};

/* Zero is the default of each field after `kind`. */
struct attach_request {
	uint32_t version;
	uint32_t kind;
	int64_t duration_ns;

	/* As in struct grunning_profiler_opts. */
	int32_t frequency;
	uint32_t flags;

	/* As in struct grunning_trace_opts. */
	uint64_t buffer_size;
	char partition[64];
	char events[1024];
};

struct attach_reply {
	int64_t error;
	uint64_t recorded; /* samples or events */
	uint64_t lost;
	struct problem why; /* without an error, what the recording lacks */
};

/* What libgrunning hands to the library that records. */
struct attach_session {
	struct attach_request request;
	struct attach_reply reply; /* the last */
	char path[32];		   /* of the pipe */

	/*
	 * Call once the recording has started. Returns when it is to stop: false if the program has
	 * closed the pipe, so that `path` may now be a file of its own.
	 */
	bool (*await_end)(struct attach_session *session);
};

/* A request, and room for its descriptor. */
struct attach_message {
	struct msghdr header;
	struct iovec body;
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static inline void attach_message_init(struct attach_message *message,
				       struct attach_request *request)
{
	*message = (struct attach_message){
		.header = { .msg_iov = &message->body,
			    .msg_iovlen = 1,
			    .msg_control = message->control,
			    .msg_controllen = CMSG_LEN(sizeof(int)) },
		.body = { request, sizeof(*request) },
	};
}

/* Returns the size of the address. */
static inline socklen_t attach_address(struct sockaddr_un *address, const char *name)
{
	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	snprintf(address->sun_path + 1, sizeof(address->sun_path) - 1, "%s", name);
	return sizeof(sa_family_t) + 1 + strlen(address->sun_path + 1);
}

#endif
