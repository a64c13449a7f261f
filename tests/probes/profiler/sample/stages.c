/* The ring, the address space, the unwinder and the aggregate, each alone. */
#include "base/atomic.h"
#include "probes/profiler/agent/capture.h"
#include "probes/profiler/record/aggregate.h"
#include "tests/probes/profiler/sample/fixture.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#define WRITERS 3
#define WRITES 100000

SUITE(stages);

static uint64_t buffer[RECORD_SIZE_MAX / 8 + 1];
static unsigned writers_done;

/* Each record is one value repeated, as often as the value says. Some of the room is given back. */
static void *write_records(void *ring)
{
	for (uint64_t i = 0; i < WRITES; i++) {
		uint64_t words = 1 + i % 61, *record = ring_reserve(ring, RECORD_SAMPLE, 64 * 8);

		for (uint64_t word = 0; record && word < words; word++)
			record[word] = words;
		if (record)
			ring_commit(ring, record, words * 8);
	}
	add_fetch(writers_done, 1);
	return NULL;
}

Test(stages, in_a_ring_far_too_small_kept_plus_lost_is_taken)
{
	struct sample_ring reader, writer;
	pthread_t threads[WRITERS];
	enum record_kind kind;
	uint64_t kept = 0, torn = 0;
	int fd = ring_create(&reader, 4096);

	cr_assert(fd >= 0 && ring_map(&writer, fd) == 0);
	for (int i = 0; i < WRITERS; i++)
		cr_assert_eq(pthread_create(&threads[i], NULL, write_records, &writer), 0);
	for (bool done = false; !done;) {
		done = load_ordered(writers_done) == WRITERS;
		for (size_t size; (size = ring_read(&reader, false, &kind, buffer)); kept++)
			torn += buffer[0] != size / 8 || buffer[size / 8 - 1] != size / 8;
	}
	for (int i = 0; i < WRITERS; i++)
		pthread_join(threads[i], NULL);
	cr_assert(kept > 0 && reader.header->lost[RECORD_SAMPLE] > 0 && torn == 0);
	cr_assert_eq(kept + reader.header->lost[RECORD_SAMPLE], WRITERS * WRITES);
}

Test(stages, a_writer_that_dies_in_mid_record_costs_that_record_alone)
{
	enum record_kind kind;
	struct sample_ring ring;

	cr_assert_geq(ring_create(&ring, 4096), 0);
	ring_reserve(&ring, RECORD_SAMPLE, 100);
	ring_commit(&ring, ring_reserve(&ring, RECORD_ACCOUNT, 40), 40);
	cr_assert_eq(ring_read(&ring, false, &kind, buffer), 0);
	cr_assert_eq(ring_read(&ring, true, &kind, buffer), 40);
	cr_assert(kind == RECORD_ACCOUNT && ring.header->lost[RECORD_SAMPLE] == 1);
}

Test(stages, a_stack_copy_stops_at_a_guard)
{
	size_t page = getpagesize();
	char *stack = mmap(NULL, 2 * page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	cr_assert_eq(mprotect(stack + page, page, PROT_NONE), 0);
	cr_assert_eq(copy_readable(buffer, (uintptr_t)stack + page - 200, 1000), 200);
	cr_assert_eq(copy_readable(buffer, (uintptr_t)stack + page, 1000), 0);
}

Test(stages, a_mapping_replaces_only_what_it_overlaps)
{
	struct images *images;
	struct space *space;

	cr_assert(!images_create(&images) && !space_create(&space, images, getpid()));
	space_map(space, &(struct proc_mapping){ 0x1000, 0x9000, 0, 1, 1, "/old", "r-xp" });
	space_map(space,
		  &(struct proc_mapping){ 0x3000, 0x4000, 0x100, 1, 2, "/new (deleted)", "r-xp" });
	cr_assert_str_eq(space_locate(space, 0x2fff).image->path, "/old");
	cr_assert_str_eq(space_locate(space, 0x3000).image->path, "/new");
	cr_assert_eq(space_locate(space, 0x3010).address, 0x110);
	cr_assert_eq(space_locate(space, 0x4000).address, 0x3000);
	cr_assert_null(space_locate(space, 0x9000).image);
	space_destroy(space);
	images_destroy(images);
}

static uint64_t next_random(void)
{
	static uint64_t state = 1;

	state = state * UINT64_C(6364136223846793005) + 1;
	return state >> 24;
}

Test(stages, a_walk_through_random_code_addresses_ends)
{
	static struct backtrace backtrace;
	uint64_t code = (uintptr_t)getpid, deepest = 0;
	struct stack_memory memory = { stack_copy_read, 0, buffer, 0x70000, 8192 };
	struct unwinder *unwinder;
	struct images *images;
	struct space *space;

	cr_assert(!images_create(&images) && !space_create(&space, images, getpid()));
	cr_assert(!space_refresh(space) && !unwinder_create(&unwinder, UNWIND_EH_FRAME));
	for (int round = 0; round < 2000; round++) {
		struct registers registers = { 0 };

		for (size_t i = 0; i < memory.size / 8; i++)
			buffer[i] = next_random() % 4 ? code - next_random() % 0x90000
						      : memory.start + next_random() % memory.size;
		register_set(&registers, REGISTER_PC, buffer[0]);
		register_set(&registers, REGISTER_SP, memory.start);
		register_set(&registers, REGISTER_FP, buffer[1]);
		unwind(unwinder, space, &registers, &memory, &backtrace);
		assert_between(backtrace.depth, 1, STACK_DEPTH_MAX);
		deepest = max64((int64_t)deepest, backtrace.depth);
	}
	cr_assert_gt(deepest, 4);
	unwinder_destroy(unwinder);
	space_destroy(space);
	images_destroy(images);
}

Test(stages, endless_variety_is_aggregated_in_bounded_memory_and_nothing_is_dropped)
{
	static struct backtrace backtrace = { .depth = 20, .complete = true };
	static struct sample sample = { .weight = 10, .count = 1, .thread = THREAD_GREEN };
	static struct image image = { .id = 1, .path = "/program", .has_names = true };
	struct aggregate aggregate = { .memory_max = 4 << 20 };
	int rounds = 100000;

	cr_assert_eq(profile_create(&aggregate.profile, "cpu"), 0);
	profile_add_type(aggregate.profile, "samples", "count");
	profile_add_type(aggregate.profile, "cpu", "nanoseconds");
	for (int i = 0; i < rounds; i++) {
		sample.thread_id = i + 1;
		snprintf(sample.name, sizeof(sample.name), "query %d", i);
		snprintf(sample.account, sizeof(sample.account), "tenant-%d/query-%d", i % 4, i);
		for (unsigned depth = 0; depth < backtrace.depth; depth++)
			backtrace.places[depth] = (struct code_place){ &image, next_random() };
		aggregate_add(&aggregate, &sample, &backtrace);
		aggregate_add_account(&aggregate, sample.account,
				      &(struct profile_account){ .cpu_ns = 10 });
	}
	cr_assert_lt(profile_memory(aggregate.profile) + aggregate.locations.bytes,
		     aggregate.memory_max * 5 / 4);
	cr_assert_gt(aggregate.coarsened, 0);

	struct profile *profile = aggregate_finish(&aggregate);

	cr_assert_eq(pprof_write(profile, "aggregate.pb.gz", NULL), 0);
	profile_destroy(profile);
	load_profile("aggregate.pb.gz");
	cr_assert_eq(weight(EVERYTHING), 10 * rounds);
	cr_assert_gt(count(.account = "tenant-1"), rounds / 5);
}
