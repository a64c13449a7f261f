/* Anyone who can connect may send anything, so lines are checked before they join the trace. */
#include "probes/trace/collector/collector.h"

#include "base/text.h"
#include "base/time.h"
#include "probes/trace/protocol/selection.h"

#include <inttypes.h>

#define PRODUCERS_MAX 1000000

/* ZeroMQ's name for a connection. */
struct peer {
	char name[256];
	int size;
};

struct producer {
	const char *partition;
	uint64_t events_before; /* its next chunk's, if none is lost */
	bool has_ended;
};

static int64_t now(const struct collector *collector)
{
	return read_clock(CLOCK_MONOTONIC) - collector->began;
}

static void write_lines(struct collector *collector, const char *start, const char *end)
{
	fwrite(start, 1, end - start, collector->output);
}

void collector_begin(struct collector *collector)
{
	char text[WRITTEN_LINE_MAX];

	collector->producers.value_size = sizeof(struct producer);
	collector->partitions.value_size = sizeof(uint64_t);
	collector->began = read_clock(CLOCK_MONOTONIC);
	write_lines(collector, text, put_header(text, read_clock(CLOCK_REALTIME)));
}

void collector_end(struct collector *collector)
{
	char text[WRITTEN_LINE_MAX];

	write_lines(collector, text, put_record(text, now(collector), "END", "", ""));
	intern_clear(&collector->producers);
	intern_clear(&collector->partitions);
}

/* A ROUTER discards what a peer has no room for, so a stopped producer holds nobody up. */
static void answer(struct collector *collector, const struct peer *peer, enum wire_kind kind,
		   int64_t echo)
{
	struct {
		struct envelope envelope;
		char list[SELECTION_MAX + 1];
	} reply = { .envelope = { .magic = WIRE_MAGIC,
				  .kind = kind,
				  .collector = collector->wire.id,
				  .echo = echo } };
	int size = snprintf(reply.list, sizeof(reply.list), "%s", collector->events);

	reply.envelope.time = now(collector);
	zmq.send(collector->wire.socket, peer->name, peer->size, ZMQ_SNDMORE | ZMQ_DONTWAIT);
	zmq.send(collector->wire.socket, &reply, sizeof(reply.envelope) + size, ZMQ_DONTWAIT);
}

/* Where a field that put_escaped() could have written ends, just past `stop`; or NULL. */
static const char *skip_field(const char *at, const char *end, char stop)
{
	if (!at || at == end || strchr("=+-@", *at))
		return NULL;
	while (at < end && *at != stop) {
		uint32_t c = (unsigned char)*at;
		size_t length = c < 0x80 ? 1 : utf8_decode(at, end - at, &c);

		if (!length || text_is_control(c) || c == ',' || c == ';' || c == '"')
			return NULL;
		at += length;
	}
	return at < end ? at + 1 : NULL;
}

static const char *skip_digits(const char *at, const char *end, size_t least, char stop)
{
	const char *first = at;

	while (at && at < end && *at >= '0' && *at <= '9')
		at++;
	return at && at < end && *at == stop && (size_t)(at - first) >= least && at - first <= 9
		       ? at + 1
		       : NULL;
}

static bool is_word(const char *at, const char *past, const char *word)
{
	return (size_t)(past - at) == strlen(word) + 1 && !memcmp(at, word, strlen(word));
}

/* What a chunk's lines say. */
struct contents {
	const char *end; /* of the lines to copy */
	uint64_t dropped;
};

static bool check_lines(const char *at, const char *end, struct contents *contents)
{
	*contents = (struct contents){ .end = end };
	while (at < end) {
		const char *fraction = skip_digits(at + (*at == '-'), end, 1, '.');
		const char *event = skip_digits(fraction, end, 9, ',');
		const char *uid = skip_field(event, end, ',');
		const char *message = skip_field(uid, end, ',');
		const char *next = skip_field(message, end, '\n');

		/* Only we may write the records that speak for the whole trace. */
		if (!next || next - at >= WRITTEN_LINE_MAX || is_word(event, uid, "") ||
		    is_word(event, uid, "END") || is_word(event, uid, "sync_abs") ||
		    is_word(event, uid, "trace_version") || is_word(event, uid, "trace_partition"))
			return false;
		if (is_word(event, uid, "trace_dropped"))
			contents->dropped += strtoull(message, NULL, 10);
		/* We write this one again, with the name that we gave the partition. */
		if (is_word(event, uid, "trace_partition_end") && contents->end == end)
			contents->end = at;
		at = next;
	}
	return true;
}

/* Two hosts may have the same pid, and a restarted service the same name: the second is NAME-2. */
static const char *name_partition(struct collector *collector, const char *wanted)
{
	char name[PARTITION_MAX + 32];
	int index = intern_add(&collector->partitions, wanted, strlen(wanted));
	uint64_t *uses = index < 0 ? NULL : intern_value(&collector->partitions, index);

	if (!uses || ++*uses == 1)
		return uses ? intern_key(&collector->partitions, index) : NULL;
	do {
		int size = snprintf(name, sizeof(name), "%s-%" PRIu64, wanted, (*uses)++);

		if ((index = intern_add(&collector->partitions, name, size)) < 0)
			return NULL;
	} while ((*(uint64_t *)intern_value(&collector->partitions, index))++);
	--*uses;
	return intern_key(&collector->partitions, index);
}

static struct producer *find_producer(struct collector *collector, const struct envelope *envelope)
{
	struct intern *table = &collector->producers;
	int index = (table->count < PRODUCERS_MAX ? intern_add(table, &envelope->producer, 8)
						  : intern_find(table, &envelope->producer, 8));
	struct producer *producer = index < 0 ? NULL : intern_value(table, index);

	if (producer && !producer->partition) {
		producer->partition = name_partition(collector, envelope->partition);
		producer->events_before = envelope->events_before;
	}
	return producer && producer->partition && !producer->has_ended ? producer : NULL;
}

static bool take_chunk(struct collector *collector, const struct envelope *envelope,
		       const char *lines, const char *end)
{
	/* One that was written for a collector before us is on that one's clock, and of no use. */
	bool is_stale = envelope->collector != collector->wire.id;
	int64_t time = is_stale ? now(collector) : envelope->time;
	char text[WRITTEN_LINE_MAX], *at = text;
	struct contents contents;
	struct producer *producer;

	if (!envelope->producer || !envelope->partition[0] || !check_lines(lines, end, &contents) ||
	    time / SECOND / SECOND || !(producer = find_producer(collector, envelope)) ||
	    envelope->events_before < producer->events_before)
		return false;

	uint64_t lost = envelope->events_before - producer->events_before;

	if (is_stale) {
		lost += envelope->events + contents.dropped;
		contents = (struct contents){ .end = lines };
	}
	if (envelope->producer != collector->last_producer)
		at = put_record(at, time, "trace_partition", producer->partition, envelope->label);
	write_lines(collector, text, lost ? put_dropped(at, time, "", lost) : at);
	write_lines(collector, lines, contents.end);
	if (envelope->kind == WIRE_LAST) {
		write_lines(collector, text,
			    put_record(text, time, "trace_partition_end", producer->partition, ""));
		producer->has_ended = true;
		collector->ended++;
	}
	producer->events_before = envelope->events_before + envelope->events;
	collector->last_producer = envelope->producer;
	collector->written += is_stale ? 0 : envelope->events;
	collector->dropped += lost + contents.dropped;
	return true;
}

static bool handle(struct collector *collector, const struct peer *peer, int size)
{
	struct envelope envelope;

	if (!wire_unwrap(&envelope, collector->message, size))
		return false;
	if (envelope.kind == WIRE_PING) {
		answer(collector, peer, WIRE_PONG, envelope.echo);
		return true;
	}
	if ((envelope.kind != WIRE_CHUNK && envelope.kind != WIRE_LAST) ||
	    !take_chunk(collector, &envelope, collector->message + sizeof(envelope),
			collector->message + size))
		return false;
	/* Its exit says that its lines have been written. */
	if (envelope.kind == WIRE_LAST && !fflush(collector->output))
		answer(collector, peer, WIRE_DONE, -1);
	else if (envelope.collector != collector->wire.id)
		answer(collector, peer, WIRE_PONG, -1);
	return true;
}

static bool has_more_parts(void *socket)
{
	int more = 0;

	zmq.getsockopt(socket, ZMQ_RCVMORE, &more, &(size_t){ sizeof(more) });
	return more;
}

bool collector_receive(struct collector *collector)
{
	void *socket = collector->wire.socket;
	struct peer peer;
	int size = -1, parts = 0;

	peer.size = zmq.recv(socket, peer.name, sizeof(peer.name), ZMQ_DONTWAIT);
	if (peer.size < 0)
		return false;
	for (; has_more_parts(socket); parts++)
		size = zmq.recv(socket, collector->message, sizeof(collector->message), 0);
	if (parts != 1 || !handle(collector, &peer, size))
		collector->refused++;
	return true;
}
