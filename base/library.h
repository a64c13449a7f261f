/* Libraries that bring many others with them, and so are loaded only when they are needed. */
#ifndef GRUNNING_BASE_LIBRARY_H
#define GRUNNING_BASE_LIBRARY_H

#include <dlfcn.h>
#include <stddef.h>
#include <sys/auxv.h>

/*
 * Loads it for good, or returns NULL. A wholly static program gets NULL too: the library would come
 * with a second libc, which crashes when it starts a thread.
 */
static inline void *library_open(const char *name)
{
	__typeof__(dlopen) *shared_dlopen = dlsym(RTLD_DEFAULT, "dlopen");

	return shared_dlopen ? shared_dlopen(name, RTLD_NOW | RTLD_NODELETE) : NULL;
}

/* Why library_open() failed, or a dlsym() on its result. */
static inline const char *library_error(void)
{
	const char *error = dlerror();

	return getauxval(AT_BASE) ? error : "the program is statically linked";
}

#endif
