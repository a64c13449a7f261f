/* Channels: creating, sending, receiving and closing. */
#include "runtime/sync/chan.h"

/* Uses in a row, for each processor. Together they save several times what a revocation costs. */
#define BIAS_THRESHOLD 8192

void rt_chan_lock(grt_chan *chan, struct rt_worker *worker)
{
	spin_lock(&chan->lock);
	if (chan->last != worker) {
		if (unlikely(chan->biased_to))
			rt_bias_revoke(&chan->biased_to, &chan->biased_to->in_channel);
		chan->last = worker;
		chan->streak = 0;
	} else if (worker && ++chan->streak == (size_t)BIAS_THRESHOLD * rt_state.processors &&
		   rt_state.can_bias) {
		store(chan->biased_to, worker);
	}
}

void rt_chan_unlink(grt_chan *chan, struct list *list, struct waiter *waiter)
{
	rt_chan_lock(chan, this_worker());
	waiter_unlink(list, waiter);
	spin_unlock(&chan->lock);
}

EXPORT int grt_chan_create(grt_chan **out, size_t item_size, size_t capacity)
{
	size_t bytes;

	if (!out)
		return -EINVAL;
	if (__builtin_mul_overflow(item_size, capacity, &bytes) || bytes > SIZE_MAX / 4)
		return -ENOMEM;

	grt_chan *chan = malloc(sizeof(*chan) + bytes);

	if (!chan)
		return -ENOMEM;
	*chan = (grt_chan){ .item_size = item_size, .capacity = capacity };
	*out = chan;
	return 0;
}

EXPORT void grt_chan_destroy(grt_chan *chan)
{
	if (chan && (chan->receivers.first || chan->senders.first))
		misuse("a channel was destroyed while a thread waits on it");
	free(chan);
}

/*
 * Sends and receives wait here, in one copy of the code. The return from the switch is then
 * predicted, whichever of the two the resumed thread was in.
 */
static int wait_for_peer(void *arg, void *list, void *item, int64_t deadline)
{
	grt_chan *chan = arg;
	struct rt_worker *worker = this_worker();
	struct waiter waiter;
	struct wait wait;
	int result = wait_linked(
		worker, worker && load(worker->in_channel.held) ? &worker->in_channel : &chan->lock,
		list, &wait, &waiter,
		(struct wait_opts){
			.reason = GRUNNING_WAIT_CHANNEL, .deadline = deadline, .item = item });

	if (unlikely(!wait.by))
		rt_chan_unlink(chan, list, &waiter);
	runtime_leave();
	return result;
}

static ALWAYS_INLINE int transfer(grt_chan *chan, void *item, bool send, int64_t deadline)
{
	if (unlikely(!chan || (send && !item && chan->item_size)))
		return -EINVAL;

	struct rt_worker *worker = runtime_enter();
	spinlock *held = chan_lock(chan, worker);
	struct waiter *peer;
	int result = send ? try_send(chan, item, &peer) : try_recv(chan, item, &peer);

	if (result == -EAGAIN)
		return rt_call_switching(chan, send ? &chan->senders : &chan->receivers, item,
					 deadline, wait_for_peer);
	spin_unlock(held);
	if (peer)
		wake_claimed(worker, peer->wait);
	runtime_leave();
	return result;
}

EXPORT int grt_chan_send(grt_chan *chan, const void *item, int64_t deadline)
{
	return transfer(chan, (void *)item, true, deadline);
}

EXPORT int grt_chan_recv(grt_chan *chan, void *item, int64_t deadline)
{
	return transfer(chan, item, false, deadline);
}

EXPORT int grt_chan_close(grt_chan *chan)
{
	struct claims claims = { 0 };

	if (!chan)
		return -EINVAL;
	rt_chan_lock(chan, runtime_enter());

	bool was_closed = chan->closed;

	chan->closed = true;
	rt_claim_all(&chan->receivers, -EPIPE, &claims);
	rt_claim_all(&chan->senders, -EPIPE, &claims);
	spin_unlock(&chan->lock);
	rt_wake_all(&claims, NULL, LANE_READY);
	runtime_leave();
	return was_closed ? -EPIPE : 0;
}
