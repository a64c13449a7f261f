/* Entering an account in its turn. */
#include "runtime/core/switch.h"

#include "base/time.h"

/* A new budget is seen at least this often. */
#define SLEEP_MAX (10 * MILLISECOND)

static void sleep_while_over_rate(const grunning_account *account)
{
	for (int64_t wait; (wait = grunning_budget_check(account)) > 0;) {
		struct timespec pause = to_timespec(min64(wait, SLEEP_MAX));

		clock_nanosleep(CLOCK_MONOTONIC, 0, &pause, NULL);
	}
}

EXPORT grunning_account *grt_enter(grunning_account *account)
{
	grunning_account *previous = grunning_account_enter(account);
	grt_thread *self = this_thread();

	if (!self) {
		sleep_while_over_rate(account);
	} else if (!self->noswitch) {
		struct rt_worker *worker = runtime_enter();
		struct processor *proc = lock_for_switch(worker);

		rt_queue_push_self(proc, self, GRUNNING_PUSH_ENTERED);
		rt_switch_away_slowly(worker, proc, GRUNNING_RUNNABLE);
		runtime_leave();
	}
	return previous;
}
