/*
 * Under which governor a task waits. That is its account's, with two amendments:
 *
 * - A task may have run in other accounts since its last turn began. It waits under the one with
 *   the worst claim, so that entering an account between two switches gains nothing.
 * - A task that holds a lock waits under the governor of a waiter, if that has a better claim. Its
 *   time is still charged to its own account.
 */
#ifndef GRUNNING_CONTROL_TASK_H
#define GRUNNING_CONTROL_TASK_H

#include "libgrunning/control/tree.h"

#define DEBTS_MAX 4

/* In the task's `control`. All groups but `entered` and the item's governor are referenced. */
struct task_policy {
	struct item item;
	struct group *debts[DEBTS_MAX]; /* changed by exchange, since a signal handler may charge */
	struct group *entered;		/* whose turn it waited for; only ever compared */
	struct group *pinned;		/* the item's governor, if that is not the account's */
	struct group *inherited;
	spinlock lock; /* guards `inherited` */
	bool has_debts;
} __attribute__((may_alias));

_Static_assert(sizeof(struct task_policy) <= sizeof(((grunning_task *)0)->control), "it fits");

static ALWAYS_INLINE struct task_policy *policy_of(const grunning_task *task)
{
	return (struct task_policy *)task->control;
}

/* The ledger's hooks. */
void gr_charge(grunning_account *account, ticks_t cpu, grunning_task *task);
void gr_task_release_groups(grunning_task *task);

/* Owner. Sets the item's governor, given that of the task's account. */
void gr_task_choose_governor(grunning_task *task, struct group *own);

/* Owner, as the task's turn begins. */
void gr_task_clear_debts(grunning_task *task);

/* Owner. Whether it has run under no other governor since its turn began. */
bool gr_task_owes_only(const grunning_task *task, const struct group *governor);

/* In a read section. The better of the task's own and inherited governors. Pair with a put. */
struct group *gr_task_get_governor(const grunning_task *task);

#endif
