/* A channel, and the two operations that both plain calls and selects try on it. */
#ifndef GRT_CHAN_H
#define GRT_CHAN_H

#include "runtime/sync/wait.h"

/* Receivers wait only while the buffer is empty, and senders only while it is full. */
struct grt_chan {
	spinlock lock;
	bool closed;
	struct rt_worker *biased_to; /* who may lock it without `lock`, as in core/lock.h */
	struct rt_worker *last;	     /* who took `lock` last */
	size_t streak;		     /* ... and how often in a row */
	size_t item_size;
	struct list receivers; /* each waiter's item is where it wants the value */
	struct list senders;   /* ... or where it has it */
	size_t capacity;
	size_t count;
	size_t head;
	char buffer[];
};

/* Takes `lock` itself. A bias towards any other worker is revoked. */
void rt_chan_lock(grt_chan *chan, struct rt_worker *worker);

/* Step 6 of a wait. */
void rt_chan_unlink(grt_chan *chan, struct list *list, struct waiter *waiter);

static ALWAYS_INLINE void copy_item(const grt_chan *chan, void *to, const void *from)
{
	assume(from || !chan->item_size);
	if (!to)
		return;
	if (likely(chan->item_size == sizeof(void *))) /* A constant size needs no call. */
		memcpy(to, from, sizeof(void *));
	else if (chan->item_size)
		memcpy(to, from, chan->item_size);
}

static ALWAYS_INLINE void buffer_put(grt_chan *chan, const void *item)
{
	size_t tail = chan->head + chan->count++;

	if (tail >= chan->capacity)
		tail -= chan->capacity;
	copy_item(chan, chan->buffer + tail * chan->item_size, item);
}

static ALWAYS_INLINE void buffer_take(grt_chan *chan, void *item)
{
	copy_item(chan, item, chan->buffer + chan->head * chan->item_size);
	chan->count--;
	if (++chan->head == chan->capacity)
		chan->head = 0;
}

/* With the channel locked: there is neither a peer nor the room or item that the caller needs. */
static ALWAYS_INLINE bool must_wait(const grt_chan *chan, bool send)
{
	return (send ? !chan->receivers.first && chan->count == chan->capacity
		     : !chan->senders.first && !chan->count) &&
	       likely(!chan->closed);
}

/*
 * Called with the channel locked. They return 0, -EPIPE, or -EAGAIN if the caller would have to
 * wait. If they set *peer, the caller unlocks the channel and then calls wake_claimed().
 */

static ALWAYS_INLINE int try_send(struct rt_worker *worker, grt_chan *chan, const void *item,
				  struct waiter **peer)
{
	*peer = NULL;
	if (unlikely(chan->closed))
		return -EPIPE;
	*peer = claim_first(worker, &chan->receivers, 0);
	if (*peer)
		copy_item(chan, (*peer)->item, item);
	else if (chan->count < chan->capacity)
		buffer_put(chan, item);
	else
		return -EAGAIN;
	return 0;
}

static ALWAYS_INLINE int try_recv(struct rt_worker *worker, grt_chan *chan, void *item,
				  struct waiter **peer)
{
	*peer = claim_first(worker, &chan->senders, 0);
	if (chan->count) {
		buffer_take(chan, item);
		if (*peer)
			buffer_put(chan, (*peer)->item);
	} else if (*peer) {
		copy_item(chan, item, (*peer)->item);
	} else {
		return chan->closed ? -EPIPE : -EAGAIN;
	}
	return 0;
}

#endif
