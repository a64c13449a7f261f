/* What the preload's interposed functions need to know. */
#include "probes/profiler/agent/interpose.h"

#include "base/atomic.h"

#include <unistd.h>

int preload_recorded_pid;

bool preload_is_recording(void)
{
	return preload_recorded_pid && preload_recorded_pid == getpid();
}

const struct originals *preload_find_originals(void)
{
	static struct originals originals;

	if (!load_acquire(originals.sigaction)) {
		originals.dlclose = dlsym(RTLD_NEXT, "dlclose");
		originals.pthread_create = dlsym(RTLD_NEXT, "pthread_create");
		originals.pthread_sigmask = dlsym(RTLD_NEXT, "pthread_sigmask");
		originals.signal = dlsym(RTLD_NEXT, "signal");
		originals.sigprocmask = dlsym(RTLD_NEXT, "sigprocmask");
		store_release(originals.sigaction, dlsym(RTLD_NEXT, "sigaction"));
	}
	return &originals;
}
