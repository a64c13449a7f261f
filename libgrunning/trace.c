/*
 * Loads libgrunning-trace for a program that was not linked with it. That happens when the program
 * first uses the ledger, not when it starts, so one that merely inherits GRUNNING_TRACE, or is yet
 * to become a daemon, leaves the file alone.
 */
#include "libgrunning/debug.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#define TRACER "libgrunning-trace.so.0"

#pragma weak grunning_trace_autostart

trace_hook *gr_trace_hook;
unsigned gr_hooks_set;

static bool has_looked;

typedef void *opener(const char *path, int flags);

/* The tracer of our own build: it is installed beside us, and libtool builds it a folder away. */
static void *open_near(opener *open_library)
{
	char path[PATH_MAX];
	Dl_info us;

	if (!dladdr(&has_looked, &us) || !strstr(us.dli_fname, "/libgrunning.so"))
		return NULL;

	int folder = (int)(strrchr(us.dli_fname, '/') - us.dli_fname);
	bool is_installed = !strstr(us.dli_fname, "/libgrunning/.libs/");

	snprintf(path, sizeof(path), "%.*s/%s" TRACER, folder, us.dli_fname,
		 is_installed ? "" : "../../probes/.libs/");
	return open_library(path, RTLD_NOW);
}

static COLD void load_tracer(const char *destination)
{
	__typeof__(grunning_trace_autostart) *start = grunning_trace_autostart;
	/* Looked up, because naming it draws a warning from every static link. */
	opener *open_library = dlsym(RTLD_DEFAULT, "dlopen");
	void *library;

	if (!start && open_library &&
	    ((library = open_near(open_library)) || (library = open_library(TRACER, RTLD_NOW))))
		start = dlsym(library, "grunning_trace_autostart");
	if (start)
		start(&grunning_debug, destination);
	else
		dprintf(STDERR_FILENO,
			"grunning: GRUNNING_TRACE is set, but there is no tracer: %s\n",
			open_library ? dlerror() : "the program is statically linked");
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
