/*
 * ZeroMQ's queue (DEALER to ROUTER) against its publish/subscribe, carrying a trace's chunks over
 * loopback TCP with the collector's queue length. Prints the MB a second that arrived, and the
 * percentage of chunks that were accepted for sending and never arrived.
 *
 * usage: transport queue|pubsub MICROSECONDS_A_CHUNK_TAKES_THE_CONSUMER
 */
#include "base/atomic.h"
#include "bench/bench.h"

#include <pthread.h>
#include <unistd.h>
#include <zmq.h>

#define CHUNK (128 * 1024)
#define QUEUE_LENGTH 64
#define DURATION (SECOND / 2)

/* About what the drain needs to write a chunk, so that neither socket is flooded for nothing. */
#define PRODUCER_STEPS 100000

static void *sender, *receiver;
static int64_t consumer_delay, received, last_arrival;
static bool is_connected, is_over;

static void *consume(UNUSED void *arg)
{
	static char chunk[CHUNK];

	for (;;) {
		int size = zmq_recv(receiver, chunk, sizeof(chunk), 0);

		if (size < 0 && load(is_over))
			return NULL;
		if (size == 1)
			store(is_connected, true);
		if (size != CHUNK)
			continue;
		received++;
		last_arrival = read_clock(CLOCK_MONOTONIC);
		if (consumer_delay)
			usleep(consumer_delay);
	}
}

static void *open_socket(int type)
{
	void *socket = zmq_socket(zmq_ctx_new(), type);

	REQUIRE(socket &&
		!zmq_setsockopt(socket, ZMQ_SNDHWM, &(int){ QUEUE_LENGTH }, sizeof(int)) &&
		!zmq_setsockopt(socket, ZMQ_RCVHWM, &(int){ QUEUE_LENGTH }, sizeof(int)) &&
		!zmq_setsockopt(socket, ZMQ_RCVTIMEO, &(int){ 100 }, sizeof(int)));
	return socket;
}

static void connect_sockets(bool is_queue)
{
	char address[64];

	sender = open_socket(is_queue ? ZMQ_DEALER : ZMQ_PUB);
	receiver = open_socket(is_queue ? ZMQ_ROUTER : ZMQ_SUB);
	REQUIRE(is_queue || !zmq_setsockopt(receiver, ZMQ_SUBSCRIBE, "", 0));
	REQUIRE(!zmq_bind(receiver, "tcp://127.0.0.1:*"));
	REQUIRE(!zmq_getsockopt(receiver, ZMQ_LAST_ENDPOINT, address,
				&(size_t){ sizeof(address) }));
	REQUIRE(!zmq_connect(sender, address));
}

int main(int argc, char **argv)
{
	static char chunk[CHUNK];
	pthread_t consumer;
	int64_t sent = 0;

	REQUIRE(argc == 3);
	consumer_delay = strtol(argv[2], NULL, 10);
	connect_sockets(!strcmp(argv[1], "queue"));
	REQUIRE(!pthread_create(&consumer, NULL, consume, NULL));
	for (; !load(is_connected); usleep(1000))
		zmq_send(sender, "", 1, 0);

	int64_t start = read_clock(CLOCK_MONOTONIC);

	for (; read_clock(CLOCK_MONOTONIC) < start + DURATION; sent++) {
		burn(PRODUCER_STEPS);
		REQUIRE(zmq_send(sender, chunk, sizeof(chunk), 0) == CHUNK);
	}
	store(is_over, true);
	REQUIRE(!pthread_join(consumer, NULL) && received);
	printf("%.1f %.1f\n", 1e3 * CHUNK * (double)received / (double)(last_arrival - start),
	       100 * (double)(sent - received) / (double)sent);
	return 0;
}
