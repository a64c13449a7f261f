/* The timer heap. */
#include "runtime/core/timer.h"

#include "runtime/core/queue.h"
#include "runtime/core/wake.h"

#define FIRE_MAX 256

static void attach(struct wait **referrer, struct wait *wait)
{
	*referrer = wait;
	if (wait)
		wait->timer.referrer = referrer;
}

/* Of two roots, the later becomes the first child of the earlier. */
static struct wait *meld(struct wait *a, struct wait *b)
{
	if (!a || !b)
		return a ? a : b;

	struct wait *root = b->timer.deadline < a->timer.deadline ? b : a;
	struct wait *child = root == a ? b : a;

	attach(&child->timer.sibling, root->timer.child);
	attach(&root->timer.child, child);
	return root;
}

/* Melds siblings in pairs from the left, and then the pairs from the right. */
static struct wait *meld_siblings(struct wait *first)
{
	struct wait *pairs = NULL, *root = NULL;

	while (first) {
		struct wait *second = first->timer.sibling;
		struct wait *rest = second ? second->timer.sibling : NULL;
		struct wait *pair = meld(first, second);

		pair->timer.sibling = pairs;
		pairs = pair;
		first = rest;
	}
	while (pairs) {
		struct wait *next = pairs->timer.sibling;

		root = meld(root, pairs);
		pairs = next;
	}
	return root;
}

static void set_root(struct processor *proc, struct wait *root)
{
	if (root)
		root->timer.sibling = NULL;
	attach(&proc->timers, root);
}

void rt_timer_add(struct processor *proc, struct wait *wait)
{
	wait->timer.child = NULL;
	set_root(proc, meld(proc->timers, wait));
}

void rt_timer_remove(struct processor *proc, struct wait *wait)
{
	attach(wait->timer.referrer, wait->timer.sibling);
	if (wait->timer.child)
		set_root(proc, meld(proc->timers, meld_siblings(wait->timer.child)));
}

int64_t rt_timers_earliest(const struct processor *proc)
{
	return proc->timers ? proc->timers->timer.deadline : GRT_FOREVER;
}

void rt_timers_fire(struct processor *proc, int64_t now)
{
	int fired = 0;

	context(processor_is_locked(proc));

	for (; fired < FIRE_MAX && rt_timers_earliest(proc) <= now; fired++) {
		struct wait *wait = proc->timers;

		wait_claim(wait, -ETIMEDOUT);
		queue_ready(proc, wait->thread, LANE_WOKEN);
	}
	if (fired && queue_length(proc) > 1)
		wake_idle_processor();
}
