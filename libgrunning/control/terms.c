/* The calls that give an account a policy, and what becomes of it when the account dies. */
#include "base/sized.h"
#include "libgrunning/control/budget.h"
#include "libgrunning/control/task.h"
#include "libgrunning/ledger/init.h"

static bool has_budget(const struct terms *terms)
{
	return terms->limit_ns || terms->rate_ns;
}

/* Counts an account's settings into the totals with 1, and out of them with -1. */
static void count(enum weighting weighting, const struct terms *terms, int sign)
{
	bool weighs = weighting != UNWEIGHTED;

	bump(gr_groups.weights, sign * weighs);
	bump(gr_groups.budgets, sign * has_budget(terms));
	bump(gr_groups.governors, sign * (weighs || terms->rate_ns));
}

/* The index of a priority among the group's siblings, or -E2BIG. */
static int find_floor(const struct group *group, int priority)
{
	int unused = -E2BIG;

	if (!priority)
		return 0;
	for (unsigned i = 1; i < GRUNNING_PRIORITIES_MAX; i++) {
		unsigned users = group->parent->priorities[i].users;

		if (users && group->parent->priorities[i].priority == priority)
			return (int)i;
		if (users == (i == group->self.floor))
			unused = (int)i;
	}
	return unused;
}

/* Returns the highest group for which something has changed. */
static struct group *set_weighting(struct group *group, enum weighting weighting, unsigned floor,
				   int priority)
{
	int change = (weighting == NESTED) - (group->weighting == NESTED);
	struct group *top = group, *parent = group->parent;

	group->weighting = weighting;
	if (!parent)
		return group;
	parent->priorities[group->self.floor].users -= group->self.floor != 0;
	parent->priorities[floor].users += floor != 0;
	parent->priorities[floor].priority = priority;
	for (struct group *at = parent; change && at->parent; at = at->parent) {
		at->nested_below += change;
		if (at->nested_below == (change > 0) && at->weighting != NESTED)
			top = at;
	}
	return top;
}

/* The group lives on, with its rate and its share, for the tasks that are in its debt. */
static void account_dies(grunning_account *account)
{
	struct group *group = nearest_group(account);

	for (struct cell *cell = load_acquire(account->cells); cell; cell = cell->next)
		gr_cell_report_up_to(cell, load(cell->own_cpu), NULL);
	if (!account->owns_group)
		return;
	busy_lock(&gr_accounts_lock);
	count(group->weighting, &account->terms, -1);
	gr_heap_remove(&gr_group_timers, &group->timer);

	struct group *top = set_weighting(group, UNWEIGHTED, 0, 0);

	spin_lock(&group->budget.lock);
	store(group->account, NULL);
	spin_unlock(&group->budget.lock);
	if (top != group)
		gr_group_refresh(top);
	busy_unlock(&gr_accounts_lock);
}

/* Not at its death, since readers of the account use its group until their section ends. */
static void account_is_freed(grunning_account *account)
{
	if (account->owns_group)
		gr_group_put(account->group);
}

static const struct control_hooks hooks = {
	.charge = gr_charge,
	.account_dies = account_dies,
	.account_is_freed = account_is_freed,
	.task_is_freed = gr_task_release_groups,
};

/* Returns 0 with gr_accounts_lock. */
static int begin_change(grunning_account *account, struct group **group)
{
	int error = gr_init();

	if (error)
		return error;
	if (!load(gr_control))
		store_release(gr_control, &hooks);
	busy_lock(&gr_accounts_lock);
	*group = gr_group_of(account ? account : gr_root);
	if (!*group) {
		busy_unlock(&gr_accounts_lock);
		return -ENOMEM;
	}
	return 0;
}

static int end_change(struct group *top)
{
	if (top)
		gr_group_refresh(top);
	busy_unlock(&gr_accounts_lock);
	return 0;
}

/* Removing what an account never had must not cost it a group. */
static bool has_no_policy(const grunning_account *account)
{
	return !load((account ? account : gr_root)->owns_group);
}

static int set_share(grunning_account *account, enum weighting weighting, unsigned weight,
		     int priority)
{
	struct group *group;

	if (weighting == UNWEIGHTED && has_no_policy(account))
		return 0;

	int error = begin_change(account, &group);

	if (error)
		return error;

	struct terms *terms = &group->account->terms;
	enum weighting before = group->weighting;
	int floor = find_floor(group, priority);

	if (floor < 0) {
		end_change(NULL);
		return floor;
	}

	struct group *top = set_weighting(group, weighting, floor, priority);

	store(group->self.floor, floor);
	store(group->weight, weight);
	store(terms->weight, weight);
	store(terms->priority, priority);
	count(weighting, terms, 1);
	count(before, terms, -1);
	return end_change(top);
}

EXPORT int grunning_account_set_weight(grunning_account *account, unsigned weight)
{
	if (weight > GRUNNING_WEIGHT_MAX)
		return -EINVAL;
	return set_share(account, weight ? FLAT : UNWEIGHTED, weight, 0);
}

EXPORT int grunning_account_set_scheduling(grunning_account *account,
					   const struct grunning_scheduling *how)
{
	struct grunning_scheduling terms;
	int error = sized_read(&terms, sizeof(terms), how);

	if (error || !account || terms.weight > GRUNNING_WEIGHT_MAX)
		return error ? error : -EINVAL;
	if (!how)
		return set_share(account, UNWEIGHTED, 0, 0);
	return set_share(account, NESTED, terms.weight ? terms.weight : 1, terms.priority);
}

static int end_budget_change(struct group *group)
{
	store(group->is_bounded,
	      has_budget(&group->account->terms) || group->budget.deadline != INT64_MAX);
	gr_group_review_stop(group);
	gr_group_set_timer(group);
	return end_change(group);
}

static bool is_amount(int64_t nanos)
{
	return nanos >= 0 && nanos <= AMOUNT_MAX;
}

EXPORT int grunning_account_set_budget(grunning_account *account,
				       const struct grunning_budget *budget)
{
	struct grunning_budget given;
	struct group *group;
	int error = sized_read(&given, sizeof(given), budget);

	if (error || (error = gr_init()))
		return error;
	if (!is_amount(given.limit_ns) || !is_amount(given.rate_ns) || !is_amount(given.burst_ns) ||
	    (given.burst_ns && !given.rate_ns))
		return -EINVAL;
	if (!given.limit_ns && !given.rate_ns && has_no_policy(account))
		return 0;

	int64_t cpu = grunning_account_cpu_time(account);

	if ((error = begin_change(account, &group)))
		return error;

	struct terms *terms = &group->account->terms, before = *terms;
	struct budget *held = &group->budget;

	store(terms->limit_ns, given.limit_ns);
	store(terms->rate_ns, given.rate_ns);
	count(group->weighting, terms, 1);
	count(group->weighting, &before, -1);

	spin_lock(&held->lock);
	held->cpu_seen = cpu;
	held->seen_at = clock_now();
	store(held->limit_at, given.limit_ns ? cpu + given.limit_ns : INT64_MAX);
	store(held->rate, given.rate_ns);
	held->tokens = held->burst = given.burst_ns ? given.burst_ns : given.rate_ns / 10 + 1;
	held->throttled = held->spent = false;
	held->decision = (struct decision){ 0, INT64_MIN };
	spin_unlock(&held->lock);
	end_budget_change(group);
	if (before.rate_ns)
		add_fetch(gr_groups.changes, 1); /* Its throttled items need wait no longer. */
	return 0;
}

int gr_account_set_rate(grunning_account *account, int64_t rate)
{
	struct group *group;

	grunning_budget_check(account); /* The past is paid for at the old rate. */

	int64_t cpu = grunning_account_cpu_time(account);
	int error = begin_change(account, &group);

	if (error)
		return error;

	struct terms *terms = &account->terms, before = *terms;
	struct budget *held = &group->budget;

	if (rate == before.rate_ns)
		return end_change(NULL);
	store(terms->rate_ns, rate);
	count(group->weighting, terms, 1);
	count(group->weighting, &before, -1);

	spin_lock(&held->lock);
	store(held->rate, rate);
	held->burst = rate / 10 + 1;
	if (!before.rate_ns) {
		held->cpu_seen = cpu;
		held->seen_at = clock_now();
		held->tokens = held->burst;
	}
	held->decision.until = INT64_MIN;
	spin_unlock(&held->lock);
	end_budget_change(group);
	add_fetch(gr_groups.changes, 1);
	return 0;
}

EXPORT int grunning_account_set_deadline(grunning_account *account, int64_t deadline)
{
	struct group *group;

	if (deadline == INT64_MAX && has_no_policy(account))
		return 0;

	int error = begin_change(account, &group);

	if (error)
		return error;
	spin_lock(&group->budget.lock);
	store(group->budget.deadline, max64(deadline, 0));
	group->budget.decision.until = INT64_MIN;
	spin_unlock(&group->budget.lock);
	return end_budget_change(group);
}

EXPORT int grunning_account_cancel(grunning_account *account)
{
	struct group *group;
	int error = begin_change(account, &group);

	if (error)
		return error;
	group->cancelled = true;
	gr_group_review_stop(group);
	return end_change(NULL);
}

EXPORT void *grunning_task_share(const grunning_task *task, unsigned *weight)
{
	struct group *group = nearest_group(task->account);

	while (!(*weight = load(group->weight)) && group->parent)
		group = group->parent;
	if (!*weight)
		*weight = 1;
	return group->room;
}

EXPORT int grunning_policy_read(struct grunning_policy *out)
{
	/* First, so that whoever learns of a spent limit also learns that there are budgets. */
	struct grunning_policy policy = {
		.exhaustions = load_acquire(gr_control_stats.stops[GRUNNING_STOP_LIMIT]),
	};

	policy.budgets = load(gr_groups.budgets);
	policy.weights = load(gr_groups.weights);
	return sized_write(out, &policy, sizeof(policy));
}

/* The holder of a lock is gone. At worst it leaves its budget one refill out of date. */
static void unlock_in_child(void)
{
	gr_stop_watcher = NULL;
	for (grunning_account *at = gr_root; at; at = account_walk(gr_root, at, true)) {
		if (at->waiters_lock.held)
			spin_unlock(&at->waiters_lock);
		if (at->owns_group && at->group->budget.lock.held)
			spin_unlock(&at->group->budget.lock);
	}
}

__attribute__((constructor)) static void prepare_for_forks(void)
{
	pthread_atfork(NULL, NULL, unlock_in_child);
}
