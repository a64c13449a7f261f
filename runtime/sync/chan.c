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

/* Steps 2, 3 and 6, with the channel locked by `held`. Leaves the runtime. */
static ALWAYS_INLINE int wait_for_peer(struct rt_worker *worker, grt_chan *chan, spinlock *held,
				       struct list *list, void *item, int64_t deadline)
{
	struct waiter waiter;
	struct wait wait;
	int result = wait_linked(worker, held, list, &wait, &waiter,
				 (struct wait_opts){ .reason = GRUNNING_WAIT_CHANNEL,
						     .deadline = deadline,
						     .item = item });

	if (unlikely(!wait.by)) {
		runtime_enter();
		rt_chan_unlink(chan, list, &waiter);
		runtime_leave();
	}
	return result;
}

static ALWAYS_INLINE spinlock *held_by(struct rt_worker *worker, grt_chan *chan)
{
	return worker && load_flag(worker->in_channel.held) ? &worker->in_channel : &chan->lock;
}

/*
 * Sends and receives wait in one copy of the code. The return from the switch is then predicted,
 * whichever of the two the resumed thread was in.
 */
static int wait_until(void *chan, void *list, void *item, int64_t deadline)
{
	struct rt_worker *worker = this_worker();

	return wait_for_peer(worker, chan, held_by(worker, chan), list, item, deadline);
}

/* The same for a thread with no deadline, which leaves out a third of that code. */
static int wait_forever(void *chan, void *list, void *item, UNUSED int64_t deadline)
{
	struct rt_worker *worker = this_worker();

	assume(worker);
	return wait_for_peer(worker, chan, held_by(worker, chan), list, item, GRT_FOREVER);
}

static ALWAYS_INLINE int block(struct rt_worker *worker, grt_chan *chan, void *item, bool send,
			       int64_t deadline)
{
	struct list *list = send ? &chan->senders : &chan->receivers;

	if (likely(worker && deadline == GRT_FOREVER))
		return rt_call_switching(chan, list, item, deadline, wait_forever);
	return rt_call_switching(chan, list, item, deadline, wait_until);
}

/* Called with the channel locked by `held`. Leaves the runtime. */
static ALWAYS_INLINE int transfer_locked(struct rt_worker *worker, grt_chan *chan, spinlock *held,
					 void *item, bool send, int64_t deadline)
{
	struct waiter *peer;
	int result =
		send ? try_send(worker, chan, item, &peer) : try_recv(worker, chan, item, &peer);

	if (result == -EAGAIN)
		return block(worker, chan, item, send, deadline);
	spin_unlock(held);
	if (peer)
		wake_claimed(worker, peer->wait);
	if (worker)
		runtime_leave_on(worker);
	return result;
}

static NOINLINE int transfer_unbiased(grt_chan *chan, void *item, int64_t deadline,
				      struct rt_worker *worker, bool send)
{
	rt_chan_lock(chan, worker);
	return transfer_locked(worker, chan, &chan->lock, item, send, deadline);
}

static NOINLINE int send_biased(grt_chan *chan, void *item, int64_t deadline,
				struct rt_worker *worker)
{
	assume(worker);
	return transfer_locked(worker, chan, &worker->in_channel, item, true, deadline);
}

static NOINLINE int recv_biased(grt_chan *chan, void *item, int64_t deadline,
				struct rt_worker *worker)
{
	assume(worker);
	return transfer_locked(worker, chan, &worker->in_channel, item, false, deadline);
}

/* It only sorts the cases, by tail calls, so that one which blocks saves its registers once. */
static ALWAYS_INLINE int transfer(grt_chan *chan, void *item, bool send, int64_t deadline)
{
	if (unlikely(!chan || (send && !item && chan->item_size)))
		return -EINVAL;

	struct rt_worker *worker = runtime_enter();

	if (unlikely(!worker) || !bias_enter(&chan->biased_to, worker, &worker->in_channel))
		return transfer_unbiased(chan, item, deadline, worker, send);
	if (must_wait(chan, send))
		return block(worker, chan, item, send, deadline);
	return (send ? send_biased : recv_biased)(chan, item, deadline, worker);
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
