/*
 * A companion starts when the program first uses the ledger, not when it is loaded. So one that
 * merely inherits the variable, or is yet to become a daemon, is left alone.
 */
#include "libgrunning/ledger/companion.h"

#include "base/atomic.h"
#include "base/compiler.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#pragma weak grunning_profiler_autostart
#pragma weak grunning_trace_autostart

static bool trace_checked, profile_checked;

typedef void *opener(const char *path, int flags);

/* The one of our own build: it is installed beside us. */
static void *open_near(opener *open_library, const char *library)
{
	char path[PATH_MAX];
	Dl_info us;

	if (!dladdr(&trace_checked, &us) || !strstr(us.dli_fname, "/libgrunning.so"))
		return NULL;

	int folder = (int)(strrchr(us.dli_fname, '/') - us.dli_fname);

	snprintf(path, sizeof(path), "%.*s/%s", folder, us.dli_fname, library);
	return open_library(path, RTLD_NOW);
}

COLD void *gr_companion_load(const char *library, const char *function, struct problem *why)
{
	/* Looked up, because naming it draws a warning from every static link. */
	opener *open_library = dlsym(RTLD_DEFAULT, "dlopen");
	void *handle, *found = NULL;

	if (open_library && ((handle = open_near(open_library, library)) ||
			     (handle = open_library(library, RTLD_NOW))))
		found = dlsym(handle, function);
	if (!found)
		problem_set(why, "there is no %s: %s", library,
			    open_library ? dlerror() : "the program is statically linked");
	return found;
}

/* Finds the function; or says why `variable` is in vain, and returns NULL. */
static COLD void *load_function(const char *variable, const char *library, const char *function)
{
	struct problem why;
	void *found = gr_companion_load(library, function, &why);

	if (!found)
		dprintf(STDERR_FILENO, "grunning: %s is set, but %s\n", variable, why.text);
	return found;
}

/* The variable's value, for the first caller alone; NULL if it is empty. */
static const char *destination_in(const char *variable, bool *checked)
{
	const char *value =
		load(*checked) || exchange(*checked, true) ? NULL : secure_getenv(variable);

	return value && *value ? value : NULL;
}

void gr_companions_start(const struct grunning_debug *debug)
{
	__typeof__(grunning_trace_autostart) *trace = grunning_trace_autostart;
	__typeof__(grunning_profiler_autostart) *profile = grunning_profiler_autostart;
	const char *destination = destination_in("GRUNNING_TRACE", &trace_checked);
	int saved = errno;

	if (destination && (trace || (trace = load_function("GRUNNING_TRACE", COMPANION_TRACE,
							    "grunning_trace_autostart"))))
		trace(debug, destination);
	destination = destination_in("GRUNNING_PROFILE", &profile_checked);
	if (destination &&
	    (profile || (profile = load_function("GRUNNING_PROFILE", COMPANION_PROBES,
						 "grunning_profiler_autostart"))))
		profile(destination);
	errno = saved;
}

void gr_companions_after_fork(void)
{
	trace_checked = false;
}
