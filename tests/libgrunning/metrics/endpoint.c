/* The endpoint, against clients that are well-behaved, slow, greedy or broken. */
#include "base/time.h"
#include "tests/libgrunning/metrics/scrape.h"

#include <dirent.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define GET "GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n"
#define FDS 256

static grunning_metrics *metrics;
static int port;
static bool was_open[FDS];

static void set_up(void)
{
	attach_on_fake_clock();
	spend(new_account(NULL, "tenant"), 42);
	for (int fd = 0; fd < FDS; fd++)
		was_open[fd] = fcntl(fd, F_GETFD) >= 0;
	metrics = new_metrics(100000, 0);
	port = grunning_metrics_serve(metrics, NULL, 0);
	cr_assert(port > 0);
}

static void tear_down(void)
{
	grunning_metrics_destroy(metrics);
	metrics = NULL;
}

TestSuite(endpoint, .init = set_up, .fini = tear_down, .timeout = TIMEOUT);

static void assert_status(const char *response, const char *status)
{
	cr_assert(strncmp(response, "HTTP/1.1 ", 9) == 0 && strncmp(response + 9, status, 3) == 0,
		  "wanted %s, got: %.60s", status, response);
}

static void assert_serves(void)
{
	const char *response = exchange_with(port, GET);

	assert_status(response, "200");
	assert_equal(cpu_of(response, "tenant"), 42);
}

/* More than the sockets' buffers hold. */
static void make_response_large(void)
{
	char name[GRUNNING_ACCOUNT_NAME_MAX + 1];

	for (int i = 0; i < 12000; i++) {
		snprintf(name, sizeof(name), "%0255d", i);
		new_account(NULL, name);
	}
}

static int send_request(void)
{
	int fd = connect_to(port);

	assert_equal(send(fd, GET, strlen(GET), MSG_NOSIGNAL), strlen(GET));
	return fd;
}

Test(endpoint, serves_the_same_text_as_the_function_however_large)
{
	make_response_large();

	const char *response = exchange_with(port, GET), *body = strstr(response, "\r\n\r\n") + 4;

	cr_assert(strcmp(body, scrape(metrics)) == 0);
	assert_equal(strtol(strstr(response, "Content-Length: ") + 16, NULL, 10), strlen(body));
	cr_assert(strstr(response, "Content-Type: " GRUNNING_METRICS_CONTENT_TYPE "\r\n"));
}

Test(endpoint, answers_each_request_with_its_status)
{
	static const char *const cases[][2] = {
		{ "GET /metrics?x=1 HTTP/1.0\n\n", "200" },
		{ "GET / HTTP/1.1\r\n\r\n", "404" },
		{ "GET /metricsx HTTP/1.1\r\n\r\n", "404" },
		{ "POST /metrics HTTP/1.1\r\nContent-Length: 3\r\n\r\nabc", "405" },
		{ "GET /metrics\r\n\r\n", "400" },
		{ "PRI * HTTP/2.0\r\n\r\n", "400" },
		{ "\n\n", "400" },
		{ "\x16\x03\x01\xff %s%n\r\n\r\n", "400" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_status(exchange_with(port, cases[i][0]), cases[i][1]);

	const char *head = exchange_with(port, "HEAD /metrics HTTP/1.1\r\n\r\n");

	assert_status(head, "200");
	cr_assert_str_eq(strstr(head, "\r\n\r\n"), "\r\n\r\n");
}

Test(endpoint, a_request_may_come_a_byte_at_a_time)
{
	int fd = connect_to(port);

	for (const char *byte = GET; *byte; byte++) {
		assert_equal(send(fd, byte, 1, MSG_NOSIGNAL), 1);
		usleep(500);
	}
	assert_status(read_to_end(fd), "200");
}

Test(endpoint, an_oversized_request_is_refused_and_an_endless_one_cut_off)
{
	static char junk[20000];
	int fd = connect_to(port);

	while (send(fd, junk, sizeof(junk), MSG_NOSIGNAL) > 0)
		continue;
	close(fd);
	memset(junk, 'a', sizeof(junk) - 1);
	assert_status(exchange_with(port, junk), "431");
	assert_serves();
}

Test(endpoint, silent_clients_neither_keep_a_scrape_out_nor_pile_up)
{
	int silent[100];

	for (size_t i = 0; i < ARRAY_SIZE(silent); i++)
		silent[i] = connect_to(port);
	assert_serves();
	for (size_t i = 0; i < ARRAY_SIZE(silent) - 16; i++)
		cr_assert_str_empty(read_to_end(silent[i]));
}

Test(endpoint, a_silent_client_is_dropped_after_ten_seconds)
{
	int64_t start = read_clock(CLOCK_MONOTONIC);

	cr_assert_str_empty(read_to_end(connect_to(port)));
	cr_assert(read_clock(CLOCK_MONOTONIC) - start >= 10 * SECOND);
}

Test(endpoint, clients_that_do_not_read_or_that_vanish_hold_nobody_up)
{
	make_response_large();

	int deaf = send_request();

	close(send_request());
	assert_serves();
	close(deaf);
	assert_serves();
}

Test(endpoint, a_flood_gets_a_tenth_of_a_cpu)
{
	int64_t start = read_clock(CLOCK_MONOTONIC), spent = 0;
	int64_t before = read_clock(CLOCK_PROCESS_CPUTIME_ID) - read_clock(CLOCK_THREAD_CPUTIME_ID);

	while (spent < 300 * MILLISECOND) {
		assert_serves();
		spent = read_clock(CLOCK_PROCESS_CPUTIME_ID) - read_clock(CLOCK_THREAD_CPUTIME_ID) -
			before;
	}
	/* A third of that was saved up, so the rest takes two seconds. */
	cr_assert(read_clock(CLOCK_MONOTONIC) - start > SECOND);
}

Test(endpoint, stopping_does_not_wait_for_clients_and_leaves_no_descriptor)
{
	int silent = connect_to(port);

	assert_serves();

	int64_t start = read_clock(CLOCK_MONOTONIC);

	tear_down();
	cr_assert(read_clock(CLOCK_MONOTONIC) - start < 5 * SECOND);
	cr_assert_str_empty(read_to_end(silent));
	for (int fd = 0; fd < FDS; fd++)
		assert_equal(fcntl(fd, F_GETFD) >= 0, was_open[fd]);
}

Test(endpoint, listens_on_loopback_and_closes_on_exec)
{
	int silent = connect_to(port), listeners = 0, ours = 0;

	assert_serves();
	for (int fd = 0; fd < FDS; fd++) {
		struct sockaddr_in address = { 0 };
		int flags = fcntl(fd, F_GETFD), listens = 0;

		if (was_open[fd] || flags < 0 || fd == silent)
			continue;
		ours++;
		cr_assert(flags & FD_CLOEXEC);
		getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &listens, &(socklen_t){ sizeof(int) });
		if (listens) {
			getsockname(fd, (struct sockaddr *)&address,
				    &(socklen_t){ sizeof(address) });
			assert_equal(ntohl(address.sin_addr.s_addr), INADDR_LOOPBACK);
			listeners++;
		}
	}
	cr_assert(listeners == 1 && ours >= 3);
}

Test(endpoint, its_thread_takes_no_signal)
{
	DIR *threads = opendir("/proc/self/task");
	int found = 0;

	assert_serves();
	for (struct dirent *thread; (thread = readdir(threads));) {
		char path[300];

		snprintf(path, sizeof(path), "/proc/self/task/%s/status", thread->d_name);

		const char *status = read_to_end(open(path, O_RDONLY | O_CLOEXEC));

		if (!strstr(status, "\tgrunning-http\n"))
			continue;
		found++;

		uint64_t blocked = strtoull(strstr(status, "SigBlk:") + 7, NULL, 16);

		for (int signal = 1; signal < 32; signal++)
			cr_assert(blocked >> (signal - 1) & 1 || signal == SIGKILL ||
				  signal == SIGSTOP);
	}
	closedir(threads);
	assert_equal(found, 1);
}

Test(endpoint, it_outlasts_a_shortage_of_descriptors)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_port = htons(port),
				       .sin_addr = { htonl(INADDR_LOOPBACK) } };
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 3, limit.rlim_max });

	int error = connect(fd, (struct sockaddr *)&address, sizeof(address));

	send(fd, GET, strlen(GET), MSG_NOSIGNAL);
	usleep(300000);
	setrlimit(RLIMIT_NOFILE, &limit);
	assert_equal(error, 0);
	assert_status(read_to_end(fd), "200");
}

Test(endpoint, a_forked_child_cannot_stop_it)
{
	int status;

	assert_serves();

	pid_t child = fork();

	if (!child) {
		grunning_metrics_destroy(metrics);
		_exit(0);
	}
	cr_assert(waitpid(child, &status, 0) == child && status == 0);
	assert_serves();
}

Test(endpoint, bad_addresses_are_refused)
{
	grunning_metrics *other = new_metrics(0, 0);

	assert_equal(grunning_metrics_serve(metrics, NULL, 0), -EBUSY);
	assert_equal(grunning_metrics_serve(other, "localhost", 0), -EINVAL);
	assert_equal(grunning_metrics_serve(other, "", 0), -EINVAL);
	assert_equal(grunning_metrics_serve(other, NULL, 65536), -EINVAL);
	assert_equal(grunning_metrics_serve(other, "127.0.0.1", port), -EADDRINUSE);

	int result = grunning_metrics_serve(other, "::1", 0);

	cr_assert(result > 0 || result == -EADDRNOTAVAIL || result == -EAFNOSUPPORT);
	grunning_metrics_destroy(other);
}
