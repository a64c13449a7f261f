/* Joins a store's encoder and courier to the sender. */
#include "probes/profiler/export/exporter.h"

#include "probes/profiler/export/stores.h"
#include "probes/profiler/export/trim.h"

struct exporter {
	struct destination destination;
	struct sender sender;
	struct folder folder;
	struct http *http; /* NULL for a folder */
};

static int open_store(struct exporter *exporter, struct problem *why)
{
	const struct destination *destination = &exporter->destination;
	struct sender *sender = &exporter->sender;

	if (destination->store == STORE_FOLDER) {
		sender->deliver = folder_deliver;
		sender->courier = &exporter->folder;
		return folder_open(&exporter->folder, destination, why);
	}

	int error = http_open(&exporter->http, destination,
			      destination->store == STORE_OTLP ? &otlp_dialect : &pyroscope_dialect,
			      why);

	sender->deliver = http_deliver;
	sender->courier = exporter->http;
	return error;
}

static void destroy(struct exporter *exporter)
{
	http_close(exporter->http);
	free(exporter);
}

int exporter_start(struct exporter **out, const struct destination *destination,
		   struct problem *why)
{
	struct exporter *exporter = calloc(1, sizeof(*exporter));

	if (!exporter)
		return fail(why, -ENOMEM, "out of memory");
	exporter->destination = *destination;
	exporter->sender.capacity = destination->queue;

	int error = open_store(exporter, why);

	if (!error && (error = sender_start(&exporter->sender)))
		problem_set(why, "cannot start a thread: %s", strerror(-error));
	if (error)
		destroy(exporter);
	else
		*out = exporter;
	return error;
}

static int encode(const struct destination *destination, const struct profile *profile,
		  int64_t opened_ns, struct parcel *parcel)
{
	if (destination->store == STORE_FOLDER)
		return folder_encode(destination, profile, opened_ns, parcel);

	struct profile *trimmed;
	int error = profile_trim(&trimmed, profile, destination->depth);

	if (error)
		return error;
	error = destination->store == STORE_OTLP ? otlp_encode(destination, trimmed, parcel)
						 : pyroscope_encode(destination, trimmed, parcel);
	profile_destroy(trimmed);
	return error;
}

void exporter_put(struct exporter *exporter, const struct profile *profile, uint64_t samples,
		  int64_t opened_ns)
{
	struct parcel *parcel = calloc(1, sizeof(*parcel));
	int error = parcel ? encode(&exporter->destination, profile, opened_ns, parcel) : -ENOMEM;
	struct problem why;

	if (!error && !parcel->address.failed) {
		parcel->samples = samples;
		buffer_shrink(&parcel->body);
		sender_put(&exporter->sender, parcel);
		return;
	}
	problem_set(&why, "cannot encode the %s profile: %s",
		    profile_string(profile, profile->kind), strerror(error ? -error : ENOMEM));
	sender_count_loss(&exporter->sender, samples, &why);
	parcel_destroy(parcel);
}

struct sender_totals exporter_totals(struct exporter *exporter)
{
	return sender_totals(&exporter->sender);
}

struct sender_totals exporter_stop(struct exporter *exporter)
{
	bool has_ended = sender_stop(&exporter->sender, exporter->destination.flush_ns);
	struct sender_totals totals = exporter_totals(exporter);

	if (has_ended)
		destroy(exporter);
	else if (exporter->http)
		http_abandon(exporter->http);
	return totals;
}
