/* What all layers share: the state, the clock and errno. */
#include "runtime/core/runtime.h"

#include "base/time.h"
#include "runtime/core/hooks.h"

struct runtime_hooks rt_hooks;
struct runtime_state rt_state;

/* Static, so that a plain pthread that comes too late still finds a lock to take. */
struct processor rt_processors[PROCESSORS_MAX];

__attribute__((used)) THREAD_LOCAL struct rt_worker *rt_this_worker; /* tls_load() names it. */

uint64_t rt_threads_alive(void)
{
	uint64_t alive = 0;

	/* Ends first, so that none is counted without its spawn. */
	for_each_processor(proc)
		alive -= load_acquire(proc->ended);
	for_each_processor(proc)
		alive += load(proc->spawned);
	return alive;
}

EXPORT int64_t grt_now(void)
{
	return read_clock(CLOCK_MONOTONIC);
}

/* The asm keeps the optimizer from finding out that this is the constant function in libc. */
EXPORT int *grt_errno_location(void)
{
	int *location = __errno_location();

	__asm__ volatile("" : "+r"(location));
	return location;
}
