/* A task's debts, and what it inherits. */
#include "libgrunning/control/task.h"

#include "libgrunning/control/budget.h"
#include "libgrunning/control/share.h"
#include "libgrunning/ledger/rcu.h"

/* The last reference takes a lock, which a charge may not. */
static bool put_unless_last(struct group *group)
{
	int64_t references = load(group->references);

	while (references > 1 && !compare_exchange(group->references, &references, references - 1))
		continue;
	return references > 1 || group == &gr_root_group;
}

/* With no slot free, the debt replaces one that is not throttled, a different one each time. */
static void add_debt(grunning_task *task, struct group *governor)
{
	struct task_policy *policy = policy_of(task);

	for (int i = 0; i < DEBTS_MAX; i++)
		if (load(policy->debts[i]) == governor)
			return;
	group_get(governor);
	store(task->holds_groups, true);
	store(policy->has_debts, true);
	for (int i = 0; i < DEBTS_MAX; i++)
		if (compare_exchange(policy->debts[i], &(struct group *){ NULL }, governor))
			return;
	for (uint64_t i = task->ledger.switches, end = i + DEBTS_MAX; i != end; i++) {
		struct group *old = load(policy->debts[i % DEBTS_MAX]);

		if (old && !load(old->decision.wait_ns) && put_unless_last(old)) {
			store(policy->debts[i % DEBTS_MAX], governor);
			return;
		}
	}
	put_unless_last(governor); /* Its account is alive. */
}

void gr_charge(grunning_account *account, ticks_t cpu, grunning_task *task)
{
	struct group *governor = governor_of(account);
	struct grunning_sched_flags *flags = task ? task->flags : NULL;

	gr_share_charge(share_of(governor), cpu);
	if (!flags || !(load(governor->governed) || load(flags->governed)))
		return;
	store(flags->must_ask, true);
	store(flags->governed, true);
	if (governor != policy_of(task)->entered)
		add_debt(task, governor);
}

static void unpin(struct task_policy *policy)
{
	if (policy->pinned)
		gr_group_put(policy->pinned);
	store(policy->pinned, NULL);
}

void gr_task_clear_debts(grunning_task *task)
{
	struct task_policy *policy = policy_of(task);

	unpin(policy);
	if (!load(policy->has_debts))
		return;
	store(policy->has_debts, false);
	for (int i = 0; i < DEBTS_MAX; i++) {
		struct group *debt = load(policy->debts[i]);

		if (debt && (debt = exchange(policy->debts[i], NULL)))
			gr_group_put(debt);
	}
}

bool gr_task_owes_only(const grunning_task *task, const struct group *governor)
{
	const struct task_policy *policy = policy_of(task);

	for (int i = 0; load(policy->has_debts) && i < DEBTS_MAX; i++)
		if (load(policy->debts[i]) && load(policy->debts[i]) != governor)
			return false;
	return true;
}

/* Whether `a` would run sooner than `b`. */
static bool is_better(struct group *a, struct group *b)
{
	if (a == b)
		return false;

	int64_t ours = group_delay(a), theirs = group_delay(b);

	return ours || theirs ? ours < theirs : gr_share_order(share_of(a), share_of(b), 0) > 0;
}

/* Returns a reference, or NULL. */
static struct group *get_inherited(const grunning_task *task)
{
	struct task_policy *policy = policy_of(task);

	if (likely(!load(policy->inherited)))
		return NULL;
	busy_lock(&policy->lock);

	struct group *inherited = policy->inherited;

	if (inherited)
		group_get(inherited);
	busy_unlock(&policy->lock);
	return inherited;
}

/*
 * The task's own account counts only if it ran there. A handler that leaves a tenant's account just
 * before it yields is the tenant's, and not the root's.
 */
static struct group *worst_debt(struct task_policy *policy, struct group *own)
{
	struct group *worst = own == policy->entered || group_delay(own) ? own : NULL;

	for (int i = 0; i < DEBTS_MAX; i++) {
		struct group *debt = load(policy->debts[i]);

		if (debt && (!worst || is_better(worst, debt)))
			worst = debt;
	}
	return worst ? worst : own;
}

void gr_task_choose_governor(grunning_task *task, struct group *own)
{
	struct task_policy *policy = policy_of(task);
	struct group *inherited = get_inherited(task);
	struct group *governor = load(policy->has_debts) ? worst_debt(policy, own) : own;

	if (policy->entered != own)
		policy->entered = NULL;
	if (inherited && is_better(inherited, governor))
		governor = inherited;
	unpin(policy);
	if (governor != own) {
		group_get(governor);
		store(policy->pinned, governor);
	}
	if (inherited)
		gr_group_put(inherited);
	policy->item.governor = governor;
}

struct group *gr_task_get_governor(const grunning_task *task)
{
	const grunning_account *account = task ? load_acquire(task->account) : current_account();
	struct group *own = account ? governor_of(account) : &gr_root_group;
	struct group *inherited = task ? get_inherited(task) : NULL;

	if (inherited && is_better(inherited, own))
		return inherited;
	if (inherited)
		gr_group_put(inherited);
	group_get(own);
	return own;
}

/* If `expected` is still there, replaces it, and takes over the reference to `governor`. */
static bool replace_inherited(grunning_task *task, struct group *expected, struct group *governor)
{
	struct task_policy *policy = policy_of(task);

	busy_lock(&policy->lock);

	bool is_there = policy->inherited == expected;

	if (is_there)
		store(policy->inherited, governor);
	busy_unlock(&policy->lock);
	if (is_there && expected)
		gr_group_put(expected);
	return is_there;
}

/* Takes over the reference. False if the holder has inherited a claim that is no worse. */
static bool inherit_if_better(grunning_task *holder, struct group *governor)
{
	for (;;) {
		struct group *old = get_inherited(holder);
		bool is_kept = !old || is_better(governor, old);

		if (is_kept)
			store(holder->holds_groups, true);

		bool is_settled = !is_kept || replace_inherited(holder, old, governor);

		if (old)
			gr_group_put(old);
		if (!is_kept)
			gr_group_put(governor);
		if (is_settled)
			return is_kept;
	}
}

/* Even a waiter with a worse claim is kept: the holder's may be the worse by its next switch. */
EXPORT bool grunning_sched_inherit(grunning_task *holder, const grunning_task *waiter)
{
	struct grunning_sched_flags *flags = load_acquire(holder->flags);

	if (!flags)
		return false;
	read_section_begin();

	struct group *governor = gr_task_get_governor(waiter);
	bool matters = governor != governor_of(load_acquire(holder->account)) ||
		       load(policy_of(holder)->pinned);

	matters &= inherit_if_better(holder, governor);
	read_section_end();
	if (matters) {
		store(flags->must_ask, true);
		store(flags->governed, true);
	}
	return matters;
}

EXPORT void grunning_sched_disinherit(grunning_task *holder)
{
	for (struct group *old; (old = load(policy_of(holder)->inherited));)
		if (replace_inherited(holder, old, NULL))
			return;
}

void gr_task_release_groups(grunning_task *task)
{
	store(task->holds_groups, false);
	gr_task_clear_debts(task);
	grunning_sched_disinherit(task);
}
