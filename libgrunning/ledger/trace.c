/* Starts the trace that GRUNNING_TRACE asks for. */
#include "libgrunning/ledger/companion.h"
#include "libgrunning/ledger/debug.h"

#pragma weak grunning_trace_autostart

trace_hook *gr_trace_hook;
unsigned gr_hooks_set;

static bool has_looked;

static COLD void load_tracer(const char *destination)
{
	__typeof__(grunning_trace_autostart) *start = grunning_trace_autostart;

	if (start || (start = gr_load_companion("GRUNNING_TRACE", "libgrunning-trace.so.0",
						"grunning_trace_autostart")))
		start(&grunning_debug, destination);
}

void gr_trace_if_asked(void)
{
	if (likely(load(has_looked)) || exchange(has_looked, true))
		return;

	const char *destination = secure_getenv("GRUNNING_TRACE");
	int saved = errno;

	if (destination && *destination)
		load_tracer(destination);
	errno = saved;
}

void gr_trace_after_fork(void)
{
	has_looked = false;
}
