/* As little of HTTP/1.1 as a scrape needs. Only the request line matters, and nothing is echoed. */
#include "libgrunning/metrics/client.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#define DRAIN_MAX ((size_t)256 * 1024)

static bool would_block(void)
{
	return errno == EAGAIN || errno == EINTR;
}

/* With no `body`, the status stands for it. */
static bool respond(struct client *client, const char *status, const char *body, bool head_only)
{
	const char *type = body ? GRUNNING_METRICS_CONTENT_TYPE : "text/plain";
	const char *end = body ? "" : "\n";

	if (!body)
		body = status;

	int length = asprintf(&client->response,
			      "HTTP/1.1 %s\r\nContent-Type: %s\r\nContent-Length: %zu\r\n"
			      "Allow: GET, HEAD\r\nConnection: close\r\n\r\n%s%s",
			      status, type, strlen(body) + strlen(end), head_only ? "" : body,
			      head_only ? "" : end);

	if (length < 0) {
		client->response = NULL;
		return false;
	}
	client->response_length = length;
	client->phase = WRITING;
	client->done = 0;
	return true;
}

/* The request holds a newline. */
static bool answer(struct client *client, struct scraper scraper)
{
	char *rest = client->request, *text;

	rest[strcspn(rest, "\r\n")] = '\0';

	const char *method = strsep(&rest, " ");
	char *target = strsep(&rest, " ");
	bool head = strcmp(method, "HEAD") == 0;

	if (!rest || (strcmp(rest, "HTTP/1.1") != 0 && strcmp(rest, "HTTP/1.0") != 0))
		return respond(client, "400 Bad Request", NULL, false);
	if (!head && strcmp(method, "GET") != 0)
		return respond(client, "405 Method Not Allowed", NULL, false);
	if (strcmp(strsep(&target, "?"), "/metrics") != 0)
		return respond(client, "404 Not Found", NULL, head);
	if (scraper.scrape(scraper.metrics, &text))
		return respond(client, "503 Service Unavailable", NULL, head);

	bool ready = respond(client, "200 OK", text, head);

	free(text);
	return ready;
}

static bool receive(struct client *client, struct scraper scraper)
{
	size_t kept = client->phase == READING ? client->done : 0;
	ssize_t got = recv(client->fd, client->request + kept, REQUEST_MAX - kept, 0);

	if (got <= 0)
		return got < 0 && would_block();
	client->done += got;
	if (client->phase == DRAINING)
		return client->done < DRAIN_MAX;
	if (memmem(client->request, client->done, "\n\r\n", 3) ||
	    memmem(client->request, client->done, "\n\n", 2))
		return answer(client, scraper);
	if (client->done == REQUEST_MAX)
		return respond(client, "431 Request Header Fields Too Large", NULL, false);
	return true;
}

static bool write_response(struct client *client)
{
	ssize_t sent = send(client->fd, client->response + client->done,
			    client->response_length - client->done, MSG_NOSIGNAL);

	if (sent < 0)
		return would_block();
	client->done += sent;
	if (client->done < client->response_length)
		return true;
	free(client->response);
	client->response = NULL;
	client->phase = DRAINING;
	client->done = 0;
	return shutdown(client->fd, SHUT_WR) == 0;
}

bool gr_client_proceed(struct client *client, struct scraper scraper)
{
	if (client->phase != WRITING && !receive(client, scraper))
		return false;
	return client->phase != WRITING || write_response(client);
}
