/*
 * The order of a run queue. From the root down, each share picks among its children and its own
 * items:
 *
 * 1. The highest priority.
 * 2. Of those, one that has a woken item and is not ahead of the floor. As in EEVDF, being eligible
 *    bounds what it can take, and a short request goes first.
 * 3. Then the least virtual time.
 *
 * Among a share's own items, the woken go first until they are a quantum ahead of the others.
 *
 * Other processors charge a share while it waits here, so a key in a heap may be too low. It is
 * never too high. So only the first needs checking, and a charge need not find any queue.
 *
 * A throttled item waits in a second tree, in the node of the group whose rate it is. Items come
 * back from there in the same order, a few at each pop, since the rate may allow only one of them
 * to run.
 */
#include "libgrunning/control/tree.h"

#include "libgrunning/control/budget.h"
#include "libgrunning/control/share.h"

#define RELEASE_MAX 2 /* items of one node, at one update */
#define RELEASE_NODES_MAX 64

static ALWAYS_INLINE struct item *first_item(const struct list *list)
{
	return list->first ? container_of(list->first, struct item, link) : NULL;
}

static ALWAYS_INLINE int64_t rank_of(int priority, bool urgent, uint64_t time,
				     const uint64_t *floor)
{
	return 2 * (int64_t)priority + (urgent && (int64_t)(time - load(*floor)) <= 0);
}

static ALWAYS_INLINE uint64_t time_of(struct node *node)
{
	return virtual_time(&node->group->self, node->epoch, &node->standing->self, node->floor);
}

static void requeue(struct node *node)
{
	gr_heap_remove(&node->parent->children, &node->place);
	if (!node->runnable)
		return;
	node->place.key = time_of(node);
	node->place.rank = rank_of(node->priority, node->urgent, node->place.key, node->floor);
	gr_heap_insert(&node->parent->children, &node->place);
}

/* Counts items into or out of the node and its ancestors. */
static void count(struct grunning_runqueue *queue, struct node *node, int runnable, int urgent)
{
	for (; node; node = node->parent) {
		bool had_any = node->runnable, had_urgent = node->urgent;

		node->runnable += runnable;
		node->urgent += urgent;
		if (node->parent && (had_any != !!node->runnable || had_urgent != !!node->urgent))
			requeue(node);
	}
	bump(queue->runnable, runnable);
}

static struct node *node_for(struct grunning_runqueue *queue, struct group *share);

/* Hangs the node where its group now belongs. False if memory is short. */
static NOINLINE bool place(struct grunning_runqueue *queue, struct node *node)
{
	const struct claim *claim = &node->group->self;
	uint32_t epoch = load_ordered(claim->epoch);
	struct node *parent = node_for(queue, load_acquire(node->group->share_parent));

	if (!parent)
		return false;
	if (node->parent) {
		gr_heap_remove(&node->parent->children, &node->place);
		count(queue, node->parent, -(int)node->runnable, -(int)node->urgent);
		node->parent->users--;
	}
	node->parent = parent;
	node->epoch = epoch;
	node->priority = load(claim->priority);
	node->floor = &parent->standing->floors[load(claim->floor)];
	parent->users++;
	requeue(node);
	count(queue, parent, (int)node->runnable, (int)node->urgent);
	return true;
}

/* If memory is short, the node of the nearest ancestor that has one. */
static struct node *node_for(struct grunning_runqueue *queue, struct group *share)
{
	for (; share != &gr_root_group; share = load_acquire(share->share_parent)) {
		struct node *node = gr_node_find(queue, share);

		if (likely(node && node->parent) || (node && place(queue, node)))
			return node;
	}
	return likely(queue->root) ? queue->root : gr_node_find(queue, share);
}

/* For the claims above the node that have nothing in this queue yet. */
static void end_idleness(struct node *node)
{
	const struct claim *own = &node->group->own;

	if (!node->items[0].first && !node->items[1].first)
		limit_credit(own, load_acquire(own->epoch), &node->standing->own,
			     &node->standing->floors[0]);
	for (; node->parent && !node->runnable; node = node->parent)
		limit_credit(&node->group->self, node->epoch, &node->standing->self, node->floor);
}

static bool enqueue(struct grunning_runqueue *queue, struct item *item, bool urgent)
{
	const struct node *newest = queue->next_to_collect;
	struct node *node = node_for(queue, share_of(item->governor));

	if (unlikely(!node))
		return false;
	if (item->is_new)
		end_idleness(node);
	item->is_new = false;
	item->node = node;
	item->urgent = urgent;
	list_append(&node->items[urgent], &item->link);
	count(queue, node, 1, urgent);
	if (unlikely(newest != queue->next_to_collect))
		gr_nodes_collect(queue);
	return true;
}

static void set_timer(struct grunning_runqueue *queue, struct node *node, ticks_t due)
{
	gr_heap_remove(&queue->timers, &node->timer);
	node->timer.key = due;
	if (node->held.runnable)
		gr_heap_insert(&queue->timers, &node->timer);
	if (queue->timers)
		store(queue->next_release, (ticks_t)queue->timers->key);
}

/* The node in which the item has to wait, with its timer's time; NULL if it need not. */
static NOINLINE struct node *throttler_of(struct grunning_runqueue *queue, const struct item *item,
					  ticks_t *due)
{
	struct group *throttler = gr_group_throttler(item->governor, due);

	/* With the roots' nodes in hand, neither throttling it nor releasing it can fail. */
	struct node *node = throttler && node_for(queue, &gr_root_group)
				    ? gr_node_find(queue, throttler)
				    : NULL;

	return node && node_for(&node->held, &gr_root_group) ? node : NULL;
}

/*
 * An item that is throttled at its turn is older than those that were throttled before it: it was
 * released ahead of them. So each series of such items goes to the front, in its own order.
 */
static void move_to_front(struct item *item)
{
	struct list *list = &item->node->items[true];
	struct link *link = &item->link, *after = item->node->returned;

	item->node->returned = link;
	if (after && after->next == link)
		return;
	list_remove(list, link);
	if (!after) {
		list_prepend(list, link);
		return;
	}
	*link = (struct link){ .next = after->next, .prev = after };
	link->next->prev = link;
	after->next = link;
}

/* `due` is 0 if the item only has to wait behind the others. */
static void throttle(struct grunning_runqueue *queue, struct item *item, bool urgent,
		     struct node *node, ticks_t due)
{
	enqueue(&node->held, item, urgent);
	if (urgent && !item->woken)
		move_to_front(item);
	item->throttler = node;
	item->was_throttled = true;
	bump(queue->throttled, 1);
	node->has_resumed &= !due;
	if (!node->timer.referrer)
		set_timer(queue, node, due);
	if (item->is_task)
		grunning_task_wait(task_of_item(item), GRUNNING_WAIT_THROTTLED);
	gr_nodes_collect(queue);
}

/* A node that has yet to release all that one of the item's rates held back, or NULL. */
static NOINLINE struct node *backlog_before(struct grunning_runqueue *queue,
					    const struct item *item)
{
	for (struct group *group = item->governor; group && load(group->rated);
	     group = group->parent) {
		struct node *node = load(group->budget.rate) ? gr_node_find(queue, group) : NULL;

		if (node && node->held.runnable)
			return node;
	}
	return NULL;
}

bool gr_tree_push(struct grunning_runqueue *queue, struct item *item)
{
	struct node *node = NULL;
	ticks_t due = 0;

	item->throttler = NULL;
	item->resumed = false;
	if (unlikely(group_delay(item->governor)))
		node = throttler_of(queue, item, &due);
	else if (unlikely(queue->throttled) && !item->woken)
		node = backlog_before(queue, item);
	if (likely(!node))
		return enqueue(queue, item, item->woken);
	throttle(queue, item, false, node, due);
	return true;
}

void gr_tree_remove(struct grunning_runqueue *queue, struct item *item)
{
	struct node *throttler = item->throttler;

	list_remove(&item->node->items[item->urgent], &item->link);
	count(throttler ? &throttler->held : queue, item->node, -1, -item->urgent);
	if (likely(!throttler))
		return;
	item->throttler = NULL;
	item->node->returned = NULL;
	bump(queue->throttled, -1);
	if (!throttler->held.runnable)
		set_timer(queue, throttler, 0);
	if (item->is_task)
		grunning_task_ready(task_of_item(item));
}

/* Costs a step for each node, but only when an account that has been queued is set anew. */
static COLD void take_up_changes(struct grunning_runqueue *queue)
{
	struct node *first = queue->next_to_collect, *node = first;

	store(queue->changes, load_acquire(gr_groups.changes));
	if (!node)
		return;
	do {
		if (node->parent && node->epoch != load(node->group->self.epoch))
			place(queue, node);
		if (node->timer.referrer)
			set_timer(queue, node, clock_now());
	} while ((node = node->next) != first);
}

static void update_lead(struct grunning_runqueue *queue)
{
	struct node *node = queue->timed;

	if (!node)
		return;

	ticks_t now = clock_not_before(queue->timed_since), ran = now - queue->timed_since;

	queue->timed_since = now;
	node->woken_lead = queue->timed_is_woken ? min64(node->woken_lead + ran,
							 ns_to_ticks(2 * queue->quantum_ns))
						 : max64(node->woken_lead - ran, 0);
}

bool gr_tree_favors_woken(struct grunning_runqueue *queue, const struct node *node)
{
	update_lead(queue);
	return ticks_to_ns(node->woken_lead) < queue->quantum_ns;
}

static struct node *best_child(struct node *node)
{
	while (node->children) {
		struct node *child = container_of(node->children, struct node, place);

		uint64_t time = time_of(child);

		if (time == child->place.key)
			return child;
		requeue(child);
		if (node->children == &child->place)
			return child;
	}
	return NULL;
}

/* The node whose own items are next. Sets the key of each node on the way, and `own_time`. */
static struct node *descend(struct grunning_runqueue *queue, bool has_plain, uint64_t *own_time)
{
	for (struct node *node = queue->root, *child;; node = child, has_plain = false) {
		child = best_child(node);
		if (child && !has_plain && !node->items[0].first && !node->items[1].first)
			continue;

		/* With no weights nobody is charged, so a former share would stay ahead. */
		if (child && unlikely(!load(gr_groups.weights)))
			continue;

		struct claim *claim = &node->group->own;
		uint64_t *floor = &node->standing->floors[0];
		struct heap_node own;

		own.key = *own_time = virtual_time(claim, load_acquire(claim->epoch),
						   &node->standing->own, floor);
		if (!child)
			return node;
		own.rank = rank_of(0, node->items[1].first, own.key, floor);
		if (!heap_precedes(&child->place, &own))
			return node;
	}
}

static struct item *own_item(struct grunning_runqueue *queue, struct node *node, bool has_plain)
{
	struct item *woken = first_item(&node->items[1]), *other = first_item(&node->items[0]);

	if (woken && (!(other || has_plain) || gr_tree_favors_woken(queue, node)))
		return woken;
	return has_plain && queue->plain_is_next ? NULL : other;
}

/*
 * The first to come back is sure to run. Or the items of one processor could always find that
 * another's had spent what the rate allowed.
 */
static void release(struct grunning_runqueue *queue, struct node *node, ticks_t now)
{
	uint64_t own_time;
	ticks_t due;

	if (gr_group_throttler(node->group, &due)) {
		node->has_resumed = false;
		set_timer(queue, node, max64(due, now + 1));
		return;
	}
	if (node->held.changes != queue->changes)
		take_up_changes(&node->held);
	node->users++;
	for (int i = 0; i < RELEASE_MAX && node->held.runnable; i++) {
		struct item *item =
			own_item(&node->held, descend(&node->held, false, &own_time), false);

		item->resumed = !node->has_resumed && !group_delay(item->governor);
		node->has_resumed = true;
		gr_tree_remove(queue, item);
		enqueue(queue, item, item->woken);
	}
	node->users--;
	set_timer(queue, node, now + 1);
}

void gr_tree_update(struct grunning_runqueue *queue)
{
	if (unlikely(queue->changes != load(gr_groups.changes)))
		take_up_changes(queue);
	if (likely(!queue->timers))
		return;

	ticks_t now = clock_now();

	for (int i = 0; i < RELEASE_NODES_MAX && queue->timers && queue->next_release <= now; i++)
		release(queue, container_of(queue->timers, struct node, timer), now);
}

/* Whether the item was in the wrong place, and has been moved. */
static bool reconsider(struct grunning_runqueue *queue, struct item *item)
{
	struct node *node;
	ticks_t due;

	if (!item->resumed && unlikely(group_delay(item->governor)) &&
	    (node = throttler_of(queue, item, &due))) {
		gr_tree_remove(queue, item);
		throttle(queue, item, true, node, due);
		return true;
	}

	struct group *share = share_of(item->governor);

	if (likely(share == item->node->group) || node_for(queue, share) == item->node)
		return false;
	gr_tree_remove(queue, item);
	return enqueue(queue, item, item->woken);
}

static ALWAYS_INLINE struct item *choose(struct grunning_runqueue *queue, bool has_plain,
					 struct node **node, uint64_t *own_time)
{
	struct item *item;

	do {
		*node = descend(queue, has_plain, own_time);
		item = own_item(queue, *node, has_plain && *node == queue->root);
	} while (item && reconsider(queue, item));
	return item;
}

struct item *gr_tree_peek(struct grunning_runqueue *queue, bool has_plain)
{
	struct node *node;
	uint64_t own_time;

	return queue->runnable ? choose(queue, has_plain, &node, &own_time) : NULL;
}

static void time_turn(struct grunning_runqueue *queue, struct node *node, bool woken,
		      bool others_wait)
{
	update_lead(queue);
	if (woken && !others_wait)
		node->woken_lead = 0;
	queue->timed = (woken ? others_wait : node->woken_lead > 0) ? node : NULL;
	queue->timed_is_woken = woken;
	if (queue->timed)
		queue->timed_since = clock_now();
}

void gr_tree_resume(struct grunning_runqueue *queue, struct group *share, bool woken,
		    bool has_plain)
{
	struct node *node = node_for(queue, share);

	if (node)
		time_turn(queue, node, woken,
			  (has_plain && node == queue->root) || node->items[0].first);
	gr_nodes_collect(queue);
}

struct item *gr_tree_pop(struct grunning_runqueue *queue, bool has_plain)
{
	struct node *node;
	uint64_t own_time;

	gr_tree_update(queue);
	if (!queue->root || (!queue->runnable && !has_plain)) {
		update_lead(queue);
		queue->timed = NULL;
		return NULL;
	}

	struct item *item = choose(queue, has_plain, &node, &own_time);

	has_plain = has_plain && node == queue->root;
	time_turn(queue, node, item && item->woken, has_plain || node->items[0].first);
	if (!item && !has_plain)
		return NULL;
	if (has_plain && !(item && item->woken))
		queue->plain_is_next = item;
	raise_floor(&node->standing->floors[0], own_time);
	for (; node->parent; node = node->parent)
		raise_floor(node->floor, node->place.key);
	if (item)
		gr_tree_remove(queue, item);
	return item;
}
