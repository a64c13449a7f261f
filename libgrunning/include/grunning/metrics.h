/*
 * The process's ledger in Prometheus's text format: accounts, workers, both histograms and the
 * guards' events.
 *
 * Calls return 0 or -errno. Any thread may make any call, and none switches green threads.
 */
#ifndef GRUNNING_METRICS_H
#define GRUNNING_METRICS_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Remembers what it has shown, so that no counter goes back when an account or a worker ends. */
typedef struct grunning_metrics grunning_metrics;

#define GRUNNING_METRICS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* Zero means the default. Set `size` to the struct's sizeof. */
struct grunning_metrics_opts {
	size_t size;
	unsigned max_accounts; /* paths to show, shallowest first; 1,000 */
	unsigned max_depth;    /* 1 shows only the root's children; no limit */
};

/* `opts` may be NULL. Pair with grunning_metrics_destroy(). -EINVAL, -ENOMEM. */
int grunning_metrics_create(grunning_metrics **out, const struct grunning_metrics_opts *opts);

/* Closes its endpoint, without waiting for clients. No other call on it may be in progress. */
void grunning_metrics_destroy(grunning_metrics *metrics);

/* One scrape, as a string that the caller frees with free(). -ENOMEM. */
int grunning_metrics_text(grunning_metrics *metrics, char **out);

/*
 * Serves GET /metrics from a pthread of its own, and returns the port. `address` is a numeric IPv4
 * or IPv6 address, or NULL for 127.0.0.1; with `port` 0 the kernel picks one. Whoever can connect
 * may read the names of accounts. -EINVAL, -EBUSY (it serves already), and the errors of bind().
 */
int grunning_metrics_serve(grunning_metrics *metrics, const char *address, int port);

#ifdef __cplusplus
}
#endif

#endif
