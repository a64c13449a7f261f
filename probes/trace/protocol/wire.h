/*
 * How producers and a collector talk: each producer's DEALER socket to the collector's ROUTER.
 *
 *  1. The producer sends PINGs. Each PONG names the collector, gives its clock and says which
 *     events it wants. The quickest round trips set the producer's offset, as in NTP.
 *  2. The producer sends its lines in CHUNKs, already on the collector's clock, and pings on.
 *  3. The collector answers the LAST chunk with DONE, and only then does the producer hang up.
 *
 * These sockets are queues: a full one refuses a message, and the producer can keep it and count
 * what it loses instead. A PUB socket is no faster, and discards without telling anyone.
 */
#ifndef GRUNNING_TRACE_WIRE_H
#define GRUNNING_TRACE_WIRE_H

#include "base/problem.h"
#include "probes/trace/protocol/line.h"

#include <stdbool.h>
#include <string.h>
#include <zmq.h>

#define WIRE_MAGIC "grntrc1" /* changes with the protocol */
#define WIRE_MESSAGE_MAX (256 * 1024)

/* That a ZeroMQ context starts. */
#define WIRE_THREADS 2

enum wire_kind {
	WIRE_PING = 1,
	WIRE_PONG,
	WIRE_CHUNK,
	WIRE_LAST,
	WIRE_DONE,
};

/* Starts each message. Little-endian, as all our machines are. Text follows a PONG or a chunk. */
struct envelope {
	char magic[8];
	uint64_t kind;
	uint64_t producer; /* both are random, and never 0 */
	uint64_t collector;
	int64_t echo; /* the producer's clock in a PING, returned in its PONG; -1 if unasked */
	int64_t time; /* the collector's clock */
	uint64_t events_before;
	uint64_t events;
	char partition[PARTITION_MAX + 1];
	char label[PARTITION_MAX + 1];
};

static inline bool is_collector_address(const char *destination)
{
	return !strncmp(destination, "tcp://", 6) || !strncmp(destination, "ipc://", 6);
}

/*
 * libzmq brings a C++ runtime and a dozen libraries with it, so it is loaded on demand: a program
 * that traces to a file, or not at all, has none of them.
 */
#define ZMQ_CALLS(X)  \
	X(bind)       \
	X(close)      \
	X(connect)    \
	X(ctx_new)    \
	X(ctx_term)   \
	X(getsockopt) \
	X(poll)       \
	X(recv)       \
	X(send)       \
	X(setsockopt) \
	X(socket)     \
	X(strerror)

/* NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a member's name. */
#define ZMQ_MEMBER(name) __typeof__(zmq_##name) *name;

extern struct zmq {
	ZMQ_CALLS(ZMQ_MEMBER)
} zmq;

struct trace_wire {
	void *context;
	void *socket;
	uint64_t id; /* ours */
};

/* Binds a ZMQ_ROUTER or connects a ZMQ_DEALER. -ELIBACC, -EINVAL, and the errors of bind(). */
int wire_open(struct trace_wire *wire, int type, const char *address, struct problem *why);

/* Does not wait for messages that are still queued. */
void wire_close(struct trace_wire *wire);

/* Copies the envelope of a message of `size` bytes; false if it has none. */
bool wire_unwrap(struct envelope *envelope, const char *message, int size);

#endif
