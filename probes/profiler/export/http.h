/* Posting payloads with libcurl, one at a time, over a connection that is kept open. */
#ifndef GRUNNING_EXPORT_HTTP_H
#define GRUNNING_EXPORT_HTTP_H

#include "probes/profiler/export/destination.h"
#include "probes/profiler/export/sender.h"
#include "probes/profiler/format/profile.h"

#define HTTP_ABANDON_TIMEOUT (10 * SECOND)

/* What sets one protocol apart. */
struct http_protocol {
	const char *content_type; /* the whole header */
	bool encodes_content;	  /* with gzip, unless the destination is uncompressed */
	int (*encode)(const struct destination *destination, struct profile *trimmed,
		      struct payload *payload);

	/* Appends the server's own words, if any. Returns whether it took nothing back. */
	bool (*read_reply)(const struct buffer *reply, bool is_success, struct buffer *words);
};

struct http;

/*
 * Reads the destination's files, and connects to nothing. Both arguments must outlive it. Pair with
 * http_close(). -EINVAL, -ENOMEM, and the errors of the files.
 */
int http_open(struct http **out, const struct destination *destination,
	      const struct http_protocol *protocol, struct problem *why);
void http_close(struct http *http);

/*
 * In place of http_close(), if a delivery has not returned. Waits, up to HTTP_ABANDON_TIMEOUT,
 * until it has left the TLS library for good: that library's exit handler frees what it is using.
 */
void http_abandon(struct http *http);

/* `transport` is the struct http. */
enum delivery_status http_deliver(void *transport, const struct payload *payload,
				  struct delivery_attempt *attempt);

#endif
