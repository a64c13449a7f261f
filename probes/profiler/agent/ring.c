/*
 * The ring. A writer moves `head` past its slot, stamps the slot RESERVED, fills it and stamps it
 * COMMITTED. A stamp includes the slot's position, so the leftovers of an earlier lap never look
 * like one, and the reader has nothing to erase.
 */
#include "probes/profiler/agent/ring.h"

#include "base/atomic.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* Neither is near an address or a small number, which is what copied stacks are full of. */
#define RESERVED UINT64_C(0x9e3779b97f4a7c14)
#define COMMITTED UINT64_C(0x9e3779b97f4a7c15)

#define DATA_OFFSET (RING_AUX_OFFSET + RING_AUX_SIZE)

struct ring_slot {
	uint64_t stamp;
	uint32_t size; /* of the record */
	uint32_t span; /* from this slot to the next */
	uint64_t kind;
	char record[];
};

static size_t span_of(size_t size)
{
	return (sizeof(struct ring_slot) + size + 7) & ~(size_t)7;
}

static struct ring_slot *slot_at(const struct sample_ring *ring, uint64_t position)
{
	return (struct ring_slot *)(ring->data + position % ring->capacity);
}

static int map_twice(struct sample_ring *ring, int fd, size_t capacity)
{
	char *start =
		mmap(NULL, DATA_OFFSET + 2 * capacity, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (start == MAP_FAILED)
		return -errno;
	*ring = (struct sample_ring){ (struct ring_header *)start, start + DATA_OFFSET, capacity,
				      0 };
	if (mmap(ring->data + capacity, capacity, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
		 fd, DATA_OFFSET) == MAP_FAILED) {
		ring_unmap(ring);
		return -ENOMEM;
	}
	return 0;
}

int ring_create(struct sample_ring *ring, size_t capacity)
{
	size_t page = getpagesize();
	struct rlimit limit;

	capacity = (capacity + page - 1) / page * page;
	if (!getrlimit(RLIMIT_FSIZE, &limit) && limit.rlim_cur < DATA_OFFSET + capacity) {
		if (limit.rlim_cur < DATA_OFFSET + RECORD_SIZE_MAX)
			return -EFBIG;
		capacity = (limit.rlim_cur - DATA_OFFSET) / page * page;
	}

	int fd = memfd_create("grunning-samples", MFD_CLOEXEC | MFD_ALLOW_SEALING), error;

	if (fd < 0)
		return -errno;
	if (ftruncate(fd, (off_t)(DATA_OFFSET + capacity)) ||
	    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW))
		error = -errno;
	else
		error = map_twice(ring, fd, capacity);
	if (error) {
		close(fd);
		return error;
	}
	ring->header->version = RING_VERSION;
	return fd;
}

int ring_map(struct sample_ring *ring, int fd)
{
	struct stat status;
	int seals = fcntl(fd, F_GET_SEALS); /* A file that shrank would kill us with SIGBUS. */

	if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(fd, &status) ||
	    status.st_size <= (off_t)DATA_OFFSET)
		return -EPROTO;

	int error = map_twice(ring, fd, status.st_size - DATA_OFFSET);

	if (error || ring->header->version == RING_VERSION)
		return error;
	ring_unmap(ring);
	return -EPROTO;
}

void ring_unmap(struct sample_ring *ring)
{
	if (ring->header)
		munmap(ring->header, DATA_OFFSET + 2 * ring->capacity);
	ring->header = NULL;
}

void ring_populate(const struct sample_ring *ring)
{
	for (size_t offset = 0; offset < 2 * ring->capacity; offset += getpagesize())
		((volatile char *)ring->data)[offset] = 0;
}

void *ring_reserve(const struct sample_ring *ring, enum record_kind kind, size_t size)
{
	struct ring_header *header = ring->header;
	size_t span = span_of(size);
	uint64_t head;

	do {
		uint64_t tail = load_acquire(header->tail); /* first, so that it is not past head */

		head = load(header->head);
		if (head - tail + span > ring->capacity) {
			add_fetch(header->lost[kind], 1);
			return NULL;
		}
	} while (!compare_exchange(header->head, &head, head + span));

	struct ring_slot *slot = slot_at(ring, head);

	slot->span = span;
	slot->kind = kind;
	store_release(slot->stamp, head ^ RESERVED);
	return slot->record;
}

void ring_commit(const struct sample_ring *ring, void *record, size_t size)
{
	struct ring_slot *slot = container_of(record, struct ring_slot, record);
	uint64_t position = slot->stamp ^ RESERVED, end = position + slot->span;

	/* Give back what was not needed, unless someone has reserved after us. */
	if (span_of(size) < slot->span &&
	    compare_exchange(ring->header->head, &end, position + span_of(size)))
		slot->span = span_of(size);
	slot->size = size;
	store_release(slot->stamp, position ^ COMMITTED);
}

size_t ring_read(struct sample_ring *ring, bool writers_gone, enum record_kind *kind, void *out)
{
	while (ring->tail != load_acquire(ring->header->head)) {
		struct ring_slot *slot = slot_at(ring, ring->tail);
		uint64_t stamp = load_acquire(slot->stamp) ^ ring->tail;

		if (stamp != COMMITTED && (stamp != RESERVED || !writers_gone))
			return 0;

		/* The process can scribble on the ring, so read each field once, and check it. */
		size_t size = load(slot->size), span = load(slot->span);

		*kind = load(slot->kind);
		if (span < sizeof(*slot) || span > ring->capacity || span % 8 ||
		    (unsigned)*kind >= RECORD_KINDS)
			return 0;

		bool whole = stamp == COMMITTED && size && size <= RECORD_SIZE_MAX &&
			     span_of(size) <= span;

		if (whole)
			memcpy(out, slot->record, size);
		else
			add_fetch(ring->header->lost[*kind], 1);
		ring->tail += span;
		store_release(ring->header->tail, ring->tail);
		if (whole)
			return size;
	}
	return 0;
}
