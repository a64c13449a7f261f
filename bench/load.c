/*
 * load SERVER_PID PORT CONNECTIONS SECONDS: keeps one message in flight on each connection to a
 * loopback echo server, and checks every reply. Prints the round trips per second, and the server's
 * CPU time for each in ns, which still tells servers apart when this program is the bottleneck.
 */
#include "bench/bench.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#define WARM_UP (500 * MILLISECOND)
#define PATIENCE_SECONDS 10

struct message {
	uint64_t connection, serial, padding[6];
};

struct client {
	int fd;
	struct message sent, reply;
	size_t received;
};

static void send_next(struct client *client)
{
	client->sent.serial++;
	client->received = 0;
	REQUIRE(send(client->fd, &client->sent, sizeof(client->sent), MSG_NOSIGNAL) ==
		sizeof(client->sent));
}

/* Returns the round trips that it completed: 0 or 1. */
static int receive(struct client *client)
{
	ssize_t size = recv(client->fd, (char *)&client->reply + client->received,
			    sizeof(client->reply) - client->received, 0);

	REQUIRE(size > 0);
	client->received += size;
	if (client->received < sizeof(client->reply))
		return 0;
	REQUIRE(memcmp(&client->reply, &client->sent, sizeof(client->sent)) == 0);
	send_next(client);
	return 1;
}

/* One round trip on each keeps us from overflowing the server's backlog. */
static void connect_client(struct client *client, int epoll, long port)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_port = htons(port),
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	struct epoll_event event = { .events = EPOLLIN | EPOLLET, .data.ptr = client };
	struct timeval patience = { .tv_sec = PATIENCE_SECONDS };
	struct linger reset = { .l_onoff = 1 }; /* leaves no ports in TIME_WAIT for the next run */
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), on = 1;

	REQUIRE(fd >= 0);
	REQUIRE(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) == 0);
	REQUIRE(setsockopt(fd, SOL_SOCKET, SO_LINGER, &reset, sizeof(reset)) == 0);
	REQUIRE(setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)) == 0);
	REQUIRE(connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0);
	client->fd = fd;
	send_next(client);
	while (!receive(client))
		;
	REQUIRE(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event) == 0);
}

static long run_for(int epoll, int64_t nanos)
{
	int64_t end = read_clock(CLOCK_MONOTONIC) + nanos;
	struct epoll_event events[256];
	long trips = 0;

	while (read_clock(CLOCK_MONOTONIC) < end) {
		int ready = epoll_wait(epoll, events, ARRAY_SIZE(events), PATIENCE_SECONDS * 1000);

		REQUIRE(ready > 0);
		for (int i = 0; i < ready; i++)
			trips += receive(events[i].data.ptr);
	}
	return trips;
}

int main(int argc, char **argv)
{
	REQUIRE(argc == 5);

	long port = parse_count(argv[2]), count = parse_count(argv[3]);
	struct client *clients = calloc(count, sizeof(*clients));
	int epoll = epoll_create1(EPOLL_CLOEXEC);
	clockid_t server_clock;

	REQUIRE(clients && epoll >= 0);
	REQUIRE(clock_getcpuclockid((pid_t)parse_count(argv[1]), &server_clock) == 0);
	for (long i = 0; i < count; i++) {
		clients[i].sent.connection = i;
		connect_client(&clients[i], epoll, port);
	}
	run_for(epoll, WARM_UP);

	int64_t wall = read_clock(CLOCK_MONOTONIC), cpu = read_clock(server_clock);
	long trips = run_for(epoll, parse_count(argv[4]) * SECOND);

	wall = read_clock(CLOCK_MONOTONIC) - wall;
	cpu = read_clock(server_clock) - cpu;

	/* A server must not win by starving connections. Connecting sent two messages. */
	for (long i = 0; i < count; i++)
		REQUIRE(clients[i].sent.serial > 2);
	printf("%.0f %.0f\n", (double)trips * SECOND / (double)wall, (double)cpu / (double)trips);
	free(clients);
	return 0;
}
