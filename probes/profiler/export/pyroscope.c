/* Pyroscope's POST /ingest, by the server API of release 2.2: pprof, described in the query. */
#include "base/compiler.h"
#include "probes/profiler/export/backends.h"
#include "probes/profiler/format/pprof.h"

#include <inttypes.h>

static bool read_reply(const struct buffer *reply, UNUSED bool is_success, struct buffer *words)
{
	buffer_add(words, reply->bytes, strcspn(buffer_string(reply), "\r\n"));
	return true;
}

const struct http_protocol pyroscope_protocol = {
	.content_type = "Content-Type: application/octet-stream",
	.encode = pyroscope_encode,
	.read_reply = read_reply,
};

static void add_label(struct buffer *url, const char *before, const char *key, const char *value)
{
	buffer_add_string(url, before);
	buffer_add_string(url, key);
	buffer_add_string(url, "%3D");
	buffer_add_string(url, value);
}

/* The server files any profile that has a "delay" under mutex contention. */
static void rename_delay(struct profile *profile, struct profile_type *type)
{
	if (strcmp(profile_string(profile, type->name), "delay") == 0)
		type->name = profile_add_string(profile, "wait_time");
}

int pyroscope_encode(const struct destination *destination, struct profile *profile,
		     struct payload *payload)
{
	struct buffer *url = &payload->address;
	char rest[128];

	for (unsigned i = 0; i < profile->type_count; i++)
		rename_delay(profile, &profile->types[i]);
	rename_delay(profile, &profile->period_type);

	/* name=SERVICE{hostname=HOST,KEY=VALUE}. Of a repeated key, the server keeps the last. */
	buffer_add_string(url, destination->address);
	buffer_add_string(url, strchr(destination->address, '?') ? "&name=" : "?name=");
	buffer_add_string(url, destination->service);
	add_label(url, "%7B", "hostname", destination->host);
	for (unsigned i = 0; i < destination->label_count; i++)
		add_label(url, "%2C", destination->labels[i].key, destination->labels[i].value);

	/* These are whole seconds. The server goes by the profile's own nanoseconds. */
	snprintf(rest, sizeof(rest),
		 "%%7D&from=%" PRId64 "&until=%" PRId64 "&format=pprof&spyName=grunning",
		 profile->start_ns / SECOND,
		 (profile->start_ns + profile->duration_ns + SECOND - 1) / SECOND);
	buffer_add_string(url, rest);
	return pprof_encode(profile, &payload->body);
}
