/* The helpers that scrape.h declares. */
#include "tests/libgrunning/metrics/scrape.h"

#include <math.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

grunning_metrics *new_metrics(unsigned max_accounts, unsigned max_depth)
{
	struct grunning_metrics_opts opts = { sizeof(opts), max_accounts, max_depth };
	grunning_metrics *metrics = NULL;

	assert_equal(grunning_metrics_create(&metrics, &opts), 0);
	return metrics;
}

const char *scrape(grunning_metrics *metrics)
{
	static char *text;

	free(text);
	assert_equal(grunning_metrics_text(metrics, &text), 0);
	return text;
}

int count_of(const char *text, const char *part)
{
	const char *end = text + strlen(text);
	int count = 0;

	for (; (text = memmem(text, end - text, part, strlen(part))); text++)
		count++;
	return count;
}

int64_t value_of(const char *text, const char *series)
{
	char start[2048];

	snprintf(start, sizeof(start), "\n%s ", series);
	cr_assert(count_of(text, start) <= 1, "%s is there twice", series);
	text = strstr(text, start);
	return text ? llround(strtod(text + strlen(start), NULL) * 1e9) : -1;
}

int64_t cpu_of(const char *text, const char *label)
{
	char series[1536];

	snprintf(series, sizeof(series), "grunning_account_cpu_seconds_total{account=\"%s\"}",
		 label);
	return value_of(text, series);
}

void spend(grunning_account *account, int64_t nanos)
{
	grunning_task *task = running_task(account);

	advance(nanos);
	grunning_task_destroy(task);
}

int connect_to(int port)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_port = htons(port),
				       .sin_addr = { htonl(INADDR_LOOPBACK) } };
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	cr_assert(fd >= 0);
	if (connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0)
		return fd;
	close(fd);
	return -1;
}

const char *read_to_end(int fd)
{
	static char *text;
	char piece[65536];
	size_t length;

	free(text);

	FILE *out = open_memstream(&text, &length);

	for (ssize_t got; (got = read(fd, piece, sizeof(piece))) > 0;)
		fwrite(piece, 1, got, out);
	fclose(out);
	close(fd);
	return text;
}

const char *exchange_with(int port, const char *request)
{
	int fd = connect_to(port);

	cr_assert(fd >= 0);
	assert_equal(send(fd, request, strlen(request), MSG_NOSIGNAL), strlen(request));
	return read_to_end(fd);
}
