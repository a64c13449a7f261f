/* The listening socket, and the thread that serves it. */
#ifndef GRUNNING_METRICS_ENDPOINT_H
#define GRUNNING_METRICS_ENDPOINT_H

#include "libgrunning/metrics/client.h"

struct endpoint;

/* As grunning_metrics_serve(). Pair with gr_endpoint_stop(). */
int gr_endpoint_start(struct endpoint **out, struct scraper scraper, const char *address, int port);

/* In the child of a fork it only closes the child's copy of the socket, and returns false. */
bool gr_endpoint_stop(struct endpoint *endpoint);

#endif
