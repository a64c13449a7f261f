/* Asking about rates, limits and deadlines. None of this is for a holder of gr_accounts_lock. */
#ifndef GRUNNING_BUDGET_H
#define GRUNNING_BUDGET_H

#include "libgrunning/control/group.h"

#define AMOUNT_MAX (INT64_MAX / 4)

int64_t gr_group_decide(struct group *group, ticks_t now);

/* How long the rates of the group and its ancestors make it wait. Stops those that are due. */
static ALWAYS_INLINE int64_t group_check(struct group *group)
{
	if (!load(group->bounded))
		return 0;

	ticks_t now = clock_now();

	if (likely(now < load_acquire(group->decision.until)))
		return load(group->decision.wait_ns);
	return gr_group_decide(group, now);
}

static ALWAYS_INLINE int64_t group_delay(struct group *group)
{
	return load(group->rated) ? group_check(group) : 0;
}

/* Which of those rates makes it wait longest, and until when. NULL if none does. */
struct group *gr_group_throttler(struct group *group, ticks_t *until);

/* The account's reason, brought up to date. */
static inline enum grunning_stop account_check_stop(const grunning_account *account)
{
	group_check(nearest_group(account));
	return load(account->terms.stopped);
}

/* Stops the groups whose timers are due, if need be. Returns how long it is until the next. */
int64_t gr_groups_fire_timers(void);

/* With gr_accounts_lock. Gives the group the first reason that holds, unless its present one does.
 */
void gr_group_review_stop(struct group *group);

/* Sets the rate and the default burst. Unlike a new budget, keeps the limit and any overrun. */
int gr_account_set_rate(grunning_account *account, int64_t rate);

#endif
