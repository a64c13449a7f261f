/* The queue and its thread. What is not exported from this file runs with the lock held. */
#include "probes/profiler/export/sender.h"

#include "base/atomic.h"
#include "base/thread.h"
#include "base/time.h"

#define BACK_OFF_MIN (250 * MILLISECOND)
#define BACK_OFF_MAX (30 * SECOND)

/* After the deadline, for a transport to notice it. */
#define JOIN_TIMEOUT (500 * MILLISECOND)

void payload_destroy(struct payload *payload)
{
	if (!payload)
		return;
	buffer_free(&payload->address);
	buffer_free(&payload->body);
	free(payload);
}

static void note_error(struct sender *sender, const struct problem *why)
{
	sender->totals.errors++;
	sender->totals.last_error = *why;
}

static void count_drop(struct sender *sender, uint64_t samples)
{
	sender->totals.dropped += samples;
	sender->totals.profiles_dropped++;
}

static void insert(struct sender *sender, struct payload **link, struct payload *payload)
{
	if (!(payload->next = *link))
		sender->last = payload;
	*link = payload;
	sender->count++;
	sender->bytes += payload->body.room;
}

static struct payload *take_first(struct sender *sender)
{
	struct payload *payload = sender->first;

	sender->first = payload->next;
	sender->count--;
	sender->bytes -= payload->body.room;
	return payload;
}

/* The cause is most likely the failure that made the payloads wait, so that is not overwritten. */
static void drop_first(struct sender *sender)
{
	struct payload *payload = take_first(sender);

	if (!sender->back_off)
		note_error(sender, &(struct problem){ "the destination does not keep up" });
	count_drop(sender, payload->samples);
	payload_destroy(payload);
}

static void drop_excess(struct sender *sender)
{
	while (sender->first != sender->last &&
	       (sender->count > sender->capacity || sender->bytes > SENDER_BYTES_MAX))
		drop_first(sender);
}

/* With jitter, so that a fleet does not come back all at once. */
static void back_off(struct sender *sender, int64_t retry_after_ns)
{
	int64_t now = read_clock(CLOCK_MONOTONIC);
	uint64_t random = (uint64_t)now * UINT64_C(0x9e3779b97f4a7c15) >> 20;

	sender->back_off = min64(max64(2 * sender->back_off, BACK_OFF_MIN), BACK_OFF_MAX);
	sender->resume_at = now + sender->back_off - (int64_t)(random % (sender->back_off / 2));
	sender->allowed_at = now + retry_after_ns;
}

static void settle(struct sender *sender, struct payload *payload, enum delivery_status status,
		   const struct delivery_attempt *attempt)
{
	if (status != DELIVERED)
		note_error(sender, &attempt->why);
	if (status == TRY_AGAIN)
		back_off(sender, attempt->retry_after_ns);
	else
		sender->back_off = 0;

	if (status == TRY_AGAIN && ++payload->attempts < SENDER_ATTEMPTS_MAX) {
		insert(sender, &sender->first, payload);
		drop_excess(sender);
		return;
	}
	if (status == DELIVERED) {
		sender->totals.delivered += payload->samples;
		sender->totals.profiles_delivered++;
	} else {
		count_drop(sender, payload->samples);
	}
	payload_destroy(payload);
}

static void deliver_first(struct sender *sender)
{
	struct payload *payload = sender->in_flight = take_first(sender);
	struct delivery_attempt attempt = { .deadline = &sender->deadline };

	pthread_mutex_unlock(&sender->lock);

	enum delivery_status status = sender->deliver(sender->transport, payload, &attempt);

	pthread_mutex_lock(&sender->lock);
	if (sender->in_flight)
		settle(sender, payload, status, &attempt);
	else
		payload_destroy(payload);
	sender->in_flight = NULL;
}

static void *run(void *arg)
{
	struct sender *sender = arg;

	pthread_setname_np(pthread_self(), "grunning-export");
	pthread_mutex_lock(&sender->lock);
	for (;;) {
		int64_t now = read_clock(CLOCK_MONOTONIC);
		int64_t next = max64(now, max64(sender->resume_at, sender->allowed_at));
		struct timespec until = to_timespec(next);

		if (sender->deadline != INT64_MAX && (!sender->first || next >= sender->deadline))
			break;
		if (!sender->first)
			pthread_cond_wait(&sender->changed, &sender->lock);
		else if (next > now)
			pthread_cond_clockwait(&sender->changed, &sender->lock, CLOCK_MONOTONIC,
					       &until);
		else
			deliver_first(sender);
	}
	pthread_mutex_unlock(&sender->lock);
	return NULL;
}

int sender_start(struct sender *sender)
{
	pthread_mutex_init(&sender->lock, NULL);
	pthread_cond_init(&sender->changed, NULL);
	sender->deadline = INT64_MAX;
	return thread_start(&sender->thread, run, sender);
}

void sender_put(struct sender *sender, struct payload *payload)
{
	pthread_mutex_lock(&sender->lock);
	insert(sender, sender->first ? &sender->last->next : &sender->first, payload);
	drop_excess(sender);
	pthread_cond_signal(&sender->changed);
	pthread_mutex_unlock(&sender->lock);
}

void sender_count_loss(struct sender *sender, uint64_t samples, const struct problem *why)
{
	pthread_mutex_lock(&sender->lock);
	note_error(sender, why);
	count_drop(sender, samples);
	pthread_mutex_unlock(&sender->lock);
}

struct sender_totals sender_totals(struct sender *sender)
{
	pthread_mutex_lock(&sender->lock);

	struct sender_totals totals = sender->totals;

	pthread_mutex_unlock(&sender->lock);
	return totals;
}

bool sender_stop(struct sender *sender, int64_t timeout_ns)
{
	int64_t deadline = read_clock(CLOCK_MONOTONIC) + timeout_ns;
	struct timespec limit = to_timespec(deadline + JOIN_TIMEOUT);

	/* This is the last chance, so our own back-off starts afresh. The server's word stands. */
	pthread_mutex_lock(&sender->lock);
	store(sender->deadline, deadline);
	sender->back_off = min64(sender->back_off, BACK_OFF_MIN);
	sender->resume_at = 0;
	pthread_cond_signal(&sender->changed);
	pthread_mutex_unlock(&sender->lock);

	bool has_ended = !pthread_clockjoin_np(sender->thread, NULL, CLOCK_MONOTONIC, &limit);

	if (!has_ended)
		pthread_detach(sender->thread);
	pthread_mutex_lock(&sender->lock);
	while (sender->first)
		drop_first(sender);
	if (sender->in_flight) {
		note_error(sender, &(struct problem){ "the destination does not answer" });
		count_drop(sender, sender->in_flight->samples);
		sender->in_flight = NULL;
	}
	pthread_mutex_unlock(&sender->lock);
	return has_ended;
}
