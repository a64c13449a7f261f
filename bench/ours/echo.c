/* A loopback echo server, with a thread and an account for each connection. Prints its port. */
#include "bench/bench.h"

#include <grunning/rt.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

static void serve(void *connection)
{
	char buffer[512];
	ssize_t size;

	while ((size = grt_read(connection, buffer, sizeof(buffer), GRT_FOREVER)) > 0)
		if (grt_write(connection, buffer, size, GRT_FOREVER) != size)
			break;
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
	grt_io *listener = listen_on_any_port(), *connection;

	for (long number = 1;; number++) {
		struct grt_spawn_opts opts = { .size = sizeof(opts) };
		char name[32];

		snprintf(name, sizeof(name), "connection-%ld", number);
		REQUIRE(grt_accept(&connection, listener, NULL, NULL, GRT_FOREVER) == 0);
		REQUIRE(grunning_account_create(&opts.account, NULL, name) == 0);
		REQUIRE(grt_spawn(NULL, serve, connection, &opts) == 0);
		grunning_account_release(opts.account);
	}
}

int main(void)
{
	return grt_run(accept_for_ever, NULL, NULL) != 0;
}
