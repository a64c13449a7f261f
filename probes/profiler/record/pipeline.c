/* From the recorder's finished windows to a file or the exporter. */
#include "probes/profiler/record/pipeline.h"

#include "base/output.h"
#include "base/time.h"
#include "probes/profiler/format/pprof.h"

#define WARNING_INTERVAL (60 * SECOND)

static int plan_file(struct pipeline *pipeline, const struct recorder_options *options,
		     const char *path, struct problem *why)
{
	if (destination_is_url(path))
		return fail(why, -EINVAL, "a server takes only continuous profiles");
	if (__builtin_popcount(options->kinds) > 1)
		return fail(why, -EINVAL,
			    "a file holds one type of profile; several need continuous profiling");

	int error = output_absolute(pipeline->path, path);

	return error ? fail(why, error, "cannot write %s: %s", path, strerror(-error)) : 0;
}

int pipeline_plan(struct pipeline *pipeline, struct recorder_options *options, const char *target,
		  struct problem *why)
{
	if (options->overhead != 0 && !(options->kinds & MEMORY_KINDS))
		return fail(why, -EINVAL, "only allocation and heap profiles take an overhead");
	if (!options->window)
		return plan_file(pipeline, options, target, why);
	if (options->window < PERIOD_MIN || options->window > PERIOD_MAX)
		return fail(why, -EINVAL, "the period must be from 100ms to 24h");

	int error = destination_parse(&pipeline->destination, target, why);

	options->clock_refresh = pipeline->destination.resync_ns;
	return error;
}

int pipeline_start(struct pipeline *pipeline, const struct recorder_options *options,
		   struct problem *why)
{
	destination_name_service(&pipeline->destination, pipeline->command);

	int error = options->window
			    ? exporter_start(&pipeline->exporter, &pipeline->destination, why)
			    : output_check(pipeline->path, why);

	if (!error && (error = recorder_start(&pipeline->recorder, options, why)) &&
	    pipeline->exporter)
		exporter_stop(pipeline->exporter);
	return error;
}

static int pass_on_windows(struct pipeline *pipeline, struct problem *why)
{
	struct finished_window finished;
	int error = 0;

	while (recorder_take(pipeline->recorder, &finished)) {
		for (enum kind kind = 0; kind < KINDS; kind++) {
			struct profile *profile = finished.profiles[kind];

			if (!profile)
				continue;
			profile->command = profile_add_string(profile, pipeline->command);
			if (pipeline->exporter)
				exporter_put(pipeline->exporter, profile, finished.samples[kind],
					     finished.opened_ns);
			else
				error = pprof_write(profile, pipeline->path, why);
			profile_destroy(profile);
		}
	}
	return error;
}

static void warn_of_errors(struct pipeline *pipeline)
{
	int64_t now = read_clock(CLOCK_MONOTONIC);
	struct sender_totals sent = exporter_totals(pipeline->exporter);

	if (sent.errors == pipeline->errors_told || now < pipeline->next_warning)
		return;
	pipeline->errors_told = sent.errors;
	pipeline->next_warning = now + WARNING_INTERVAL;
	pipeline->warn(sent.last_error.text);
}

/* A profiler that is left on has no end at which to say this. */
static void warn_of_gaps(struct pipeline *pipeline)
{
	struct problem warning = recorder_totals(pipeline->recorder).warning;

	if (strcmp(warning.text, pipeline->warning_told.text) != 0)
		pipeline->warn(warning.text);
	pipeline->warning_told = warning;
}

bool pipeline_poll(struct pipeline *pipeline, int fd, int64_t timeout_ns)
{
	bool is_readable = recorder_poll(pipeline->recorder, fd, timeout_ns);

	pass_on_windows(pipeline, NULL);
	if (pipeline->exporter && pipeline->warn) {
		warn_of_errors(pipeline);
		warn_of_gaps(pipeline);
	}
	return is_readable;
}

struct pipeline_totals pipeline_totals(const struct pipeline *pipeline)
{
	struct pipeline_totals totals = { .recorded = recorder_totals(pipeline->recorder) };

	if (pipeline->exporter)
		totals.sent = exporter_totals(pipeline->exporter);
	return totals;
}

int pipeline_finish(struct pipeline *pipeline, struct pipeline_totals *totals, struct problem *why)
{
	recorder_stop(pipeline->recorder);

	int error = pass_on_windows(pipeline, why);

	*totals = pipeline_totals(pipeline);
	recorder_destroy(pipeline->recorder);
	if (pipeline->exporter)
		totals->sent = exporter_stop(pipeline->exporter);
	if (totals->recorded.error)
		return fail(why, totals->recorded.error, "profiling has stopped: %.400s",
			    totals->recorded.failure.text);
	return error;
}
