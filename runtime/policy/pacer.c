/* Background work in grants of CPU time. */
#include "runtime/core/runtime.h"

struct pacer {
	int64_t grant;
	int64_t spent_at; /* on the caller's CPU clock */
} __attribute__((may_alias));

_Static_assert(sizeof(struct pacer) <= sizeof(grt_pacer), "fits its public storage");

EXPORT int grt_pacer_init(grt_pacer *pacer, int64_t grant_ns)
{
	if (!pacer || grant_ns <= 0 || grant_ns > INT64_MAX / 2)
		return -EINVAL;
	*(struct pacer *)pacer = (struct pacer){ grant_ns, grunning_cpu_time() + grant_ns };
	return 0;
}

static ALWAYS_INLINE bool is_spent(const struct pacer *pacer)
{
	if (unlikely(!pacer))
		misuse("a NULL pacer was asked about its grant");
	return grunning_cpu_time() >= pacer->spent_at;
}

EXPORT bool grt_pacer_spent(const grt_pacer *pacer)
{
	return is_spent((const struct pacer *)pacer);
}

EXPORT bool grt_pace(grt_pacer *pacer)
{
	struct pacer *inner = (struct pacer *)pacer;

	if (likely(!is_spent(inner))) {
		grt_checkpoint();
		return false;
	}
	grt_yield();
	inner->spent_at = grunning_cpu_time() + inner->grant;
	return true;
}
