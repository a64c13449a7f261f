/*
 * load SERVER_PID PORT CONNECTIONS MILLISECONDS [RATE]: loads a request server on loopback, and
 * checks every reply. Prints figures, each followed by its name.
 *
 * With no rate it saturates the server, by keeping one request in flight on each connection. With
 * one it is an open loop: requests fall due evenly, on each connection in turn, and are sent
 * whether or not earlier ones have been answered. Each is timed from when it was due.
 */
#include "bench/request.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#define WARM_UP_SHARE 4 /* The warm-up is the duration divided by this. */
#define PATIENCE_SECONDS 10

struct client {
	int fd;
	long number, sent, answered;
	struct request reply;
	size_t received; /* bytes of `reply` */
};

static struct client *clients;
static long connections;
static int epoll;

/* part_result() is affine, so these two check a reply without the server's work. */
static uint64_t slope, intercept;

static struct request make_request(const struct client *client, long serial)
{
	struct request request = { .connection = client->number, .serial = serial };

	for (int i = 0; i < PARTS; i++)
		request.parts[i] = (serial * connections + client->number) * PARTS + i;
	return request;
}

static void send_next(struct client *client)
{
	struct request request = make_request(client, client->sent++);

	REQUIRE(send(client->fd, &request, sizeof(request), MSG_NOSIGNAL) == sizeof(request));
}

/* True if that completed a reply. */
static bool receive(struct client *client)
{
	ssize_t size = recv(client->fd, (char *)&client->reply + client->received,
			    sizeof(client->reply) - client->received, 0);

	REQUIRE(size > 0);
	client->received += size;
	if (client->received < sizeof(client->reply))
		return false;

	struct request expected = make_request(client, client->answered++);

	for (int i = 0; i < PARTS; i++)
		expected.parts[i] = expected.parts[i] * slope + intercept;
	REQUIRE(memcmp(&client->reply, &expected, sizeof(expected)) == 0);
	client->received = 0;
	return true;
}

/* One round trip on each keeps us from overflowing the server's backlog. */
static void connect_client(struct client *client, long port)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_port = htons(port),
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	struct epoll_event event = { .events = EPOLLIN, .data.ptr = client };
	struct timeval patience = { .tv_sec = PATIENCE_SECONDS };
	struct linger reset = { .l_onoff = 1 }; /* leaves no ports in TIME_WAIT for the next run */
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), on = 1;

	REQUIRE(fd >= 0);
	REQUIRE(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) == 0);
	REQUIRE(setsockopt(fd, SOL_SOCKET, SO_LINGER, &reset, sizeof(reset)) == 0);
	REQUIRE(setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)) == 0);
	REQUIRE(setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) == 0);
	REQUIRE(connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0);
	client->fd = fd;
	send_next(client);
	while (!receive(client))
		;
	client->sent = client->answered = 0;
	REQUIRE(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event) == 0);
}

/* Returns how many requests were answered. */
static long keep_in_flight(int64_t nanos)
{
	int64_t end = read_clock(CLOCK_MONOTONIC) + nanos;
	struct epoll_event events[256];
	long answered = 0;

	while (read_clock(CLOCK_MONOTONIC) < end) {
		int ready = epoll_wait(epoll, events, ARRAY_SIZE(events), PATIENCE_SECONDS * 1000);

		REQUIRE(ready > 0);
		for (int i = 0; i < ready; i++) {
			if (receive(events[i].data.ptr)) {
				send_next(events[i].data.ptr);
				answered++;
			}
		}
	}
	return answered;
}

static void saturate(pid_t server, int64_t nanos)
{
	clockid_t server_clock;

	REQUIRE(clock_getcpuclockid(server, &server_clock) == 0);
	for (long i = 0; i < connections; i++)
		send_next(&clients[i]);
	keep_in_flight(nanos / WARM_UP_SHARE);

	int64_t wall = read_clock(CLOCK_MONOTONIC), cpu = read_clock(server_clock);
	int64_t own = read_clock(CLOCK_PROCESS_CPUTIME_ID);
	double answered = (double)keep_in_flight(nanos);

	own = read_clock(CLOCK_PROCESS_CPUTIME_ID) - own;
	cpu = read_clock(server_clock) - cpu;
	wall = read_clock(CLOCK_MONOTONIC) - wall;

	/* A server must not win by starving connections. */
	for (long i = 0; i < connections; i++)
		REQUIRE(clients[i].answered > 0);
	printf("%.0f requests a CPU-second\n", answered * SECOND / (double)cpu);
	printf("%.0f requests a second\n", answered * SECOND / (double)wall);
	printf("%.2f server busy\n", 100 * (double)cpu / (double)wall);
	printf("%.2f generator busy\n", 100 * (double)own / (double)wall);
}

static int compare_times(const void *a, const void *b)
{
	int64_t first = *(const int64_t *)a, second = *(const int64_t *)b;

	return (first > second) - (first < second);
}

/* It never sleeps, so that no wake-up of its own is in the times. */
static void run_open_loop(int64_t nanos, long rate)
{
	long timed = rate * nanos / SECOND, warm_up = timed / WARM_UP_SHARE, all = warm_up + timed;
	int64_t *latencies = calloc(all, sizeof(*latencies));
	int64_t start = read_clock(CLOCK_MONOTONIC);
	struct epoll_event events[16];

	REQUIRE(latencies && timed >= 100);
	for (long sent = 0, answered = 0; answered < all;) {
		int64_t now = read_clock(CLOCK_MONOTONIC) - start;

		REQUIRE(now < 2 * nanos + PATIENCE_SECONDS * SECOND);
		if (sent < all && now >= sent * SECOND / rate)
			send_next(&clients[sent++ % connections]);

		int ready = epoll_wait(epoll, events, ARRAY_SIZE(events), 0);

		for (int i = 0; i < ready; i++) {
			struct client *client = events[i].data.ptr;
			long index = client->answered * connections + client->number;

			if (!receive(client))
				continue;
			REQUIRE(index < sent);
			latencies[index] =
				read_clock(CLOCK_MONOTONIC) - start - index * SECOND / rate;
			answered++;
		}
	}
	qsort(latencies + warm_up, timed, sizeof(*latencies), compare_times);

	int64_t median = latencies[warm_up + timed / 2],
		p99 = latencies[warm_up + timed * 99 / 100];

	printf("%.1f p50\n%.1f p99\n", (double)median / MICROSECOND, (double)p99 / MICROSECOND);
	free(latencies);
}

int main(int argc, char **argv)
{
	REQUIRE(argc == 5 || argc == 6);

	int64_t nanos = parse_count(argv[4]) * MILLISECOND;

	connections = parse_count(argv[3]);
	clients = calloc(connections, sizeof(*clients));
	epoll = epoll_create1(EPOLL_CLOEXEC);
	REQUIRE(clients && epoll >= 0);
	intercept = part_result(0);
	slope = part_result(1) - intercept;
	for (long i = 0; i < connections; i++) {
		clients[i].number = i;
		connect_client(&clients[i], parse_count(argv[2]));
	}
	if (argc == 6)
		run_open_loop(nanos, parse_count(argv[5]));
	else
		saturate((pid_t)parse_count(argv[1]), nanos);
	free(clients);
	return 0;
}
