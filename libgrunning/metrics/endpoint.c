/*
 * One thread polls the listener and a few connections. Whatever clients do, they get a fixed number
 * of descriptors, each for a fixed time, and a tenth of one CPU.
 */
#include "libgrunning/metrics/endpoint.h"

#include "base/atomic.h"
#include "base/time.h"

#include <arpa/inet.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define CLIENTS 16
#define CLIENT_TIMEOUT (10 * SECOND) /* Prometheus's own default */

/* CPU time may be spent at 1/DUTY of the wall time's rate, and saved up to BURST. */
#define DUTY 10
#define BURST (100 * MILLISECOND)

struct endpoint {
	struct scraper scraper;
	int listener;
	int stop;      /* an eventfd */
	bool stopping; /* the same news, for between two scrapes of one turn */
	pid_t process;
	pthread_t thread;

	/* The thread's own. */
	int64_t cpu_paid;   /* its CPU time that is in `paid_until` */
	int64_t paid_until; /* the wall time that earns that much */
	struct client clients[CLIENTS];
};

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/* A child of a fork may hold a copy of the descriptor, so closing alone would not hang up. */
static void drop(struct client *client)
{
	if (client->fd < 0)
		return;
	shutdown(client->fd, SHUT_RDWR);
	close(client->fd);
	free(client->response);
	client->fd = -1;
	client->response = NULL;
}

/* Waits for that long, unless the endpoint is stopped. */
static void rest(const struct endpoint *endpoint, int64_t nanos)
{
	struct pollfd stop = { .fd = endpoint->stop, .events = POLLIN };
	struct timespec timeout = to_timespec(nanos);

	ppoll(&stop, 1, &timeout, NULL);
}

static void pay_for_cpu(struct endpoint *endpoint)
{
	int64_t cpu = read_clock(CLOCK_THREAD_CPUTIME_ID), now = read_clock(CLOCK_MONOTONIC);

	endpoint->paid_until =
		max64(endpoint->paid_until, now - DUTY * BURST) + DUTY * (cpu - endpoint->cpu_paid);
	endpoint->cpu_paid = cpu;
	if (endpoint->paid_until > now)
		rest(endpoint, endpoint->paid_until - now);
}

/* A free place, or else the oldest one: clients that dawdle must not keep a scrape out. */
static struct client *make_room(struct endpoint *endpoint)
{
	struct client *oldest = endpoint->clients;

	for (struct client *client = oldest; client < endpoint->clients + CLIENTS; client++) {
		if (client->fd < 0)
			return client;
		if (client->deadline < oldest->deadline)
			oldest = client;
	}
	drop(oldest);
	return oldest;
}

static void admit(struct endpoint *endpoint)
{
	int fd = accept4(endpoint->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);

	if (fd < 0) {
		/* Out of descriptors, say. The listener stays readable until that is over. */
		if (errno != EAGAIN && errno != ECONNABORTED)
			rest(endpoint, 100 * MILLISECOND);
		return;
	}

	struct client *client = make_room(endpoint);

	client->fd = fd;
	client->phase = READING;
	client->done = 0;
	client->deadline = read_clock(CLOCK_MONOTONIC) + CLIENT_TIMEOUT;
}

/* Returns false once the endpoint is stopped. */
static bool take_turn(struct endpoint *endpoint)
{
	struct pollfd fds[CLIENTS + 2], *listener = &fds[CLIENTS], *stop = &fds[CLIENTS + 1];
	int64_t now = read_clock(CLOCK_MONOTONIC), due = INT64_MAX;

	for (int i = 0; i < CLIENTS; i++) {
		struct client *client = &endpoint->clients[i];

		if (client->deadline <= now)
			drop(client);
		else if (client->fd >= 0)
			due = min64(due, client->deadline);
		fds[i] = (struct pollfd){ client->fd, client->phase == WRITING ? POLLOUT : POLLIN,
					  0 };
	}
	*listener = (struct pollfd){ endpoint->listener, POLLIN, 0 };
	*stop = (struct pollfd){ endpoint->stop, POLLIN, 0 };

	struct timespec timeout = to_timespec(due - now);

	if (ppoll(fds, ARRAY_SIZE(fds), due == INT64_MAX ? NULL : &timeout, NULL) < 0 &&
	    poll(stop, 1, 100) < 0)
		return true;
	if (stop->revents)
		return false;
	for (int i = 0; i < CLIENTS && !load(endpoint->stopping); i++)
		if (fds[i].revents && !gr_client_proceed(&endpoint->clients[i], endpoint->scraper))
			drop(&endpoint->clients[i]);
	if (listener->revents)
		admit(endpoint);
	return true;
}

static void *serve(void *arg)
{
	struct endpoint *endpoint = arg;

	pthread_setname_np(pthread_self(), "grunning-http");
	for (int i = 0; i < CLIENTS; i++)
		endpoint->clients[i].fd = -1;
	while (take_turn(endpoint))
		pay_for_cpu(endpoint);
	for (int i = 0; i < CLIENTS; i++)
		drop(&endpoint->clients[i]);
	return NULL;
}

/* Returns the port. */
static int open_listener(struct endpoint *endpoint, const char *text, int port)
{
	union address address = { .v6 = { 0 } };
	socklen_t size;

	if (inet_pton(AF_INET, text, &address.v4.sin_addr) == 1) {
		address.v4.sin_family = AF_INET;
		address.v4.sin_port = htons(port);
		size = sizeof(address.v4);
	} else if (inet_pton(AF_INET6, text, &address.v6.sin6_addr) == 1) {
		address.v6.sin6_family = AF_INET6;
		address.v6.sin6_port = htons(port);
		size = sizeof(address.v6);
	} else {
		return -EINVAL;
	}

	int fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	endpoint->listener = fd;
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) ||
	    bind(fd, &address.any, size) || listen(fd, 128) || getsockname(fd, &address.any, &size))
		return -errno;
	return ntohs(address.any.sa_family == AF_INET ? address.v4.sin_port : address.v6.sin6_port);
}

/* With all signals blocked, so that the host's own threads get those sent to the process. */
static int start_thread(struct endpoint *endpoint)
{
	sigset_t all, before;

	endpoint->stop = eventfd(0, EFD_CLOEXEC);
	if (endpoint->stop < 0)
		return -errno;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);

	int error = pthread_create(&endpoint->thread, NULL, serve, endpoint);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return -error;
}

static void dispose(struct endpoint *endpoint)
{
	if (endpoint->listener >= 0)
		close(endpoint->listener);
	if (endpoint->stop >= 0)
		close(endpoint->stop);
	free(endpoint);
}

int gr_endpoint_start(struct endpoint **out, struct scraper scraper, const char *address, int port)
{
	if (port < 0 || port > UINT16_MAX)
		return -EINVAL;

	struct endpoint *endpoint = calloc(1, sizeof(*endpoint));

	if (!endpoint)
		return -ENOMEM;
	endpoint->scraper = scraper;
	endpoint->listener = endpoint->stop = -1;
	endpoint->process = getpid();
	port = open_listener(endpoint, address ? address : "127.0.0.1", port);

	int error = port < 0 ? port : start_thread(endpoint);

	if (error) {
		dispose(endpoint);
		return error;
	}
	*out = endpoint;
	return port;
}

bool gr_endpoint_stop(struct endpoint *endpoint)
{
	bool ours = endpoint->process == getpid();

	if (ours) {
		store(endpoint->stopping, true);
		eventfd_write(endpoint->stop, 1);
		pthread_join(endpoint->thread, NULL);
		shutdown(endpoint->listener, SHUT_RDWR);
	}
	dispose(endpoint);
	return ours;
}
