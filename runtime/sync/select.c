/* Waiting on several channels: one wait, with a link in each channel's list. */
#include "runtime/sync/chan.h"

#include <alloca.h>

struct select {
	const struct grt_select_case *cases;
	size_t count;
	grt_chan **channels; /* each once, by address: the lock order */
	size_t channel_count;
};

static void add_channel(struct select *select, grt_chan *chan)
{
	size_t at = 0;

	while (at < select->channel_count && (uintptr_t)select->channels[at] < (uintptr_t)chan)
		at++;
	if (at < select->channel_count && select->channels[at] == chan)
		return;
	for (size_t i = select->channel_count++; i > at; i--)
		select->channels[i] = select->channels[i - 1];
	select->channels[at] = chan;
}

static void unlock_channels(const struct select *select)
{
	for (size_t i = 0; i < select->channel_count; i++)
		spin_unlock(&select->channels[i]->lock);
}

static struct list *list_of(const struct grt_select_case *one)
{
	return one->send ? &one->chan->senders : &one->chan->receivers;
}

/* Knuth's MMIX generator. Fairness between cases asks for no more. */
static NOINLINE size_t random_below(size_t bound)
{
	static THREAD_LOCAL uint64_t state;

	state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
	return ((state >> 32) * bound) >> 32;
}

/* Tries the cases in random order. */
static int try_cases(struct rt_worker *worker, const struct select *select, size_t *chosen,
		     struct waiter **peer)
{
	uint8_t untried[GRT_SELECT_MAX];

	for (size_t i = 0; i < select->count; i++)
		untried[i] = i;
	for (size_t left = select->count; left; left--) {
		uint8_t *pick = &untried[random_below(left)];
		const struct grt_select_case *one = &select->cases[*pick];
		int result = !one->chan	 ? -EAGAIN
			     : one->send ? try_send(worker, one->chan, one->item, peer)
					 : try_recv(worker, one->chan, one->item, peer);

		if (result != -EAGAIN) {
			*chosen = *pick;
			return result;
		}
		*pick = untried[left - 1];
	}
	return -EAGAIN;
}

/* Called with the channels locked, and returns without. */
static int wait_for_a_case(struct rt_worker *worker, const struct select *select, size_t *chosen,
			   int64_t deadline)
{
	const struct grt_select_case *cases = select->cases;
	struct waiter *waiters = alloca((select->count + 1) * sizeof(*waiters));
	struct wait wait;
	int result = wait_begin(worker, &wait, deadline, true);

	for (size_t i = 0; i < select->count && !result; i++) {
		waiters[i].item = cases[i].item;
		if (cases[i].chan)
			waiter_link(list_of(&cases[i]), &waiters[i], &wait, false);
	}
	unlock_channels(select);
	if (result)
		return result;

	result = wait_commit(worker, &wait, GRUNNING_WAIT_CHANNEL);
	runtime_enter();
	for (size_t i = 0; i < select->count; i++) {
		if (wait.by == &waiters[i])
			*chosen = i;
		else if (cases[i].chan)
			rt_chan_unlink(cases[i].chan, list_of(&cases[i]), &waiters[i]);
	}
	return result;
}

EXPORT int grt_select(const struct grt_select_case *cases, size_t count, size_t *chosen,
		      int64_t deadline)
{
	if (count > GRT_SELECT_MAX)
		return -E2BIG;
	if (!chosen || (count && !cases))
		return -EINVAL;

	struct select select = { cases, count, alloca((count + 1) * sizeof(void *)), 0 };

	for (size_t i = 0; i < count; i++) {
		if (!cases[i].chan)
			continue;
		if (cases[i].send && !cases[i].item && cases[i].chan->item_size)
			return -EINVAL;
		add_channel(&select, cases[i].chan);
	}

	struct rt_worker *worker = runtime_enter();
	struct waiter *peer = NULL;

	for (size_t i = 0; i < select.channel_count; i++)
		rt_chan_lock(select.channels[i], worker);

	int result = try_cases(worker, &select, chosen, &peer);

	if (result == -EAGAIN) {
		result = wait_for_a_case(worker, &select, chosen, deadline);
	} else {
		unlock_channels(&select);
		if (peer)
			wake_claimed(worker, peer->wait);
	}
	runtime_leave();
	return result;
}
