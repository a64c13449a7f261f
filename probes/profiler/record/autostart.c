/* The profiler that GRUNNING_PROFILE asks for. It runs until exit, and prints only warnings. */
#include "base/duration.h"
#include "base/escape.h"
#include "probes/profiler/record/pipeline.h"
#include "probes/profiler/record/profiler.h"

#include <grunning/debug.h>
#include <unistd.h>

static void warn(const char *text)
{
	char safe[4 * sizeof(struct problem) + 4];

	escape_text(safe, sizeof(safe), text, strlen(text), TEXT_CONTROLS);
	dprintf(STDERR_FILENO, "grunning: GRUNNING_PROFILE: %s\n", safe);
}

EXPORT void grunning_profiler_autostart(const char *destination)
{
	static grunning_profiler *profiler;
	const char *period = getenv("GRUNNING_PROFILE_PERIOD");
	struct grunning_profiler_opts opts = {
		.size = sizeof(opts),
		.types = getenv("GRUNNING_PROFILE_TYPES"),
		.period_ns = PERIOD_DEFAULT,
	};
	const char *fault = period && *period ? duration_parse(period, &opts.period_ns) : NULL;
	struct problem why;

	if (fault) {
		problem_set(&why, DURATION_COMPLAINT, "GRUNNING_PROFILE_PERIOD", fault, period);
		warn(why.text);
	} else if (profiler_start(&profiler, destination, &opts, warn)) {
		warn(grunning_profiler_message());
	}
}
