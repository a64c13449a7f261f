/*
 * Taking a sample, and starting and stopping. Nothing here allocates.
 *
 * The lock is held, and a slot of the ring is reserved, only with signals blocked. So a runtime
 * cannot park or suspend a thread that others would wait for, and a handler cannot re-enter.
 */
#include "probes/profiler/alloc/sampler.h"

#include "base/time.h"
#include "probes/profiler/alloc/rate_controller.h"
#include "probes/stacks/unwind/position.h"

#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SIGNAL_BIT(number) (UINT64_C(1) << ((number)-1))

/* The kernel kills a thread that has blocked one of these when it comes. */
#define FAULTS                                                                                \
	(SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGFPE) | SIGNAL_BIT(SIGILL) | \
	 SIGNAL_BIT(SIGSYS) | SIGNAL_BIT(SIGTRAP))

/*
 * The kernel zeroes this in the child of a fork. So the child leaves its parent's shared state
 * alone from the first instruction on, whichever handlers run before the agent's, and finds the
 * lock free.
 */
struct alloc_session {
	struct live_tags tags;
	pthread_mutex_t lock;  /* for all that follows, and for adding to the live table */
	allocation_sink *sink; /* NULL while stopped */
	uint64_t interval;     /* the rate controller's, or 0; may be read without the lock */
	uint64_t serial;
	int64_t unseen_cost; /* of the system calls that fall outside a measurement */
	struct rate_controller controller;
};

/* Mapped by the first start. They never move or go, since no thread says when it is done. */
static struct alloc_session *session;
static struct alloc_shared *shared;

static const uint64_t no_tick;

struct sampler_view sampler_view = { &no_tick, NULL };
THREAD_LOCAL struct allocator_thread sampler_thread;

/* Not through libc: the preload would leave the CPU sampler's signal out. */
static uint64_t mask_signals(int how, uint64_t mask)
{
	uint64_t old = 0;

	syscall(SYS_rt_sigprocmask, how, &mask, &old, sizeof(mask));
	return old;
}

static uint64_t block_signals(void)
{
	return mask_signals(SIG_BLOCK, ~FAULTS);
}

/* With the lock held. */
static void publish_interval(void)
{
	store(session->interval, session->controller.interval);
	if (!session->controller.interval)
		store(shared->excessive_cost, (int64_t)session->controller.cost);
}

static uint64_t current_interval(void)
{
	struct alloc_session *current = load_acquire(session);

	return current ? load(current->interval) : 0;
}

static void poll_controller(void)
{
	uint64_t mask = block_signals();

	if (pthread_mutex_trylock(&session->lock) == 0) {
		if (session->sink) {
			rate_controller_poll(&session->controller, read_clock(CLOCK_MONOTONIC));
			publish_interval();
		}
		pthread_mutex_unlock(&session->lock);
	}
	mask_signals(SIG_SETMASK, mask);
}

/*
 * A thread that drew a long interval in a spike would sit out the lull after it, so the recorder's
 * tick makes all draw again. Returns false if this thread is not to be sampled.
 */
static bool restart(struct allocator_thread *self, uint64_t tick)
{
	static uint64_t polled_tick;
	int tid = current_interval() ? gettid() : 0;
	uint64_t interval = 0;

	if (tid && tid != load(shared->recorder_tid) && !load(shared->is_unread)) {
		if (exchange(polled_tick, tick) != tick)
			poll_controller();
		interval = current_interval();
	}
	self->tick = tick;
	if (!interval)
		return false;
	self->bytes.random ^= read_clock(CLOCK_MONOTONIC) + ((uint64_t)tid << 40);
	byte_sampler_restart(&self->bytes, interval);
	return true;
}

static allocation_sink *remember(struct allocation_sample *allocation_sample, uint64_t key,
				 uint64_t *random)
{
	pthread_mutex_lock(&session->lock);

	struct live_entry entry = { key, ++session->serial, allocation_sample->weight };
	allocation_sink *sink = session->sink;

	allocation_sample->allocation.serial = entry.serial;
	allocation_sample->allocation.slot = LIVE_SLOTS;
	if (sink && sampler_view.tags)
		allocation_sample->allocation.slot =
			live_add(&shared->table, &session->tags, entry, random);
	pthread_mutex_unlock(&session->lock);
	return sink;
}

static void pay(const struct allocation_sample *allocation_sample, int64_t cost)
{
	pthread_mutex_lock(&session->lock);
	if (session->sink) {
		rate_controller_count(&session->controller, allocation_sample->allocation.size,
				      allocation_sample->weight,
				      cost + session->unseen_cost + load(shared->reader_cost),
				      read_clock(CLOCK_MONOTONIC));
		publish_interval();
	}
	pthread_mutex_unlock(&session->lock);
}

static NOINLINE void take(struct allocator_thread *self, uint64_t key, size_t size, uint64_t weight)
{
	int64_t before = read_clock(CLOCK_THREAD_CPUTIME_ID);
	uint64_t mask = block_signals();
	struct position here = where_am_i();
	struct allocation_sample allocation_sample = {
		.allocation.size = size,
		.count = random_quotient(&self->bytes.random, weight, size),
		.weight = weight,
		.registers = registers_at(here),
	};
	allocation_sink *sink = remember(&allocation_sample, key, &self->bytes.random);

	if (sink) {
		sink(&allocation_sample);
		pay(&allocation_sample, read_clock(CLOCK_THREAD_CPUTIME_ID) - before);
	}
	mask_signals(SIG_SETMASK, mask);
}

void *sampler_weigh(void *block, uint64_t key, size_t size)
{
	struct allocator_thread *self = &sampler_thread;

	if (key <= KEY_CHANGING || self->is_busy)
		return block;
	self->weighed++;
	self->is_busy = true;
	signal_fence();

	int saved = errno;
	uint64_t tick = load_acquire(*load_acquire(sampler_view.tick)), next = 0, weight;

	if ((self->tick == tick && self->bytes.interval) || restart(self, tick))
		next = current_interval();
	if (!next)
		self->bytes = (struct byte_sampler){ .left = UINT64_MAX };
	else if ((weight = byte_sampler_weigh(&self->bytes, size, next)))
		take(self, key, size, weight);
	errno = saved;
	signal_fence();
	self->is_busy = false;
	return block;
}

void sampler_remove(uint64_t key)
{
	live_remove(&shared->table, &session->tags, key);
}

/* The least of a few tries: of the two readings of the clock, a measurement holds only one. */
static int64_t measure_unseen_cost(void)
{
	int64_t least = INT64_MAX;

	for (int i = 0; i < 4; i++) {
		int64_t before = read_clock(CLOCK_THREAD_CPUTIME_ID);

		mask_signals(SIG_BLOCK, 0);
		least = min64(least, read_clock(CLOCK_THREAD_CPUTIME_ID) - before);
	}
	return least;
}

static void *map_zeros(void *at, size_t size)
{
	return mmap(at, size, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | (at ? MAP_FIXED : 0), -1, 0);
}

static int prepare(void)
{
	if (session)
		return 0;

	struct alloc_session *fresh = map_zeros(NULL, sizeof(*fresh));

	if (fresh == MAP_FAILED)
		return -errno;
	if (madvise(fresh, sizeof(*fresh), MADV_WIPEONFORK) ||
	    (shared = map_zeros(NULL, sizeof(*shared))) == MAP_FAILED) {
		munmap(fresh, sizeof(*fresh));
		return -ENOMEM;
	}
	store_release(session, fresh);
	store_release(sampler_view.tick, &shared->tick);
	return 0;
}

/* The interval comes before the shared tick, so that a thread that sees the tick can start. */
static int begin(int fd, off_t offset, allocation_sink *sink)
{
	for (unsigned i = 0; i < LIVE_BUCKETS; i++)
		store(session->tags.buckets[i], 0);
	store(session->interval, 1);
	if (mmap(shared, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd,
		 offset) == MAP_FAILED) {
		store(session->interval, 0);
		return -errno;
	}
	rate_controller_start(&session->controller, shared->target, read_clock(CLOCK_MONOTONIC));
	session->unseen_cost = measure_unseen_cost();
	session->sink = sink;
	store_release(sampler_view.tags, shared->tracks_live ? &session->tags : NULL);
	return 0;
}

static int start(int fd, off_t offset, allocation_sink *sink)
{
	int error = prepare();

	if (error)
		return error;

	uint64_t mask = block_signals();

	pthread_mutex_lock(&session->lock);
	error = session->sink ? -EBUSY : begin(fd, offset, sink);
	pthread_mutex_unlock(&session->lock);
	mask_signals(SIG_SETMASK, mask);
	return error;
}

static void stop(void)
{
	uint64_t mask = block_signals();

	pthread_mutex_lock(&session->lock);
	session->sink = NULL;
	store(sampler_view.tags, NULL);
	store(session->interval, 0);
	map_zeros(shared, sizeof(*shared));
	pthread_mutex_unlock(&session->lock);
	mask_signals(SIG_SETMASK, mask);
}

const struct alloc_interface grunning_alloc_port = { ALLOC_INTERFACE_VERSION, start, stop };
