/* The sink for a collector: the producer's half of probes/trace/protocol/wire.h. */
#include "probes/trace/protocol/selection.h"
#include "probes/trace/protocol/wire.h"
#include "probes/trace/writer/events.h"
#include "probes/trace/writer/sink.h"

#include <stdlib.h>

/* Round trips to a new collector, of which the quickest sets the clock. */
#define FIRST_PINGS 8

#define PING_INTERVAL SECOND

_Static_assert(sizeof(struct envelope) + CHUNK_MAX <= WIRE_MESSAGE_MAX, "a chunk fits a message");

struct uplink {
	struct trace_sink sink;
	struct trace_wire wire;
	struct timebase *base;
	struct envelope ours; /* what all our messages share */

	uint64_t collector; /* that answered last; it becomes the reader after FIRST_PINGS */
	unsigned pongs;
	int64_t quickest; /* round trip, made a little longer each time that it is not matched */
	int64_t next_ping;
	int64_t asked_at; /* the ping whose answer counts */

	bool is_refused; /* the last offer was, for lack of room */
	bool has_sent_last;
	bool is_done;
	char message[sizeof(struct envelope) + CHUNK_MAX];
};

static int64_t now_local(const struct uplink *link)
{
	return local_time(link->base, traced_now());
}

static bool send_message(struct uplink *link, const struct envelope *envelope, const char *text,
			 size_t size)
{
	memcpy(mempcpy(link->message, envelope, sizeof(*envelope)), text, size);
	return zmq.send(link->wire.socket, link->message, sizeof(*envelope) + size, ZMQ_DONTWAIT) >=
	       0;
}

static void ping_if_due(struct uplink *link)
{
	struct envelope ping = link->ours;

	ping.kind = WIRE_PING;
	ping.echo = now_local(link);
	if (ping.echo >= link->next_ping && send_message(link, &ping, "", 0)) {
		link->next_ping = ping.echo + PING_INTERVAL;
		link->asked_at = ping.echo;
	}
}

/* An answer that queued behind chunks says little about the clock, so only quick ones count. */
static void set_clock(struct uplink *link, const struct envelope *pong)
{
	int64_t now = now_local(link), trip = now - pong->echo;
	int64_t offset = pong->time - (pong->echo + trip / 2);

	if (!link->sink.reader && trip < link->quickest)
		timebase_set(link->base, offset);
	else if (link->sink.reader && trip / 2 <= link->quickest)
		timebase_slew(link->base, offset, now);
	link->quickest =
		min64(trip, link->quickest + (link->sink.reader ? link->quickest / 16 : 0));
}

static void on_pong(struct uplink *link, const struct envelope *pong, const char *list)
{
	if (pong->collector != link->collector) {
		link->collector = pong->collector;
		link->sink.reader = link->pongs = 0;
		link->quickest = INT64_MAX;
		link->next_ping = 0;
		if (!selection_check(list, NULL))
			events_select_for_collector(list);
	}
	if (pong->echo != link->asked_at || pong->time < 0 || pong->time > INT64_MAX / 4)
		return;
	set_clock(link, pong);
	if (++link->pongs < FIRST_PINGS)
		link->next_ping = 0;
	else
		link->sink.reader = link->collector;
}

static void receive(struct uplink *link)
{
	const int room = sizeof(struct envelope) + SELECTION_MAX;
	struct envelope answer;
	int size = zmq.recv(link->wire.socket, link->message, room, ZMQ_DONTWAIT);

	if (size > room || !wire_unwrap(&answer, link->message, size))
		return;
	link->message[size] = '\0';
	if (answer.kind == WIRE_PONG)
		on_pong(link, &answer, link->message + sizeof(answer));
	else if (answer.kind == WIRE_DONE)
		link->is_done = true;
}

static void wait_a_while(struct trace_sink *sink, int64_t nanos)
{
	struct uplink *link = container_of(sink, struct uplink, sink);

	ping_if_due(link);

	/* A ping that is still due found no connection, and POLLOUT tells of one. */
	bool would_send = link->is_refused || link->next_ping <= now_local(link);
	zmq_pollitem_t item = { .socket = link->wire.socket,
				.events = ZMQ_POLLIN | (would_send ? ZMQ_POLLOUT : 0) };

	if (zmq.poll(&item, 1, nanos / MILLISECOND) > 0 && item.revents & ZMQ_POLLIN)
		receive(link);
}

static int offer(struct trace_sink *sink, const struct text_chunk *chunk,
		 UNUSED struct problem *why)
{
	struct uplink *link = container_of(sink, struct uplink, sink);
	struct envelope envelope = link->ours;

	if (!link->has_sent_last) {
		envelope.kind = chunk->is_last ? WIRE_LAST : WIRE_CHUNK;
		envelope.collector = chunk->reader;
		envelope.time = chunk->time;
		envelope.events = chunk->events;
		link->is_refused = !send_message(link, &envelope, chunk->bytes, chunk->size);
		if (link->is_refused)
			return -EAGAIN;
		link->ours.events_before += chunk->events;
		link->has_sent_last = chunk->is_last;
	}
	return chunk->is_last && !link->is_done ? -EAGAIN : 0;
}

static void close_link(struct trace_sink *sink)
{
	struct uplink *link = container_of(sink, struct uplink, sink);

	wire_close(&link->wire);
	free(link);
}

int collector_sink_open(struct trace_sink **out, const char *address, const char *partition,
			struct timebase *base, struct problem *why)
{
	struct uplink *link = calloc(1, sizeof(*link));
	int error = link ? wire_open(&link->wire, ZMQ_DEALER, address, why)
			 : fail(why, -ENOMEM, "out of memory");

	if (error) {
		free(link);
		return error;
	}
	link->sink =
		(struct trace_sink){ .offer = offer, .wait = wait_a_while, .close = close_link };
	link->base = base;
	link->ours = (struct envelope){ .magic = WIRE_MAGIC, .producer = link->wire.id };
	snprintf(link->ours.partition, sizeof(link->ours.partition), "%s", partition);
	snprintf(link->ours.label, sizeof(link->ours.label), "%s", program_invocation_short_name);
	*out = &link->sink;
	return 0;
}
