/* One connection to the endpoint: a request, its response, and the end. No call blocks. */
#ifndef GRUNNING_METRICS_CLIENT_H
#define GRUNNING_METRICS_CLIENT_H

#include <grunning/metrics.h>
#include <stdbool.h>
#include <stdint.h>

#define REQUEST_MAX 8192

/* Where the text comes from: grunning_metrics_text(). */
struct scraper {
	int (*scrape)(grunning_metrics *metrics, char **text);
	grunning_metrics *metrics;
};

enum phase {
	READING,
	WRITING,
	DRAINING, /* To close with input unread would reset the connection, and lose the response.
		   */
};

struct client {
	int fd; /* -1 if the place is free */
	enum phase phase;
	int64_t deadline;
	size_t done;	/* bytes of this phase */
	char *response; /* while WRITING */
	size_t response_length;
	char request[REQUEST_MAX];
};

/* Goes as far as the socket allows. Returns false when the connection is to be closed. */
bool gr_client_proceed(struct client *client, struct scraper scraper);

#endif
