/* Configuring libgrunning-alloc in a process, and taking in its samples. */
#include "probes/profiler/record/allocations.h"

#include "base/time.h"
#include "probes/profiler/agent/hooks.h"
#include "probes/profiler/alloc/rate_controller.h"

#include <unistd.h>

#define TICK (100 * MILLISECOND)

static void look_for_own_malloc(struct aggregator *aggregator, struct image *program)
{
	struct problem why;

	if (!program || !image_symbol(program, "malloc"))
		return;
	problem_set(&why,
		    "%.300s has a malloc of its own, whose blocks are seen only if it calls "
		    "grunning_allocated()",
		    program->path);
	aggregator_warn(aggregator, &why);
}

void allocations_start(struct allocations *allocations, struct aggregator *aggregator,
		       const struct sample_ring *ring, struct image *program)
{
	struct alloc_shared *shared = allocations->shared = alloc_shared_of(ring);

	look_for_own_malloc(aggregator, program);
	shared->recorder_tid = aggregator->options->subject == SUBJECT_SELF ? gettid() : 0;
}

/* The innermost frame is in libgrunning-alloc, and so may others be: operator new calls malloc().
 */
static void drop_own_frames(struct backtrace *backtrace)
{
	const struct image *own = backtrace->places[0].image;
	unsigned kept = 0;

	for (unsigned i = 0; i < backtrace->depth; i++)
		if (backtrace->places[i].image != own)
			backtrace->places[kept++] = backtrace->places[i];
	backtrace->depth = kept;
}

void allocations_add(struct allocations *allocations, struct aggregator *aggregator,
		     const struct sample *sample, struct backtrace *backtrace)
{
	drop_own_frames(backtrace);
	if (options_want(aggregator->options, KIND_ALLOCATION))
		aggregate_add(aggregator_at(aggregator, KIND_ALLOCATION, sample->time), sample,
			      backtrace);
	if (options_want(aggregator->options, KIND_HEAP) &&
	    heap_add(&allocations->heap, &allocations->shared->table, sample, backtrace))
		aggregator->totals.lost++;
}

static void warn_if_turned_off(struct alloc_shared *shared, struct aggregator *aggregator, int pid)
{
	int64_t cost = exchange(shared->excessive_cost, 0);
	struct problem why;

	if (!cost)
		return;
	problem_set(&why,
		    "sampling of allocations has turned off in process %d: a sample takes %.0f us "
		    "of CPU time, so an overhead of %g%% pays for fewer than %d a second",
		    pid, (double)cost / MICROSECOND, aggregator->options->overhead,
		    RATE_CONTROLLER_RATE_MIN);
	aggregator->totals.warning = why; /* It outranks whatever was there. */
}

void allocations_poll(struct allocations *allocations, struct aggregator *aggregator, int pid,
		      int64_t cost_per_record)
{
	struct alloc_shared *shared = allocations->shared;
	uint64_t now = read_clock(CLOCK_MONOTONIC);

	if (cost_per_record) {
		cost_average_add(&allocations->reader_cost, (double)cost_per_record);
		store(shared->reader_cost, (int64_t)allocations->reader_cost);
	}
	if (now - load(shared->tick) >= TICK)
		store(shared->tick, now);
	warn_if_turned_off(shared, aggregator, pid);
}

void allocations_end(struct allocations *allocations, struct aggregator *aggregator)
{
	struct alloc_shared *shared = allocations->shared;
	uint64_t now = read_clock(CLOCK_MONOTONIC);

	if (options_want(aggregator->options, KIND_HEAP) && !aggregator->options->window)
		heap_gather(&allocations->heap, &shared->table,
			    aggregator_at(aggregator, KIND_HEAP, now));
	heap_clear(&allocations->heap);
	store(shared->is_unread, true); /* The process may run on. */
	store_release(shared->tick, now);
}
