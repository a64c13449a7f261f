/* Making, filling up and reclaiming rings. */
#include "probes/trace/writer/ring.h"

#include "probes/trace/writer/events.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

/* While the drain is held up it reclaims nothing, and threads may come and go without end. */
#define RINGS_MAX 8192

#define SLACK entry_size(GRUNNING_EVENT_UID_MAX, GRUNNING_EVENT_MESSAGE_MAX)

unsigned current_trace;
uint64_t ringless_drops;

static size_t ring_size;
static unsigned ring_count;
static struct trace_ring *arrivals; /* newest first */
static struct trace_ring *adopted;

static size_t mapped_size(size_t size)
{
	return sizeof(struct trace_ring) + size + SLACK;
}

static struct trace_ring *map_ring(size_t size)
{
	int saved = errno;
	struct trace_ring *ring = mmap(NULL, mapped_size(size), PROT_READ | PROT_WRITE,
				       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (ring != MAP_FAILED) {
		madvise(ring, mapped_size(size), MADV_DONTFORK);
		/* A thread with three events should not cost a huge page. */
		madvise(ring, mapped_size(size), MADV_NOHUGEPAGE);
	}
	errno = saved;
	return ring == MAP_FAILED ? NULL : ring;
}

struct trace_ring *ring_create(struct trace_ring *old)
{
	unsigned trace = load_acquire(current_trace);
	size_t size = load(ring_size);
	struct trace_ring *ring = load(ring_count) < RINGS_MAX ? map_ring(size) : NULL;

	if (old)
		store_release(old->is_abandoned, true);
	if (!ring)
		return NULL;
	add_fetch(ring_count, 1);
	ring->limit = size;
	ring->mask = size - 1;
	ring->trace = trace;
	ring->tid = gettid();
	ring->worker = NO_WORKER;
	ring->next = load(arrivals);
	while (!compare_exchange(arrivals, &ring->next, ring))
		continue;
	return ring;
}

bool ring_reserve(struct trace_ring *ring, size_t size, ticks_t time, unsigned worker)
{
	uint64_t limit = load_acquire(ring->tail) + ring->mask + 1; /* Pairs with the drain. */
	bool has_gap = ring->dropped != ring->marked;

	/* After a drop, wait for a quarter of the ring: a few long gaps spoil fewer ranges. */
	if (ring->head + size + (has_gap ? ring->mask / 4 : 0) > limit) {
		ring->limit = 0;
		store_release(ring->dropped, ring->dropped + 1);
		return false;
	}
	if (has_gap) {
		*ring_at(ring, ring->head) = (struct ring_entry){
			.time = time, .task = ring->dropped, .event = EVENT_GAP, .worker = worker
		};
		ring->marked = ring->dropped;
		store_release(ring->head, ring->head + entry_size(0, 0));
	}
	ring->limit = limit;
	return true;
}

void rings_begin(size_t size)
{
	store(ring_size, (size_t)1 << (64 - __builtin_clzll(size - 1)));
	store(ringless_drops, 0);
	store_release(current_trace, current_trace + 1);
}

struct trace_ring **rings_adopt(void)
{
	struct trace_ring *ring = exchange(arrivals, NULL), **end = &adopted;

	while (ring && *end)
		end = &(*end)->next;
	while (ring) {
		struct trace_ring *older = ring->next;

		ring->next = *end;
		*end = ring;
		ring = older;
	}
	return &adopted;
}

static bool has_exited(int tid)
{
	return tgkill(getpid(), tid, 0) && errno == ESRCH;
}

bool ring_is_orphaned(struct trace_ring *ring, int64_t now)
{
	if (load_acquire(ring->is_abandoned))
		return true;
	if (now < ring->next_probe)
		return false;
	ring->next_probe = now + min64(now - ring->quiet_since, SECOND);
	return has_exited(ring->tid);
}

void ring_destroy(struct trace_ring **link)
{
	struct trace_ring *ring = *link;

	*link = ring->next;
	munmap(ring, mapped_size(ring->mask + 1));
	add_fetch(ring_count, -1);
}

void rings_end(void)
{
	size_t page = sysconf(_SC_PAGESIZE);

	for (struct trace_ring **link = rings_adopt(), *ring; (ring = *link);) {
		if (load_acquire(ring->is_abandoned) || has_exited(ring->tid)) {
			ring_destroy(link);
			continue;
		}
		if (ring->mask > page)
			madvise((char *)ring + page, ring->mask + 1 - page, MADV_DONTNEED);
		link = &ring->next;
	}
}

void rings_forget(void)
{
	arrivals = adopted = NULL;
	ring_count = 0;
}
