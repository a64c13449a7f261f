/*
 * server [weights]: the request server, with a thread for each connection and an account for each
 * request. Prints its port.
 */
#include "bench/request.h"

#include <grunning/rt.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#define TENANTS 8

static grunning_account *tenants[TENANTS];
static bool has_weights;

static void do_part(void *part)
{
	*(uint64_t *)part = part_result(*(uint64_t *)part);
}

static void handle(struct request *request)
{
	grt_thread *threads[PARTS];

	for (int i = 0; i < PARTS; i++)
		REQUIRE(grt_spawn(&threads[i], do_part, &request->parts[i], NULL) == 0);
	for (int i = 0; i < PARTS; i++)
		REQUIRE(grt_join(threads[i]) == 0);
}

static bool receive(grt_io *connection, struct request *request)
{
	for (size_t have = 0; have < sizeof(*request);) {
		ssize_t size = grt_read(connection, (char *)request + have, sizeof(*request) - have,
					GRT_FOREVER);

		if (size <= 0)
			return false;
		have += size;
	}
	return true;
}

static void serve(void *connection)
{
	struct request request;

	for (bool is_open = true; is_open && receive(connection, &request);) {
		grunning_account *tenant = tenants[request.connection % TENANTS], *account;

		REQUIRE(grunning_account_create(&account, tenant, "request") == 0);

		grunning_account *outer =
			has_weights ? grt_enter(account) : grunning_account_enter(account);

		handle(&request);
		is_open = grt_write(connection, &request, sizeof(request), GRT_FOREVER) ==
			  sizeof(request);
		grunning_account_enter(outer);
		grunning_account_release(account);
	}
	grt_io_close(connection);
}

static grt_io *listen_on_any_port(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t size = sizeof(address);
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), on = 1;
	grt_io *listener;

	/* Go sets this on every connection; ours inherit it. */
	REQUIRE(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) == 0);
	REQUIRE(bind(fd, (struct sockaddr *)&address, size) == 0);
	REQUIRE(listen(fd, SOMAXCONN) == 0);
	REQUIRE(getsockname(fd, (struct sockaddr *)&address, &size) == 0);
	REQUIRE(grt_io_open(&listener, fd) == 0);
	printf("%d\n", ntohs(address.sin_port));
	fflush(stdout);
	return listener;
}

static void accept_for_ever(UNUSED void *arg)
{
	const struct grunning_scheduling how = { .size = sizeof(how), .weight = 2 };

	for (int i = 0; i < TENANTS; i++) {
		char name[32];

		snprintf(name, sizeof(name), "tenant-%d", i);
		REQUIRE(grunning_account_create(&tenants[i], NULL, name) == 0);
		if (has_weights)
			REQUIRE(grunning_account_set_scheduling(tenants[i], &how) == 0);
	}
	for (grt_io *listener = listen_on_any_port(), *connection;;) {
		REQUIRE(grt_accept(&connection, listener, NULL, NULL, GRT_FOREVER) == 0);
		REQUIRE(grt_spawn(NULL, serve, connection, NULL) == 0);
	}
}

int main(int argc, char **argv)
{
	has_weights = argc == 2 && strcmp(argv[1], "weights") == 0;
	REQUIRE(argc == 1 || has_weights);
	return grt_run(accept_for_ever, NULL, NULL) != 0;
}
