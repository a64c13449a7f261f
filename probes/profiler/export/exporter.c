/* Joins a backend's encoder and transport to the sender. */
#include "probes/profiler/export/exporter.h"

#include "probes/profiler/export/backends.h"
#include "probes/profiler/export/trim.h"

struct profile_exporter {
	struct destination destination;
	struct sender sender;
	struct folder folder;
	struct http *http; /* NULL for a folder */
};

static const struct http_protocol *const protocols[] = {
	[BACKEND_PYROSCOPE] = &pyroscope_protocol,
	[BACKEND_OTLP] = &otlp_protocol,
};

static int open_backend(struct profile_exporter *exporter, struct problem *why)
{
	const struct destination *destination = &exporter->destination;
	struct sender *sender = &exporter->sender;

	if (destination->backend == BACKEND_FOLDER) {
		sender->deliver = folder_deliver;
		sender->transport = &exporter->folder;
		return folder_open(&exporter->folder, destination, why);
	}

	int error = http_open(&exporter->http, destination, protocols[destination->backend], why);

	sender->deliver = http_deliver;
	sender->transport = exporter->http;
	return error;
}

static void destroy(struct profile_exporter *exporter)
{
	http_close(exporter->http);
	free(exporter);
}

int exporter_start(struct profile_exporter **out, const struct destination *destination,
		   struct problem *why)
{
	struct profile_exporter *exporter = calloc(1, sizeof(*exporter));

	if (!exporter)
		return fail(why, -ENOMEM, "out of memory");
	exporter->destination = *destination;
	exporter->sender.capacity = destination->queue;

	int error = open_backend(exporter, why);

	if (!error && (error = sender_start(&exporter->sender)))
		problem_set(why, "cannot start a thread: %s", strerror(-error));
	if (error)
		destroy(exporter);
	else
		*out = exporter;
	return error;
}

static int encode(const struct destination *destination, const struct profile *profile,
		  int64_t opened_ns, struct payload *payload)
{
	if (destination->backend == BACKEND_FOLDER)
		return folder_encode(destination, profile, opened_ns, payload);

	const struct http_protocol *protocol = protocols[destination->backend];
	unsigned copies = destination->backend == BACKEND_OTLP ? otlp_profile_count(profile) : 1;
	struct profile *trimmed;
	int error = profile_trim(&trimmed, profile, destination->depth, copies);

	if (error)
		return error;
	error = protocol->encode(destination, trimmed, payload);
	profile_destroy(trimmed);
	return error;
}

void exporter_put(struct profile_exporter *exporter, const struct profile *profile,
		  uint64_t samples, int64_t opened_ns)
{
	struct payload *payload = calloc(1, sizeof(*payload));
	int error = payload ? encode(&exporter->destination, profile, opened_ns, payload) : -ENOMEM;
	struct problem why;

	if (!error && !payload->address.failed) {
		payload->samples = samples;
		buffer_shrink(&payload->body);
		sender_put(&exporter->sender, payload);
		return;
	}
	problem_set(&why, "cannot encode the %s profile: %s",
		    profile_string(profile, profile->kind), strerror(error ? -error : ENOMEM));
	sender_count_loss(&exporter->sender, samples, &why);
	payload_destroy(payload);
}

struct sender_totals exporter_totals(struct profile_exporter *exporter)
{
	return sender_totals(&exporter->sender);
}

struct sender_totals exporter_stop(struct profile_exporter *exporter)
{
	bool has_ended = sender_stop(&exporter->sender, exporter->destination.flush_ns);
	struct sender_totals totals = exporter_totals(exporter);

	if (has_ended)
		destroy(exporter);
	else if (exporter->http)
		http_abandon(exporter->http);
	return totals;
}
