/*
 * Samples waits as they end, when their length is known and the waiter's stack is still as it was.
 *
 * A wait of at least the threshold is always taken. A shorter one is taken with probability
 * length/threshold and stands for the threshold, so totals are unbiased whatever the threshold is,
 * and a rare long wait is never missed among a million short ones. The threshold follows a leaky
 * bucket: it is 1 us while samples are few, and doubles with each BURST of them above the rate.
 */
#include "probes/profiler/agent/waits.h"

#include "base/time.h"
#include "probes/profiler/agent/capture.h"
#include "probes/profiler/agent/session.h"
#include "probes/profiler/alloc/random.h"
#include "probes/stacks/unwind/position.h"

#include <errno.h>
#include <string.h>

#define BURST 32
#define DOUBLINGS_MAX 40

#define SWITCH_POINTS 16384
#define TIP_WORDS 128
#define BASE_MAX ((size_t)64 * 1024)

/*
 * Where a task left the CPU, for those that cannot be unwound from a saved stack pointer. The
 * frames between its library's switch and this hook are gone by the end of the wait, so they are
 * kept too.
 */
struct switch_point {
	uint64_t task_id;
	uint64_t switches;
	struct position position;
	uint64_t tip_size;
	uint64_t tip[TIP_WORDS];
};

static struct switch_point switch_points[SWITCH_POINTS]; /* only pages in use cost memory */
static struct grunning_offsets offsets;
static unsigned session;
static int64_t interval;
static int64_t started_at;
static int64_t empty_at; /* when the bucket will have drained */
static THREAD_LOCAL uint64_t random_state;

#define TASK(type, task, field) FIELD(type, task, offsets.task.field)

static bool task_stack_holds(const grunning_task *task, uint64_t address)
{
	return address >= TASK(uint64_t, task, stack_low) &&
	       address < TASK(uint64_t, task, stack_high);
}

void waits_start(const struct grunning_offsets *layout, int64_t interval_ns, unsigned index)
{
	session = index;
	offsets = *layout;
	interval = interval_ns;
	started_at = read_clock(CLOCK_MONOTONIC);
	empty_at = 0;
}

static struct switch_point *switch_point_of(const grunning_task *task)
{
	return &switch_points[(uintptr_t)task / offsets.task.size % SWITCH_POINTS];
}

/* Reads its callers' frames, so it must not be instrumented. */
__attribute__((no_sanitize("address", "thread"))) static NOINLINE void
note_switch_point(const grunning_task *task, const struct position *here)
{
	struct switch_point *switch_point = switch_point_of(task);
	size_t size = sizeof(switch_point->tip);
	uint64_t sp = here->sp, to_page_end = 4096 - sp % 4096;

	if (task_stack_holds(task, sp))
		size = min64((int64_t)size, (int64_t)(TASK(uint64_t, task, stack_high) - sp));
	if (task_stack_holds(task, sp) || size <= to_page_end) {
		for (size_t i = 0; i < size / 8; i++)
			switch_point->tip[i] = ((const volatile uint64_t *)sp)[i];
	} else {
		int saved = errno;

		size = copy_readable(switch_point->tip, sp, size);
		errno = saved;
	}
	switch_point->position = *here;
	switch_point->tip_size = size;
	switch_point->task_id = TASK(uint64_t, task, id);
	switch_point->switches = TASK(uint64_t, task, switches);
}

/* The time that this wait stands for, or 0 if it is passed over. */
static int64_t draw(int64_t spent)
{
	int64_t now = read_clock(CLOCK_MONOTONIC_COARSE), empty = max64(load(empty_at), now);
	int64_t threshold = MICROSECOND << min64((empty - now) / (BURST * interval), DOUBLINGS_MAX);

	if (spent < threshold) {
		if (!random_state)
			random_state = (uintptr_t)&random_state ^ (uint64_t)now;
		if ((int64_t)random_below(&random_state, threshold) >= spent)
			return 0;
	}
	store(empty_at, empty + interval); /* A lost update lets one more sample through. */
	return max64(spent, threshold);
}

/* A task that was stopped by a signal waits on the signal stack; its callers are on its own. */
static size_t base_size(const grunning_task *task, uint64_t sp)
{
	if (!TASK(uint64_t, task, stack_high) || !sp || task_stack_holds(task, sp))
		return 0;
	return min64(TASK(char *, task, stack_high) - TASK(char *, task, stack_low), BASE_MAX);
}

static NOINLINE void take(const struct sample_ring *ring, const grunning_task *task,
			  enum grunning_state reason, int64_t spent, int64_t weight,
			  const struct position *here)
{
	const struct switch_point *switch_point = switch_point_of(task);
	uint64_t switches =
		TASK(uint64_t, task, switches) - (TASK(uint32_t, task, state) == GRUNNING_RUNNING);
	bool was_noted = switch_point->task_id == TASK(uint64_t, task, id) &&
			 switch_point->switches == switches;
	struct position at = { 0 };

	if (reason == GRUNNING_SYSCALL) { /* It ends on the task's own stack. */
		was_noted = false;
		at = *here;
	} else if (was_noted) {
		at = switch_point->position;
	} else if (TASK(uint64_t *, task, saved_sp) && switches) {
		at = (struct position){ TASK(uint64_t, task, saved_pc),
					*TASK(uint64_t *, task, saved_sp), 0 };
	}

	struct registers registers = registers_at(at);
	size_t base = base_size(task, at.sp);
	struct sample *sample = capture_begin(ring, &registers, &offsets, task,
					      TASK(grunning_account *, task, account), base);

	if (!sample)
		return;
	if (was_noted)
		memcpy(sample->stack, switch_point->tip,
		       min64((int64_t)switch_point->tip_size, sample->stack_size));
	capture_second_piece(sample, sample->stack_top - base, base);
	if (was_noted || reason == GRUNNING_SYSCALL)
		sample->flags |= SAMPLE_IN_HOOK;
	if (!switches && !at.sp)
		sample->flags |= SAMPLE_NOT_STARTED;
	sample->reason = reason;
	sample->count = (weight + spent / 2) / spent;
	/* Only the part of a wait that fell inside the recording counts. */
	sample->weight = weight - max64(0, spent - ((int64_t)sample->time - started_at));
	capture_end(ring, sample);
}

void waits_hook(grunning_task *task, enum grunning_state from, enum grunning_state to,
		int64_t spent_ns)
{
	struct position here = where_am_i();

	if (from != GRUNNING_RUNNING) {
		int64_t weight = spent_ns > 0 ? draw(spent_ns) : 0;
		const struct sample_ring *ring = weight ? session_enter(session) : NULL;

		if (ring) {
			int saved = errno;

			take(ring, task, from, spent_ns, weight, &here);
			errno = saved;
			session_leave();
		}
	}
	if (state_is_on_cpu(from) && !state_is_on_cpu(to) && to != GRUNNING_DEAD &&
	    !(TASK(uint64_t *, task, saved_sp) && task_stack_holds(task, here.sp)))
		note_switch_point(task, &here);
}
