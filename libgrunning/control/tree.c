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
 * A throttled item waits outside the tree, in the node of the group whose rate it is. Items come
 * back a few at each pop, since the rate may allow only one of them to run.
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

static ALWAYS_INLINE int64_t rank_of(int priority, bool woken, uint64_t time, const uint64_t *floor)
{
	return 2 * (int64_t)priority + (woken && (int64_t)(time - load(*floor)) <= 0);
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
	node->place.rank = rank_of(node->priority, node->woken, node->place.key, node->floor);
	gr_heap_insert(&node->parent->children, &node->place);
}

/* Counts items into or out of the node and its ancestors. */
static void count(struct grunning_runqueue *queue, struct node *node, int runnable, int woken)
{
	for (; node; node = node->parent) {
		bool had_any = node->runnable, had_woken = node->woken;

		node->runnable += runnable;
		node->woken += woken;
		if (node->parent && (had_any != !!node->runnable || had_woken != !!node->woken))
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
		count(queue, node->parent, -(int)node->runnable, -(int)node->woken);
		node->parent->users--;
	}
	node->parent = parent;
	node->epoch = epoch;
	node->priority = load(claim->priority);
	node->floor = &parent->standing->floors[load(claim->floor)];
	parent->users++;
	requeue(node);
	count(queue, parent, (int)node->runnable, (int)node->woken);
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

static bool enqueue(struct grunning_runqueue *queue, struct item *item, enum item_state state)
{
	const struct node *newest = queue->next_to_collect;
	struct node *node = node_for(queue, share_of(item->governor));

	if (unlikely(!node))
		return false;
	item->node = node;
	item->state = state;
	list_append(&node->items[item->woken], &item->link);
	count(queue, node, 1, item->woken);
	if (unlikely(newest != queue->next_to_collect))
		gr_nodes_collect(queue);
	return true;
}

static void set_timer(struct grunning_runqueue *queue, struct node *node, ticks_t due)
{
	gr_heap_remove(&queue->timers, &node->timer);
	node->timer.key = due;
	if (node->throttled[0].first || node->throttled[1].first)
		gr_heap_insert(&queue->timers, &node->timer);
	if (queue->timers)
		store(queue->next_release, (ticks_t)queue->timers->key);
}

/* The node in which the item has to wait, with its timer's time; NULL if it need not. */
static NOINLINE struct node *throttler_of(struct grunning_runqueue *queue, const struct item *item,
					  ticks_t *due)
{
	struct group *throttler = gr_group_throttler(item->governor, due);

	/* With the root's node in hand, a release cannot fail. */
	return throttler && node_for(queue, &gr_root_group) ? gr_node_find(queue, throttler) : NULL;
}

static void throttle(struct grunning_runqueue *queue, struct item *item, enum item_state state,
		     struct node *node, ticks_t due)
{
	item->node = node;
	item->state = state;
	list_append(&node->throttled[state == ITEM_THROTTLED], &item->link);
	bump(queue->throttled, 1);
	node->has_resumed = false;
	if (!node->timer.referrer)
		set_timer(queue, node, due);
	if (item->is_task)
		grunning_task_wait(task_of_item(item), GRUNNING_WAIT_THROTTLED);
	gr_nodes_collect(queue);
}

bool gr_tree_push(struct grunning_runqueue *queue, struct item *item)
{
	struct node *node;
	ticks_t due;

	if (likely(!group_delay(item->governor)) || !(node = throttler_of(queue, item, &due)))
		return enqueue(queue, item, ITEM_RUNNABLE);
	throttle(queue, item, ITEM_THROTTLED, node, due);
	return true;
}

void gr_tree_remove(struct grunning_runqueue *queue, struct item *item)
{
	struct node *node = item->node;

	if (likely(item->state < ITEM_PUT_OFF)) {
		list_remove(&node->items[item->woken], &item->link);
		count(queue, node, -1, -item->woken);
		return;
	}
	list_remove(&node->throttled[item->state == ITEM_THROTTLED], &item->link);
	bump(queue->throttled, -1);
	item->state = ITEM_RUNNABLE;
	if (!node->throttled[0].first && !node->throttled[1].first)
		set_timer(queue, node, 0);
	if (item->is_task)
		grunning_task_ready(task_of_item(item));
}

/*
 * The first to come back is sure to run. Or the items of one processor could always find that
 * another's had spent what the rate allowed.
 */
static void release(struct grunning_runqueue *queue, struct node *node, ticks_t now)
{
	ticks_t due;

	if (gr_group_throttler(node->group, &due)) {
		node->has_resumed = false;
		set_timer(queue, node, max64(due, now + 1));
		return;
	}
	for (int i = 0; i < RELEASE_MAX && node->timer.referrer; i++) {
		struct item *item = first_item(&node->throttled[!node->throttled[0].first]);
		bool is_first = !node->has_resumed && !group_delay(item->governor);

		node->has_resumed = true;
		node->users++;
		gr_tree_remove(queue, item);
		enqueue(queue, item, is_first ? ITEM_RESUMED : ITEM_RUNNABLE);
		node->users--;
	}
	set_timer(queue, node, now + 1);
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

/* Whether the item was in the wrong place, and has been moved. */
static bool reconsider(struct grunning_runqueue *queue, struct item *item)
{
	struct node *node;
	ticks_t due;

	if (item->state != ITEM_RESUMED && unlikely(group_delay(item->governor)) &&
	    (node = throttler_of(queue, item, &due))) {
		gr_tree_remove(queue, item);
		throttle(queue, item, ITEM_PUT_OFF, node, due);
		return true;
	}

	struct group *share = share_of(item->governor);

	if (likely(share == item->node->group) || node_for(queue, share) == item->node)
		return false;
	gr_tree_remove(queue, item);
	return enqueue(queue, item, item->state);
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
