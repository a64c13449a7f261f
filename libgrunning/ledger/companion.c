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

static bool has_looked;

typedef void *opener(const char *path, int flags);

/* The one of our own build: it is installed beside us. */
static void *open_near(opener *open_library, const char *library)
{
	char path[PATH_MAX];
	Dl_info us;

	if (!dladdr(&has_looked, &us) || !strstr(us.dli_fname, "/libgrunning.so"))
		return NULL;

	int folder = (int)(strrchr(us.dli_fname, '/') - us.dli_fname);

	snprintf(path, sizeof(path), "%.*s/%s", folder, us.dli_fname, library);
	return open_library(path, RTLD_NOW);
}

COLD void *gr_load_companion(const char *variable, const char *library, const char *function)
{
	/* Looked up, because naming it draws a warning from every static link. */
	opener *open_library = dlsym(RTLD_DEFAULT, "dlopen");
	void *handle, *found = NULL;

	if (open_library && ((handle = open_near(open_library, library)) ||
			     (handle = open_library(library, RTLD_NOW))))
		found = dlsym(handle, function);
	if (!found)
		dprintf(STDERR_FILENO, "grunning: %s is set, but there is no %s: %s\n", variable,
			library, open_library ? dlerror() : "the program is statically linked");
	return found;
}

void gr_profile_if_asked(void)
{
	if (likely(load(has_looked)) || exchange(has_looked, true))
		return;

	__typeof__(grunning_profiler_autostart) *start = grunning_profiler_autostart;
	const char *destination = secure_getenv("GRUNNING_PROFILE");
	int saved = errno;

	if (!destination || !*destination)
		return;
	if (start || (start = gr_load_companion("GRUNNING_PROFILE", "libgrunning-probes.so.0",
						"grunning_profiler_autostart")))
		start(destination);
	errno = saved;
}
