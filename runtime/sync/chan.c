/* Channels: creating, sending, receiving and closing. */
#include "runtime/sync/chan.h"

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
static int wait_for_peer(void *chan, void *list, void *item, int64_t deadline)
{
	int result = wait_on(this_worker(), &((grt_chan *)chan)->lock, list,
			     (struct terms){ .reason = GRUNNING_WAIT_CHANNEL,
					     .deadline = deadline,
					     .item = item });

	runtime_leave();
	return result;
}

static ALWAYS_INLINE int transfer(grt_chan *chan, void *item, bool send, int64_t deadline)
{
	if (unlikely(!chan || (send && !item && chan->item_size)))
		return -EINVAL;

	struct worker *worker = runtime_enter();
	struct waiter *peer;

	spin_lock(&chan->lock);

	int result = send ? try_send(chan, item, &peer) : try_recv(chan, item, &peer);

	if (result == -EAGAIN)
		return rt_call_switching(chan, send ? &chan->senders : &chan->receivers, item,
					 deadline, wait_for_peer);
	spin_unlock(&chan->lock);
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
	runtime_enter();
	spin_lock(&chan->lock);

	bool was_closed = chan->closed;

	chan->closed = true;
	rt_claim_all(&chan->receivers, -EPIPE, &claims);
	rt_claim_all(&chan->senders, -EPIPE, &claims);
	spin_unlock(&chan->lock);
	rt_wake_all(&claims, NULL);
	runtime_leave();
	return was_closed ? -EPIPE : 0;
}
