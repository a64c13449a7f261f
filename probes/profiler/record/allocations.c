/* The recorder's dealings with libgrunning-alloc in each process. */
#include "base/time.h"
#include "probes/profiler/agent/report.h"
#include "probes/profiler/alloc/governor.h"
#include "probes/profiler/record/internal.h"

#include <unistd.h>

#define TICK (100 * MILLISECOND)

int allocations_check(const struct recorder *recorder, struct problem *why)
{
	if (recorder_wants_allocations(recorder) && recorder->options.subject == SUBJECT_SELF &&
	    !report_is_possible())
		return fail(why, -ENOTSUP,
			    "allocation and heap profiles need libgrunning-alloc; link it, or name "
			    "it in LD_PRELOAD");
	return 0;
}

static void look_for_own_malloc(struct recorder *recorder, const struct process *process)
{
	struct image *program = space_program(process->space);
	struct problem why;

	if (!program || !image_symbol(program, "malloc"))
		return;
	problem_set(&why,
		    "%.300s has a malloc of its own, whose blocks are seen only if it calls "
		    "grunning_allocated()",
		    program->path);
	recorder_note_trouble(recorder, &why);
}

void allocations_prepare(struct recorder *recorder, struct process *process)
{
	struct board *board = board_of(&process->ring);

	if (!recorder_wants_allocations(recorder))
		return;
	look_for_own_malloc(recorder, process);
	process->ring.header->orders.wants_allocations = true;
	board->tick = read_clock(CLOCK_MONOTONIC);
	board->target = recorder->options.overhead / 100;
	board->tracks_live = recorder_wants(recorder, KIND_HEAP);
	board->recorder_tid = recorder->options.subject == SUBJECT_SELF ? gettid() : 0;
}

/* The innermost frames are those of libgrunning-alloc, however many the compiler has made. */
static void drop_own_frames(struct backtrace *backtrace)
{
	unsigned own = 0;

	while (own < backtrace->depth && backtrace->places[own].image == backtrace->places[0].image)
		own++;
	backtrace->depth -= own;
	memmove(backtrace->places, backtrace->places + own,
		backtrace->depth * sizeof(struct place));
}

void allocations_add(struct recorder *recorder, struct process *process,
		     const struct sample *sample, struct backtrace *backtrace)
{
	drop_own_frames(backtrace);
	if (recorder_wants(recorder, KIND_ALLOCATION))
		tally_add(recorder_tally(recorder, KIND_ALLOCATION, sample->time), sample,
			  backtrace);
	if (recorder_wants(recorder, KIND_HEAP) &&
	    heap_add(&process->heap, &board_of(&process->ring)->table, sample, backtrace))
		recorder->totals.lost++;
}

static void note_state(struct recorder *recorder, const struct process *process)
{
	int64_t cost = exchange(board_of(&process->ring)->excessive_cost, 0);
	struct problem why;

	if (!cost)
		return;
	problem_set(&why,
		    "sampling of allocations has turned off in process %d: a sample takes %.0f us "
		    "of CPU time, so an overhead of %g%% pays for fewer than %d a second",
		    process->pid, (double)cost / MICROSECOND, recorder->options.overhead,
		    GOVERNOR_RATE_MIN);
	recorder->totals.trouble = why; /* It outranks whatever was there. */
}

void allocations_tend(struct recorder *recorder, struct process *process, int64_t cost_per_record)
{
	struct board *board = board_of(&process->ring);
	uint64_t now = read_clock(CLOCK_MONOTONIC);

	if (cost_per_record) {
		cost_average_add(&process->reader_cost, (double)cost_per_record);
		store(board->reader_cost, (int64_t)process->reader_cost);
	}
	if (now - load(board->tick) >= TICK)
		store(board->tick, now);
	note_state(recorder, process);
}

int allocations_gather(struct recorder *recorder, struct tally *tally, UNUSED struct problem *why)
{
	if (!recorder->options.window) /* Each process is added as it ends. */
		return 0;
	for (struct process *process = recorder->processes; process; process = process->next) {
		if (!process->ring.header || process->is_gone)
			continue;
		process_drain(recorder, process, false);
		heap_gather(&process->heap, &board_of(&process->ring)->table, tally);
	}
	return 0;
}

void allocations_end(struct recorder *recorder, struct process *process)
{
	struct board *board = board_of(&process->ring);
	uint64_t now = read_clock(CLOCK_MONOTONIC);

	if (!recorder_wants_allocations(recorder))
		return;
	if (recorder_wants(recorder, KIND_HEAP) && !recorder->options.window)
		heap_gather(&process->heap, &board->table,
			    recorder_tally(recorder, KIND_HEAP, now));
	heap_clear(&process->heap);
	store(board->is_unread, true); /* The process may run on. */
	store_release(board->tick, now);
}
