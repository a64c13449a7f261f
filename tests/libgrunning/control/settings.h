/* Giving accounts a policy, in one call that fails the test on an error. */
#ifndef GRUNNING_TESTS_SETTINGS_H
#define GRUNNING_TESTS_SETTINGS_H

#include "tests/libgrunning/ledger/fixture.h"

#include <grunning/sched.h>

#define US MICROSECOND
#define MS MILLISECOND

static inline int set_scheduling(grunning_account *account, unsigned weight, int priority)
{
	struct grunning_scheduling how = { sizeof(how), weight, priority };

	return grunning_account_set_scheduling(account, &how);
}

static inline grunning_account *new_share(grunning_account *parent, unsigned weight, int priority)
{
	grunning_account *account = new_account(parent, "share");

	assert_equal(set_scheduling(account, weight, priority), 0);
	return account;
}

static inline void give_budget(grunning_account *account, int64_t limit, int64_t rate,
			       int64_t burst)
{
	struct grunning_budget budget = { sizeof(budget), limit, rate, burst };

	assert_equal(grunning_account_set_budget(account, &budget), 0);
}

static inline int64_t fake_now(void)
{
	return load(gr_seam.wall);
}

/* The start of the task's data holds its flags. */
static inline grunning_task *new_thread(grunning_account *account)
{
	grunning_task *task = new_task(account);

	grunning_sched_attach(task, grunning_task_data(task));
	return task;
}

#endif
