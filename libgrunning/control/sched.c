/* Run queues of tasks, for the runtime. <grunning/sched.h> has the contracts. */
#include "libgrunning/control/budget.h"
#include "libgrunning/control/share.h"
#include "libgrunning/control/task.h"
#include "libgrunning/ledger/rcu.h"

/* Claims within this much CPU time of each other count as equal, between processors. */
#define BALANCE_MARGIN (3 * MILLISECOND)

/* A worker that switches closes its interval at least each millisecond. */
#define OPEN_INTERVAL_MAX (1200 * MICROSECOND)

EXPORT void grunning_sched_attach(grunning_task *task, struct grunning_sched_flags *flags)
{
	const grunning_account *account = task->account;
	bool governed = load(nearest_group(account)->governed);

	if (unlikely(load(task->holds_groups))) /* Its memory's last task inherited too late. */
		gr_task_release_groups(task);
	store(flags->must_ask, governed);
	store(flags->governed, governed);
	store(flags->may_be_stopped, true);
	store_release(task->flags, flags);
}

/* Whether `item`, or with NULL a plain task, should take the processor from `current`. */
static bool outranks(struct grunning_runqueue *queue, const struct item *item,
		     const grunning_task *current)
{
	read_section_begin();

	struct group *running = gr_task_get_governor(current), *theirs = share_of(running);
	struct group *ours = item ? item->node->group : &gr_root_group;
	bool woken = item && item->woken, result;

	read_section_end();
	if (ours == theirs) {
		/* A new request may be as long as the running one, and a loan would run both. */
		result = woken && !item->is_entering && gr_tree_favors_woken(queue, item->node);
	} else {
		struct comparison is = gr_share_compare(ours, theirs);

		result = is.priority ? is.priority > 0 : woken && (is.eligible || is.lag > 0);
	}
	gr_group_put(running);
	return result;
}

/* Charges the caller's slice so far, so that the next pop counts it. */
static void close_interval(void)
{
	struct worker *worker = gr_self.worker;

	seq_write_begin(&worker->seq);
	worker_close_now(worker, worker->state, INT64_MIN);
	seq_write_end(&worker->seq);
}

/* Whether the running task was queued under that governor, and has not left it since. */
static bool has_turn_of(const grunning_task *task, const struct group *governor)
{
	if (policy_of(task)->item.governor != governor)
		return false;
	read_section_begin();

	bool result = governor_of(load_acquire(task->account)) == governor;

	read_section_end();
	return result;
}

static bool counts_as_woken(struct grunning_runqueue *queue, const struct item *item,
			    enum grunning_push how)
{
	if (how == GRUNNING_PUSH_MOVED)
		return item->woken;
	if (how != GRUNNING_PUSH_PREEMPTED)
		return how != GRUNNING_PUSH_NEW && how != GRUNNING_PUSH_YIELDED;

	/* One that makes way for another share is still owed its quick start. */
	const struct item *best = item->woken ? gr_tree_peek(queue, false) : NULL;

	return best && best->node->group != share_of(item->governor);
}

EXPORT enum grunning_pushed grunning_runqueue_push(struct grunning_runqueue *queue,
						   grunning_task *task, enum grunning_push how,
						   const grunning_task *current)
{
	struct task_policy *policy = policy_of(task);
	struct item *item = &policy->item;
	struct group *own = governor_of(task->account);

	if (how >= GRUNNING_PUSH_YIELDED && load(gr_control))
		close_interval();
	if (how == GRUNNING_PUSH_ENTERED)
		policy->entered = own;
	gr_task_choose_governor(task, own);
	item->woken = counts_as_woken(queue, item, how);
	item->is_new = how < GRUNNING_PUSH_MOVED || how == GRUNNING_PUSH_ENTERED;
	item->is_task = true;
	if (how != GRUNNING_PUSH_MOVED)
		item->is_entering = how == GRUNNING_PUSH_ENTERED;

	bool is_plain = !load(item->governor->governed) && !load(own->governed);

	store(task->flags->must_ask, !is_plain);
	store(task->flags->governed, !is_plain);
	if (is_plain) {
		gr_task_clear_debts(task);
		if (!item->woken || how == GRUNNING_PUSH_READY || how == GRUNNING_PUSH_HANDOFF ||
		    how == GRUNNING_PUSH_ENTERED)
			return GRUNNING_NOT_PUSHED;
	}
	if (how == GRUNNING_PUSH_HANDOFF && current && item->governor == own &&
	    has_turn_of(current, own) && !group_delay(own)) {
		gr_task_clear_debts(task);
		return GRUNNING_NOT_PUSHED;
	}
	if (!gr_tree_push(queue, item))
		return GRUNNING_NOT_PUSHED;
	if (current && current != task && !item->throttler && outranks(queue, item, current))
		return GRUNNING_PUSHED_FIRST;
	return GRUNNING_PUSHED;
}

EXPORT void grunning_runqueue_remove(struct grunning_runqueue *queue, grunning_task *task)
{
	gr_tree_remove(queue, &policy_of(task)->item);
}

EXPORT grunning_task *grunning_runqueue_pop(struct grunning_runqueue *queue, bool has_plain)
{
	struct item *item;

	while ((item = gr_tree_pop(queue, has_plain))) {
		grunning_task *task = task_of_item(item);

		/* Its account may have been given a policy while it waited. */
		if (likely(policy_of(task)->pinned ||
			   item->governor == governor_of(task->account)) ||
		    !grunning_runqueue_push(queue, task, GRUNNING_PUSH_MOVED, NULL)) {
			gr_task_clear_debts(task);
			return task;
		}
	}
	return NULL;
}

EXPORT void grunning_runqueue_resume(struct grunning_runqueue *queue, const grunning_task *task,
				     bool woken, bool has_plain)
{
	read_section_begin();

	struct group *governor = gr_task_get_governor(task);

	gr_tree_resume(queue, share_of(governor), woken, has_plain);
	read_section_end();
	gr_group_put(governor);
}

EXPORT grunning_task *grunning_runqueue_peek(struct grunning_runqueue *queue)
{
	return task_of_item(gr_tree_peek(queue, false));
}

EXPORT bool grunning_runqueue_preempts(struct grunning_runqueue *queue,
				       const grunning_task *current, bool has_plain)
{
	gr_tree_update(queue);

	const struct item *item = gr_tree_peek(queue, has_plain);

	return current && (item || (has_plain && load(gr_groups.weights))) &&
	       outranks(queue, item, current);
}

EXPORT bool grunning_runqueue_is_due(const struct grunning_runqueue *queue)
{
	return load(queue->throttled) && (load(queue->next_release) <= clock_now() ||
					  load(queue->changes) != load(gr_groups.changes));
}

EXPORT grunning_task *grunning_runqueue_pair(struct grunning_runqueue *queue, grunning_task *task)
{
	struct task_policy *policy = policy_of(task);
	struct group *own = governor_of(task->account);

	if (!load(own->governed) || load(policy->inherited))
		return NULL;
	close_interval();
	if (!gr_task_owes_only(task, own) || policy->entered || group_delay(own))
		return NULL;
	gr_tree_update(queue);

	struct item *item = gr_tree_peek(queue, false);

	if (item && (item->woken || policy_of(task_of_item(item))->pinned ||
		     gr_share_order(item->node->group, share_of(own), 2 * REPORT_INTERVAL)))
		return NULL;

	grunning_task *other = item ? grunning_runqueue_pop(queue, false) : NULL;

	gr_task_clear_debts(task);
	policy->item.woken = false;
	store(task->flags->must_ask, false);
	if (other)
		store(other->flags->must_ask, false);
	return other ? other : task;
}

EXPORT bool grunning_sched_is_throttled(const grunning_task *task)
{
	return policy_of(task)->item.throttler;
}

EXPORT bool grunning_sched_was_woken(const grunning_task *task)
{
	return policy_of(task)->item.woken;
}

EXPORT int64_t grunning_sched_waited(const grunning_task *task)
{
	return ticks_to_ns(clock_not_before(task->ledger.lastsched) - task->ledger.lastsched);
}

EXPORT unsigned grunning_sched_peers(const grunning_task *task)
{
	return policy_of(task)->item.node->runnable;
}

/* In a read section. Without this, a task that never switches would be charged all at once. */
static void charge_open_interval(struct worker *worker)
{
	seq_t seen = load_acquire(worker->seq);
	struct cell *cell = load_acquire(worker->cell);
	ticks_t since = load(worker->since.wall);

	if (!cell || clock_now() - since < ns_to_ticks(OPEN_INTERVAL_MAX))
		return;

	ticks_t cpu = load(cell->own_cpu) + gr_worker_cpu_horizon(worker) - since;

	if (!seq_read_overtaken(&worker->seq, seen))
		gr_cell_report_up_to(cell, cpu, NULL);
}

EXPORT int64_t grunning_sched_delay(const grunning_task *task)
{
	if (!load(gr_groups.governors))
		return 0;
	read_section_begin();

	struct group *governor = gr_task_get_governor(task);
	int64_t delay = group_delay(governor);

	read_section_end();
	gr_group_put(governor);
	return delay;
}

EXPORT unsigned grunning_sched_tick(const grunning_task *task, unsigned queued, unsigned plain)
{
	unsigned verdict = 0;

	read_section_begin();

	const grunning_account *account = load_acquire(task->account);
	struct worker *worker = load_acquire(task->worker);

	if (account && worker) {
		struct group *group = nearest_group(account);

		charge_open_interval(worker);
		if (load(gr_groups.weights) && !queued &&
		    !(plain && share_of(group) != &gr_root_group))
			gr_share_run_alone(share_of(group));
		if (load(group->governed))
			verdict |= GRUNNING_TICK_GOVERNED;
		if (group_check(group) && grunning_sched_delay(task))
			verdict |= GRUNNING_TICK_OVER_RATE;
	}
	read_section_end();
	return verdict;
}

EXPORT int grunning_sched_compare(const grunning_task *a, const grunning_task *b)
{
	read_section_begin();

	struct group *left = gr_task_get_governor(a), *right = gr_task_get_governor(b);
	int order = gr_share_order(share_of(left), share_of(right), BALANCE_MARGIN);

	read_section_end();
	gr_group_put(left);
	gr_group_put(right);
	return order;
}

EXPORT bool grunning_sched_has_shares(void)
{
	return load(gr_groups.weights);
}

EXPORT void grunning_sched_publish(uint64_t runnable, uint64_t throttled)
{
	store(gr_control_stats.runnable_threads, runnable);
	store(gr_control_stats.throttled_threads, throttled);
}

EXPORT void grunning_set_processors(unsigned count)
{
	store(gr_clock.processors, count);
}
