/* Putting a kernel thread to sleep on a word. Both calls keep errno. */
#ifndef GRUNNING_BASE_FUTEX_H
#define GRUNNING_BASE_FUTEX_H

#include "base/time.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

static inline void futex_call(uint32_t *word, int op, uint32_t value,
			      const struct timespec *timeout)
{
	int saved = errno;

	syscall(SYS_futex, word, op, value, timeout, NULL, 0);
	errno = saved;
}

/* Sleeps while *word is `value`, for at most `nanos` (INT64_MAX: no limit). May return early. */
static inline void futex_wait(uint32_t *word, uint32_t value, int64_t nanos)
{
	struct timespec timeout = to_timespec(nanos);

	if (nanos > 0)
		futex_call(word, FUTEX_WAIT_PRIVATE, value, nanos == INT64_MAX ? NULL : &timeout);
}

static inline void futex_wake(uint32_t *word)
{
	futex_call(word, FUTEX_WAKE_PRIVATE, INT_MAX, NULL);
}

#endif
