/* The scenes of libgrunning-trace and libgrunning-probes. */
#include "base/file.h"
#include "tests/memory/caller.h"
#include "tests/memory/shortage.h"

#include <glob.h>
#include <grunning/probes.h>
#include <grunning/trace.h>
#include <stdio.h>
#include <sys/stat.h>

void scene_trace(void)
{
	struct grunning_trace_opts opts = { .size = sizeof(opts), .events = "*,-worker" };
	struct grunning_trace_result result = { .size = sizeof(result) };
	static char text[1 << 16];
	grunning_event *event;

	if (!worked(grunning_event_define(&event, "sql", "query_start")))
		return;
	if (worked(grunning_trace_start("run.trace", &opts))) {
		worked(grunning_trace_select("*"));

		int emitted = grunning_event_emit(event, "query.1", NULL);

		invariant(emitted == 0 || emitted == -ENOBUFS);
		scene_tasks();
		if (worked(grunning_trace_stop(&result))) {
			invariant(read_small_file("run.trace", text, sizeof(text)));
			invariant(strstr(text, ",query_start,query.1,") || result.dropped);
			invariant(strstr(text, ",END,"));
		}
	}
	unlink("run.trace");
}

static bool explained(int error)
{
	const char *message = grunning_profiler_message();

	if (error)
		fprintf(stderr, "%s\n", message);
	invariant(!error || strstr(message, "memory") || strstr(message, strerror(EAGAIN)));
	return worked(error);
}

/* The signal sampler works everywhere. Returns whether all went well. */
static bool profile(const char *target, int64_t period_ns, struct grunning_profiler_result *result)
{
	struct grunning_profiler_opts opts = {
		.size = sizeof(opts), .sampler = "signal", .frequency = 1000, .period_ns = period_ns
	};
	grunning_profiler *profiler;

	if (!explained(grunning_profiler_start(&profiler, target, &opts)))
		return false;
	for (int i = is_short ? 50 : 1; i > 0; i--)
		scene_accounts();
	return explained(grunning_profiler_stop(profiler, result));
}

void scene_profiler(void)
{
	struct grunning_profiler_result result = { .size = sizeof(result) };
	bool is_written = profile("cpu.pb.gz", 0, &result);

	invariant(is_written == !unlink("cpu.pb.gz"));
}

void scene_continuous(void)
{
	struct grunning_profiler_result result = { .size = sizeof(result) };
	glob_t found;

	invariant(!mkdir("profiles", 0700) || errno == EEXIST);
	if (profile("profiles", 60 * SECOND, &result))
		invariant(result.samples == result.delivered + result.dropped);
	shortage_end();
	if (!glob("profiles/*.pb.gz", 0, NULL, &found)) {
		for (size_t i = 0; i < found.gl_pathc; i++)
			unlink(found.gl_pathv[i]);
		globfree(&found);
	}
	invariant(!rmdir("profiles"));
}
