/* The fair queue: one run queue under a mutex, with bounds and expiry. */
#include "base/sized.h"
#include "libgrunning/control/budget.h"
#include "libgrunning/control/share.h"
#include "libgrunning/control/tree.h"
#include "libgrunning/ledger/attach.h"
#include "libgrunning/ledger/init.h"

#include <grunning/queue.h>

/* Nothing tells a queue of a new budget or a stop, so one that holds work back looks this often. */
#define RECHECK (10 * MILLISECOND)

/* A search for stopped work waits this long for each piece, which bounds its cost. */
#define SEARCH_PAUSE (2 * MICROSECOND)

/* A process with no runtime has nobody else to notice deadlines and limits. */
#define TIMERS_PAUSE MILLISECOND

struct work {
	struct item item;
	struct node *counted_in; /* its governor's */
	struct heap_node timer;	 /* in `expiries`, if it can expire or has been stopped */
	struct link link;	 /* in `all` */
	void *data;
	grunning_account *account;
	int64_t expires;
	ticks_t queued_at;
};

struct grunning_queue {
	pthread_mutex_t lock;
	pthread_cond_t has_work, has_room;
	struct grunning_queue_opts opts;
	struct grunning_runqueue tree;
	struct list all;
	struct heap_node *expiries;
	size_t length;
	bool closed;
	uint64_t stops_seen;
	int64_t next_search;
	int64_t next_timers;
};

EXPORT int grunning_queue_create(grunning_queue **out, const struct grunning_queue_opts *opts)
{
	struct grunning_queue_opts options;
	int error = out ? sized_read(&options, sizeof(options), opts) : -EINVAL;

	if (error || (error = gr_init()))
		return error;

	grunning_queue *queue = malloc(sizeof(*queue));

	if (!queue)
		return -ENOMEM;
	*queue = (grunning_queue){
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.has_work = PTHREAD_COND_INITIALIZER,
		.has_room = PTHREAD_COND_INITIALIZER,
		.opts = options,
		.tree.stands_alone = true,
	};
	*out = queue;
	return 0;
}

static void unlink_work(grunning_queue *queue, struct work *work)
{
	gr_heap_remove(&queue->expiries, &work->timer);
	list_remove(&queue->all, &work->link);
	work->counted_in->work--;
	bump(queue->length, -1);
	add_fetch(gr_control_stats.queued_work, -1);
}

EXPORT void grunning_queue_destroy(grunning_queue *queue)
{
	if (!queue)
		return;
	while (queue->all.first) {
		struct work *work = container_of(queue->all.first, struct work, link);

		unlink_work(queue, work);
		gr_account_put(work->account);
		free(work);
	}
	gr_nodes_free(&queue->tree);
	pthread_cond_destroy(&queue->has_work);
	pthread_cond_destroy(&queue->has_room);
	pthread_mutex_destroy(&queue->lock);
	free(queue);
}

EXPORT void grunning_queue_close(grunning_queue *queue)
{
	if (!queue)
		return;
	pthread_mutex_lock(&queue->lock);
	queue->closed = true;
	pthread_cond_broadcast(&queue->has_work);
	pthread_cond_broadcast(&queue->has_room);
	pthread_mutex_unlock(&queue->lock);
}

EXPORT size_t grunning_queue_length(const grunning_queue *queue)
{
	return queue ? load(queue->length) : 0;
}

/* Waits until the deadline, and for at most `longest`. False if the deadline has passed already. */
static bool wait_for(grunning_queue *queue, pthread_cond_t *cond, int64_t deadline, int64_t longest)
{
	int64_t left = deadline > 0 ? deadline - monotonic_now() : 0;
	int state;

	if (left <= 0)
		return false;

	struct timespec until =
		to_timespec(read_clock(CLOCK_MONOTONIC) + min64(min64(left, longest), AMOUNT_MAX));

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	pthread_cond_clockwait(cond, &queue->lock, CLOCK_MONOTONIC, &until);
	pthread_setcancelstate(state, NULL);
	return true;
}

static void set_expiry(grunning_queue *queue, struct work *work, int64_t when)
{
	gr_heap_remove(&queue->expiries, &work->timer);
	work->timer.key = when;
	if (when != INT64_MAX)
		gr_heap_insert(&queue->expiries, &work->timer);
}

static int64_t expiry_of(const struct work *work)
{
	return work->expires ? max64(work->expires, 0) : INT64_MAX;
}

static bool is_full(size_t length, size_t capacity)
{
	return capacity && length >= capacity;
}

static int add(grunning_queue *queue, struct work *work, int64_t deadline)
{
	for (;;) {
		if (queue->closed)
			return -EPIPE;
		if (account_check_stop(work->account))
			return -ECANCELED;
		gr_nodes_collect(&queue->tree);
		work->item.governor = governor_of(work->account);
		work->counted_in = gr_node_find(&queue->tree, work->item.governor);
		if (!work->counted_in)
			return -ENOMEM;
		if (!is_full(queue->length, queue->opts.capacity) &&
		    !is_full(work->counted_in->work, queue->opts.share_capacity))
			break;
		if (!wait_for(queue, &queue->has_room, deadline, RECHECK))
			return -ETIMEDOUT;
	}
	if (!gr_tree_push(&queue->tree, &work->item))
		return -ENOMEM;
	account_get(work->account);
	work->queued_at = clock_now();
	work->counted_in->work++;
	list_append(&queue->all, &work->link);
	set_expiry(queue, work, expiry_of(work));
	bump(queue->length, 1);
	add_fetch(gr_control_stats.queued_work, 1);
	pthread_cond_signal(&queue->has_work);
	return 0;
}

EXPORT int grunning_queue_push(grunning_queue *queue, const struct grunning_work *work,
			       int64_t deadline)
{
	struct grunning_work given;
	int error = queue && work ? sized_read(&given, sizeof(given), work) : -EINVAL;

	if (error)
		return error;

	struct work *copy = malloc(sizeof(*copy));

	if (!copy)
		return -ENOMEM;
	*copy = (struct work){
		.item.is_new = true,
		.data = given.data,
		.account = given.account ? given.account : gr_root,
		.expires = given.expires,
	};
	pthread_mutex_lock(&queue->lock);
	error = add(queue, copy, deadline);
	pthread_mutex_unlock(&queue->lock);
	if (error)
		free(copy);
	return error;
}

/* Makes the work of stopped accounts expire, if any account has been stopped since the last time.
 */
static void search_for_stopped(grunning_queue *queue)
{
	int64_t now = monotonic_now();
	uint64_t stops = 0;

	if (now >= queue->next_timers && load(gr_control)) {
		gr_groups_fire_timers();
		queue->next_timers = now + TIMERS_PAUSE;
	}
	for (size_t reason = 0; reason < ARRAY_SIZE(gr_control_stats.stops); reason++)
		stops += load_acquire(gr_control_stats.stops[reason]);
	if (stops == queue->stops_seen || now < queue->next_search)
		return;
	queue->stops_seen = stops;
	queue->next_search = now + (int64_t)queue->length * SEARCH_PAUSE;
	for (struct link *link = queue->all.first; link; link = link->next) {
		struct work *work = container_of(link, struct work, link);

		if (load(work->account->terms.stopped))
			set_expiry(queue, work, 0);
	}
}

static int status_of(const struct work *work)
{
	if (account_check_stop(work->account))
		return -ECANCELED;
	return work->expires && work->expires <= monotonic_now() ? -ETIMEDOUT : 0;
}

static struct work *take_expired(grunning_queue *queue, int *status)
{
	while (queue->expiries && (int64_t)queue->expiries->key <= monotonic_now()) {
		struct work *work = container_of(queue->expiries, struct work, timer);

		if ((*status = status_of(work))) {
			gr_tree_remove(&queue->tree, &work->item);
			return work;
		}
		set_expiry(queue, work, expiry_of(work)); /* Its account's stop was lifted. */
	}
	return NULL;
}

static struct work *take(grunning_queue *queue, int *status)
{
	search_for_stopped(queue);

	struct work *work = take_expired(queue, status);

	for (struct item *item; !work && (item = gr_tree_pop(&queue->tree, false));) {
		struct group *governor = item->governor;

		/* Its account may have been given a policy while it waited. */
		work = container_of(item, struct work, item);
		item->governor = governor_of(work->account);
		if (item->governor != governor && gr_tree_push(&queue->tree, item))
			work = NULL;
		else
			*status = status_of(work);
	}
	return work;
}

/* How long a pop that has found nothing may sleep, unless work is pushed. */
static int64_t longest_sleep(const grunning_queue *queue)
{
	int64_t longest = queue->length ? RECHECK : INT64_MAX;

	if (queue->tree.timers)
		longest = min64(longest,
				ticks_to_ns(max64(queue->tree.next_release - clock_now(), 0)));
	if (queue->expiries)
		longest = min64(longest, max64((int64_t)queue->expiries->key - monotonic_now(), 0));
	return longest;
}

/* A wait for its own rate says nothing about the pool. */
static void count_latency(const struct work *work)
{
	if (work->item.was_throttled || is_background(work->account))
		return;

	struct worker *worker = gr_worker_own();

	if (worker)
		histogram_add(&worker->latencies, max64(clock_now() - work->queued_at, 0),
			      &gr_clock);
}

/*
 * Outside a task, the ledger charges the root's time to nobody, so work with no account would
 * always have the best claim. Returns how much such time the caller has used since its last call.
 */
static ticks_t take_uncharged(void)
{
	static THREAD_LOCAL int64_t seen;
	struct worker *worker = gr_worker_own();

	if (!worker || worker->task)
		return 0;

	int64_t before = seen;

	seen = grunning_cpu_time() - ticks_to_ns(load(worker->root_cell.usage.cpu));
	return ns_to_ticks(max64(seen - before, 0));
}

EXPORT int grunning_queue_pop(grunning_queue *queue, struct grunning_work *out, int64_t deadline)
{
	struct grunning_work result = { 0 };
	struct work *work;
	int error = 0;

	if (!queue || !out || out->size < sizeof(*out))
		return -EINVAL;
	pthread_mutex_lock(&queue->lock);
	while (!(work = take(queue, &result.status)) && !error) {
		if (queue->closed && !queue->length)
			error = -EPIPE;
		else if (!wait_for(queue, &queue->has_work, deadline, longest_sleep(queue)))
			error = -ETIMEDOUT;
	}
	if (work) {
		unlink_work(queue, work);
		pthread_cond_broadcast(&queue->has_room);
	}

	/* We may have been the only one to sleep with a timer. Somebody has to take over. */
	if (queue->length)
		pthread_cond_signal(&queue->has_work);
	else if (queue->closed)
		pthread_cond_broadcast(&queue->has_work);
	pthread_mutex_unlock(&queue->lock);
	if (!work)
		return error;

	count_latency(work);
	result.data = work->data;
	result.account = work->account == gr_root ? NULL : work->account;
	result.expires = work->expires;
	free(work);
	result.previous = grunning_account_enter(result.account);
	if (!result.account)
		take_uncharged();
	return sized_write(out, &result, sizeof(result));
}

EXPORT void grunning_queue_done(const struct grunning_work *work)
{
	if (!work)
		misuse("grunning_queue_done() was given no work");
	grunning_account_enter(work->previous);
	if (work->account)
		gr_account_put(work->account);
	else
		gr_share_charge(&gr_root_group, take_uncharged());
}
