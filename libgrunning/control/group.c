/* Making and freeing groups, and handing their settings down the tree of accounts. */
#include "libgrunning/control/group.h"

/* Virtual nanoseconds at weight 1. Large, so that the heaviest share's charges do not round away.
 */
#define SERVICE_PER_MS (64 * MILLISECOND)

/* A limit is noticed by whoever checks. The last to spend it may not have, so a timer does too. */
#define LIMIT_PERIOD (250 * MILLISECOND)

struct group gr_root_group = {
	.governor = &gr_root_group,
	.share = &gr_root_group,
	.own = { .per_ms = SERVICE_PER_MS, .epoch = 1 },
	.budget = { .limit_at = INT64_MAX, .deadline = INT64_MAX },
};

struct group_counts gr_groups CACHE_ALIGNED;
struct heap_node *gr_group_timers;
grunning_account *gr_stopped_accounts;
void (*gr_stop_watcher)(void);

static struct pool pool = {
	.object_size = sizeof(struct group),
	.link_offset = offsetof(struct group, next_free),
};

/* For readers that take no lock: whoever sees the new epoch sees the rest. */
static bool set_claim(struct claim *claim, unsigned weight, int priority, bool has_moved)
{
	uint64_t per_ms = SERVICE_PER_MS / (weight ? weight : 1);

	if (claim->per_ms == per_ms && claim->priority == priority && !has_moved)
		return false;
	store(claim->per_ms, per_ms);
	store(claim->priority, priority);
	store_release(claim->epoch, claim->epoch + 1);
	return true;
}

static bool is_nested(const struct group *group)
{
	return group->weighting == NESTED || group->nested_below;
}

static struct group *find_share_parent(const struct group *group)
{
	struct group *parent = group->parent;

	if (!is_nested(group) || group->weighting == FLAT)
		while (parent->parent && parent->weighting != NESTED)
			parent = parent->parent;
	return parent;
}

/* Returns whether run queues have to take up a change. */
static bool derive_share(struct group *group)
{
	if (!group->parent)
		return set_claim(&group->own, group->weight, 0, false);

	bool is_share = group->weighting != UNWEIGHTED || group->nested_below;
	struct group *before = group->share_parent;

	/* A group that is a share only while a descendant is keeps its place, and so its debt. */
	if (is_share || !before)
		store_release(group->share_parent, find_share_parent(group));

	bool has_changed = set_claim(&group->self, group->weight,
				     group->parent->priorities[group->self.floor].priority,
				     group->share_parent != before);

	store_release(group->share, is_share ? group : group->parent->share);
	return has_changed;
}

static void derive(struct group *group)
{
	const struct group *parent = group->parent;
	bool has_changed = derive_share(group);
	bool governs = group->share == group || group->budget.rate;

	store_release(group->governor, governs ? group : parent->governor);
	store(group->rated, group->budget.rate || (parent && parent->rated));
	store(group->bounded, group->is_bounded || (parent && parent->bounded));
	store(group->governed, group->rated || group->share != &gr_root_group);

	spin_lock(&group->budget.lock);
	store_release(group->version, group->version + 1);
	store(group->decision.until, INT64_MIN);
	spin_unlock(&group->budget.lock);
	if (has_changed && load_ordered(group->nodes))
		add_fetch(gr_groups.changes, 1);
}

void gr_group_refresh(struct group *group)
{
	grunning_account *top = group->account;

	for (grunning_account *at = top; at; at = account_walk(top, at, at->owns_group))
		if (at->owns_group && at->group->account)
			derive(at->group);
}

static struct group *make(grunning_account *account, struct group *parent)
{
	void *memory;

	if (!gr_pool_take(&pool, &memory, 1))
		return NULL;

	struct group *group = memory;

	*group = (struct group){
		.parent = parent,
		.id = account->id,
		.depth = account->depth,
		.own = { .per_ms = SERVICE_PER_MS, .epoch = 1 },
		.references = 1,
		.account = account,
		.budget = { .limit_at = INT64_MAX, .deadline = INT64_MAX },
	};
	group_get(parent);
	derive(group);
	return group;
}

struct group *gr_group_of(grunning_account *account)
{
	if (account->owns_group)
		return account->group;

	struct group *group = &gr_root_group;

	if (account == gr_root)
		group->account = account;
	else if (!(group = gr_group_of(account->parent)) || !(group = make(account, group)))
		return NULL;

	/* No descendant has a group yet, since it would have given us one. */
	for (grunning_account *at = account; at; at = account_walk(account, at, true))
		store_release(at->group, group);
	store(account->owns_group, true);
	return group;
}

void gr_group_put(struct group *group)
{
	while (group != &gr_root_group && add_fetch(group->references, -1) == 0) {
		struct group *parent = group->parent;

		gr_pool_give(&pool, (void *[]){ group }, 1);
		group = parent;
	}
}

/* A task lists itself and then looks at `stopped`; we do it the other way round. */
static bool has_waiters(grunning_account *account)
{
	spin_lock(&account->waiters_lock);

	bool found = account->waiters.first || account == gr_root;

	spin_unlock(&account->waiters_lock);
	return found;
}

void gr_group_set_stop(struct group *group, enum grunning_stop reason)
{
	grunning_account *top = group->account;
	bool must_wake = false;

	if (reason == group->stop || !top)
		return;

	for (grunning_account *at = top; at; at = account_walk(top, at, true)) {
		unsigned own = at == top ? reason : at->owns_group ? at->group->stop : 0;

		store(at->terms.stopped, own || !at->parent ? own : at->parent->terms.stopped);
		must_wake = must_wake || (reason && has_waiters(at));
	}
	store_release(group->stop, reason);
	if (reason)
		add_fetch(gr_control_stats.stops[reason], 1);
	if (must_wake && gr_stop_watcher && !top->wake_pending && account_try_get(top)) {
		top->wake_pending = true;
		top->next_stopped = gr_stopped_accounts;
		gr_stopped_accounts = top;
		gr_stop_watcher();
	}
}

void gr_group_set_timer(struct group *group)
{
	int64_t when = group->budget.deadline;
	bool is_deadline = true;

	gr_heap_remove(&gr_group_timers, &group->timer);
	if (group->budget.limit_at != INT64_MAX) {
		int64_t left =
			group->budget.limit_at - ticks_to_ns(gr_cells_sum(group->account).cpu);
		int64_t soonest = monotonic_now() + max64(left / CPU_SETSIZE, LIMIT_PERIOD);

		is_deadline = when <= soonest;
		when = min64(when, soonest);
	}
	if (when == INT64_MAX || group->stop)
		return;
	group->timer.key = when;
	gr_heap_insert(&gr_group_timers, &group->timer);
	if (is_deadline && gr_group_timers == &group->timer && gr_stop_watcher)
		gr_stop_watcher();
}
