/*
 * isolation-client PORT SECONDS [SCANS]: sends lookups at random moments, whether or not earlier
 * ones were answered, and keeps SCANS scans in flight. A lookup's latency runs from when it was
 * due, so a late client hides nothing. Prints the lookups' median and p99 and the p99 of a scan's
 * own duration, in ms, and how many CPUs the tenants used.
 */
#include "bench/isolation/protocol.h"

#include "base/wakeup.h"

#include <math.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#define LOOKUPS_A_SECOND 500
#define LOOKUP_CONNECTIONS 8
#define WARM_UP (500 * MILLISECOND)
#define PATIENCE (10 * SECOND)

struct durations {
	int64_t nanos[1 << 18];
	size_t count;
};

static struct pollfd *connections;
static long connection_count;
static struct durations lookups, scans;
static long unanswered; /* other than scans */
static struct message usage[2];
static size_t usage_count;
static int64_t start;

static int dial(long port)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_port = htons(port),
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), on = 1;

	REQUIRE(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) == 0);
	REQUIRE(connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0);
	return fd;
}

static void ask(int fd, enum request_kind kind, int64_t due)
{
	struct message request = { .kind = kind,
				   .value = lrand48() % (ROWS - ROWS_IN_LOOKUP),
				   .due = due };

	REQUIRE(send(fd, &request, sizeof(request), MSG_NOSIGNAL) == sizeof(request));
	unanswered += kind != SCAN;
}

static void keep(struct durations *durations, int64_t from, int64_t to)
{
	REQUIRE(durations->count < ARRAY_SIZE(durations->nanos));
	if (from >= start)
		durations->nanos[durations->count++] = to - from;
}

static void receive(int fd)
{
	struct message reply;

	REQUIRE(recv(fd, &reply, sizeof(reply), MSG_WAITALL) == sizeof(reply));
	unanswered -= reply.kind != SCAN;
	if (reply.kind == USAGE) {
		usage[usage_count++] = reply;
	} else if (reply.kind == LOOKUP) {
		REQUIRE(reply.value == ROWS_IN_LOOKUP);
		keep(&lookups, reply.due, now());
	} else {
		REQUIRE(reply.value == ROWS);
		keep(&scans, reply.began, reply.ended);
		ask(fd, SCAN, 0);
	}
}

static void receive_until(int64_t end)
{
	for (int64_t left; (left = end - now()) > 0;) {
		struct timespec timeout = to_timespec(left);

		REQUIRE(ppoll(connections, connection_count, &timeout, NULL) >= 0);
		for (long i = 0; i < connection_count; i++)
			if (connections[i].revents)
				receive(connections[i].fd);
	}
}

/* A Poisson process. */
static void look_up(int64_t due, int64_t end)
{
	for (long i = 0; due < end; i++) {
		receive_until(due);
		ask(connections[i % LOOKUP_CONNECTIONS].fd, LOOKUP, due);
		due += (int64_t)(-log(1 - drand48()) * SECOND / LOOKUPS_A_SECOND);
	}
	ask(connections->fd, USAGE, 0);
}

static int ascending(const void *left, const void *right)
{
	int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;

	return (a > b) - (a < b);
}

static double percentile_ms(struct durations *durations, size_t percent)
{
	size_t rank = durations->count * percent / 100;

	qsort(durations->nanos, durations->count, sizeof(int64_t), ascending);
	return (double)durations->nanos[rank] / MILLISECOND;
}

int main(int argc, char **argv)
{
	REQUIRE(argc == 3 || argc == 4);
	connection_count = LOOKUP_CONNECTIONS + (argc == 4 ? parse_count(argv[3]) : 0);
	REQUIRE((connections = calloc(connection_count, sizeof(*connections))));
	REQUIRE(prctl(PR_SET_TIMERSLACK, 1) == 0);

	/* A real client does not queue for the server's CPUs. */
	if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ .sched_priority = 1 }))
		set_wakeup(0, WAKEUP_FIRST);
	for (long i = 0; i < connection_count; i++) {
		connections[i] =
			(struct pollfd){ .fd = dial(parse_count(argv[1])), .events = POLLIN };
		if (i >= LOOKUP_CONNECTIONS)
			ask(connections[i].fd, SCAN, 0);
	}
	start = now() + WARM_UP;

	int64_t end = start + parse_count(argv[2]) * SECOND;

	look_up(start - WARM_UP, start);
	look_up(start, end);
	while (unanswered) {
		REQUIRE(now() < end + PATIENCE);
		receive_until(now() + MILLISECOND);
	}
	REQUIRE(lookups.count && (argc == 3 || scans.count));
	printf("%.3f %.3f %.3f %.4f\n", percentile_ms(&lookups, 50), percentile_ms(&lookups, 99),
	       percentile_ms(&scans, 99),
	       (double)(usage[1].value - usage[0].value) /
		       (double)(usage[1].ended - usage[0].ended));
	return 0;
}
