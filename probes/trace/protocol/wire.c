/* Loading ZeroMQ, and opening a socket as either end needs it. */
#include "probes/trace/protocol/wire.h"

#include "base/library.h"
#include "base/time.h"

#include <sys/random.h>
#include <unistd.h>

/* Messages in flight each way, for each producer. More would only delay the count of a loss. */
#define QUEUE_LENGTH 64

struct zmq zmq;

static int load_zmq(struct problem *why)
{
	void *library = library_open("libzmq.so.5");
	bool is_whole = library;

#define ZMQ_LOOK_UP(name) is_whole = is_whole && (zmq.name = dlsym(library, "zmq_" #name));
	ZMQ_CALLS(ZMQ_LOOK_UP)
	return is_whole ? 0 : fail(why, -ELIBACC, "a collector needs ZeroMQ: %s", library_error());
}

static void set_option(const struct trace_wire *wire, int option, int value)
{
	zmq.setsockopt(wire->socket, option, &value, sizeof(value));
}

static uint64_t random_id(void)
{
	uint64_t id;

	if (getrandom(&id, sizeof(id), GRND_NONBLOCK) != sizeof(id))
		id = (uint64_t)read_clock(CLOCK_REALTIME) ^ (uint64_t)getpid() << 40;
	return id | 1;
}

static void configure(const struct trace_wire *wire, const char *address)
{
	zmq.setsockopt(wire->socket, ZMQ_MAXMSGSIZE, &(int64_t){ WIRE_MESSAGE_MAX },
		       sizeof(int64_t));
	set_option(wire, ZMQ_SNDHWM, QUEUE_LENGTH);
	set_option(wire, ZMQ_RCVHWM, QUEUE_LENGTH);
	set_option(wire, ZMQ_LINGER, 0);
	set_option(wire, ZMQ_IMMEDIATE, true); /* Queue nothing for a peer that is not there. */
	set_option(wire, ZMQ_IPV6, strchr(address, '[') != NULL);
}

int wire_open(struct trace_wire *wire, int type, const char *address, struct problem *why)
{
	bool listens = type == ZMQ_ROUTER;
	int error = load_zmq(why);

	if (error)
		return error;
	*wire = (struct trace_wire){ .context = zmq.ctx_new(), .id = random_id() };
	if (wire->context && (wire->socket = zmq.socket(wire->context, type))) {
		configure(wire, address);
		if (!(listens ? zmq.bind : zmq.connect)(wire->socket, address))
			return 0;
	}
	error = errno < ZMQ_HAUSNUMERO ? -errno : -EINVAL;
	problem_set(why, "cannot %s %s: %s", listens ? "listen on" : "connect to", address,
		    error == -EINVAL   ? "write tcp://HOST:PORT or ipc://PATH"
		    : error == -ENODEV ? "the host must be an address of this machine, in numbers"
				       : zmq.strerror(errno));
	wire_close(wire);
	return error;
}

void wire_close(struct trace_wire *wire)
{
	if (wire->socket)
		zmq.close(wire->socket);
	while (wire->context && zmq.ctx_term(wire->context) && errno == EINTR)
		continue;
	*wire = (struct trace_wire){ 0 };
}

bool wire_unwrap(struct envelope *envelope, const char *message, int size)
{
	if (size < (int)sizeof(*envelope) || size > WIRE_MESSAGE_MAX)
		return false;
	memcpy(envelope, message, sizeof(*envelope));
	return !memcmp(envelope->magic, WIRE_MAGIC, sizeof(WIRE_MAGIC)) &&
	       !envelope->partition[PARTITION_MAX] && !envelope->label[PARTITION_MAX];
}
