/* The wait profile that `grunning record --wait -p` asks a process to take of itself. */
#include "base/attach.h"
#include "base/compiler.h"
#include "probes/profiler/record/profiler.h"

#include <grunning/debug.h>

EXPORT void grunning_profiler_attach(UNUSED const struct grunning_debug *debug,
				     struct attach_session *session)
{
	struct grunning_profiler_opts opts = {
		.size = sizeof(opts),
		.types = "wait",
		.frequency = session->request.frequency,
		.flags = session->request.flags,
	};
	struct grunning_profiler_result result = { .size = sizeof(result) };
	struct attach_reply *reply = &session->reply;
	grunning_profiler *profiler;

	reply->error = grunning_profiler_start(&profiler, session->path, &opts);
	if (!reply->error && !session->await_end(session)) {
		profiler_discard(profiler);
		reply->error = fail(&reply->why, -EBADF, "the program closed the profile's pipe");
		return;
	}
	if (!reply->error)
		reply->error = grunning_profiler_stop(profiler, &result);
	reply->recorded = result.samples;
	reply->lost = result.lost;
	problem_set(&reply->why, "%s", grunning_profiler_message());
}
