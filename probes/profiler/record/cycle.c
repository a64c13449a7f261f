/* From the recorder's finished windows to a file or the exporter. */
#include "probes/profiler/record/cycle.h"

#include "base/output.h"
#include "base/time.h"
#include "probes/profiler/format/pprof.h"

#define WARNING_INTERVAL (60 * SECOND)

static int plan_file(struct cycle *cycle, const struct recorder_options *options, const char *path,
		     struct problem *why)
{
	if (destination_is_url(path))
		return fail(why, -EINVAL, "a server takes only continuous profiles");
	if (__builtin_popcount(options->kinds) > 1)
		return fail(why, -EINVAL,
			    "a file holds one type of profile; several need continuous profiling");

	int error = output_absolute(cycle->path, path);

	return error ? fail(why, error, "cannot write %s: %s", path, strerror(-error)) : 0;
}

int cycle_plan(struct cycle *cycle, struct recorder_options *options, const char *target,
	       struct problem *why)
{
	if (options->overhead != 0 && !(options->kinds & MEMORY_KINDS))
		return fail(why, -EINVAL, "only allocation and heap profiles take an overhead");
	if (!options->window)
		return plan_file(cycle, options, target, why);
	if (options->window < PERIOD_MIN || options->window > PERIOD_MAX)
		return fail(why, -EINVAL, "the period must be from 100ms to 24h");

	int error = destination_parse(&cycle->destination, target, why);

	options->clock_refresh = cycle->destination.resync_ns;
	return error;
}

int cycle_start(struct cycle *cycle, const struct recorder_options *options, struct problem *why)
{
	destination_name_service(&cycle->destination, cycle->command);

	int error = options->window ? exporter_start(&cycle->exporter, &cycle->destination, why)
				    : output_check(cycle->path, why);

	if (!error && (error = recorder_start(&cycle->recorder, options, why)) && cycle->exporter)
		exporter_stop(cycle->exporter);
	return error;
}

static int pass_on_windows(struct cycle *cycle, struct problem *why)
{
	struct harvest harvest;
	int error = 0;

	while (recorder_take(cycle->recorder, &harvest)) {
		for (enum kind kind = 0; kind < KINDS; kind++) {
			struct profile *profile = harvest.profiles[kind];

			if (!profile)
				continue;
			profile->command = profile_add_string(profile, cycle->command);
			if (cycle->exporter)
				exporter_put(cycle->exporter, profile, harvest.samples[kind],
					     harvest.opened_ns);
			else
				error = pprof_write(profile, cycle->path, why);
			profile_destroy(profile);
		}
	}
	return error;
}

static void warn_of_setbacks(struct cycle *cycle)
{
	int64_t now = read_clock(CLOCK_MONOTONIC);
	struct sender_totals sent = exporter_totals(cycle->exporter);

	if (sent.setbacks == cycle->setbacks_told || now < cycle->next_warning)
		return;
	cycle->setbacks_told = sent.setbacks;
	cycle->next_warning = now + WARNING_INTERVAL;
	cycle->warn(sent.setback.text);
}

/* A profiler that is left on has no end at which to say this. */
static void warn_of_trouble(struct cycle *cycle)
{
	struct problem trouble = recorder_totals(cycle->recorder).trouble;

	if (strcmp(trouble.text, cycle->trouble_told.text) != 0)
		cycle->warn(trouble.text);
	cycle->trouble_told = trouble;
}

bool cycle_turn(struct cycle *cycle, int fd, int64_t timeout_ns)
{
	bool is_readable = recorder_turn(cycle->recorder, fd, timeout_ns);

	pass_on_windows(cycle, NULL);
	if (cycle->exporter && cycle->warn) {
		warn_of_setbacks(cycle);
		warn_of_trouble(cycle);
	}
	return is_readable;
}

struct cycle_totals cycle_totals(const struct cycle *cycle)
{
	struct cycle_totals totals = { .recorded = recorder_totals(cycle->recorder) };

	if (cycle->exporter)
		totals.sent = exporter_totals(cycle->exporter);
	return totals;
}

int cycle_finish(struct cycle *cycle, struct cycle_totals *totals, struct problem *why)
{
	recorder_stop(cycle->recorder);

	int error = pass_on_windows(cycle, why);

	*totals = cycle_totals(cycle);
	recorder_destroy(cycle->recorder);
	if (cycle->exporter)
		totals->sent = exporter_stop(cycle->exporter);
	if (totals->recorded.error)
		return fail(why, totals->recorded.error, "profiling has stopped: %.400s",
			    totals->recorded.failure.text);
	return error;
}
