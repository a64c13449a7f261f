/*
 * A green thread's registers are in one of three places, which are tried from the least intrusive:
 *
 * 1. Saved, if it is switched out: on its own stack, or on a signal stack if it is parked.
 * 2. In the kernel, if its kernel thread is blocked in a call.
 * 3. In a CPU. Its kernel thread is stopped for as long as it takes to copy the stack.
 *
 * The thread may move at any time, so a result counts only if its ledger stood still meanwhile.
 */
#include "probes/inspect/backtrace.h"

#include "probes/inspect/kernel.h"
#include "probes/inspect/process.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ATTEMPTS 64
#define EAGER_ATTEMPTS 4
#define COPY_MAX ((size_t)1 << 20)
#define CHUNK 4096 /* divides every page size */

struct stacks {
	struct target *target;
	struct intern tids; /* as target_map_threads() makes it */
	struct images *images;
	struct space *space;
	struct unwinder *unwinder;
	struct backtrace backtrace;

	struct stack_memory memory;
	bool may_read_live; /* what is not in the copy */
	char copy[COPY_MAX];
};

/* One attempt's view of the task. */
struct subject {
	const grunning_task *address;
	grunning_task task;
	pid_t tid; /* of its kernel thread, once that was needed */
};

static bool read_word(const struct stack_memory *memory, uint64_t address, uint64_t *word)
{
	struct stacks *stacks = container_of(memory, struct stacks, memory);

	return stack_copy_read(memory, address, word) ||
	       (stacks->may_read_live && !target_get(stacks->target, (void *)address, word));
}

/* Where the end of the stack is unknown, copies until memory ends. */
static void copy_stack(struct stacks *stacks, const grunning_task *task, uint64_t sp)
{
	const uint64_t red_zone = 128;
	bool bounded = task_stack_holds(task, sp);
	uint64_t start = bounded && !task_stack_holds(task, sp - red_zone) ? sp : sp - red_zone;
	uint64_t top = bounded ? (uintptr_t)task->stack_high : 0;
	size_t size = 0, wanted = bounded && top - start < COPY_MAX ? top - start : COPY_MAX;

	while (size < wanted && (bounded || size < COPY_MAX / 8)) {
		size_t step = bounded ? wanted : CHUNK - (start + size) % CHUNK;

		if (target_read(stacks->target, (void *)(start + size), stacks->copy + size, step))
			break;
		size += step;
	}
	stacks->memory = (struct stack_memory){ read_word, top, stacks->copy, start, size };
}

static void walk(struct stacks *stacks, const struct registers *registers, bool may_read_live)
{
	stacks->may_read_live = may_read_live;
	unwind(stacks->unwinder, stacks->space, registers, &stacks->memory, &stacks->backtrace);
}

static bool look(const struct stacks *stacks, struct subject *subject)
{
	return !target_get(stacks->target, subject->address, &subject->task) &&
	       subject->task.ledger.state <= LAST_STATE;
}

/* The kernel thread that runs the task, or ran it last; or 0. It may be newer than our list. */
static pid_t find_thread(struct stacks *stacks, const grunning_task *task)
{
	pid_t theirs;

	if (!task->worker || target_get(stacks->target, &task->worker->tid, &theirs))
		return 0;
	if (intern_find(&stacks->tids, &theirs, sizeof(theirs)) < 0)
		target_map_threads(stacks->target, &stacks->tids);

	int index = intern_find(&stacks->tids, &theirs, sizeof(theirs));

	return index < 0 ? 0 : *(const pid_t *)intern_value(&stacks->tids, index);
}

static bool stood_still(const struct stacks *stacks, const struct subject *subject)
{
	seq_t seq;

	return !target_get(stacks->target, &subject->address->ledger.seq, &seq) &&
	       seq == subject->task.ledger.seq && !(seq & 1);
}

static bool take_blocked(struct stacks *stacks, const struct subject *subject,
			 const struct blocked *before)
{
	struct blocked after;
	struct stop stop;

	stacks->memory = (struct stack_memory){ .read = read_word };
	walk(stacks, &before->registers, true);

	/* Code with frame pointers cannot be unwound from the PC and SP alone. */
	if (!stacks->backtrace.complete && before->survives_stop &&
	    !thread_stop(subject->tid, &stop)) {
		thread_release(&stop);
		walk(stacks, &stop.registers, true);
		return stop.registers.value[REGISTER_SP] == before->registers.value[REGISTER_SP] &&
		       stood_still(stacks, subject);
	}
	return thread_is_blocked(target_pid(stacks->target), subject->tid, &after) &&
	       !strcmp(before->text, after.text) && stood_still(stacks, subject);
}

/* A switch is booked just before it is made, so for a moment the saved SP is an old one. */
static bool copy_saved(struct stacks *stacks, const struct subject *subject,
		       struct registers *registers)
{
	const grunning_task *task = &subject->task;
	uint64_t sp, again;

	if (state_is_on_cpu(task->ledger.state) || target_get(stacks->target, task->saved_sp, &sp))
		return false;
	*registers = (struct registers){ 0 };
	register_set(registers, REGISTER_SP, sp);
	register_set(registers, REGISTER_PC, (uintptr_t)task->saved_pc);
	copy_stack(stacks, task, sp);
	return !target_get(stacks->target, task->saved_sp, &again) && again == sp &&
	       stood_still(stacks, subject);
}

static bool take_saved(struct stacks *stacks, const struct subject *subject)
{
	struct registers registers;

	if (!copy_saved(stacks, subject, &registers))
		return false;

	/* From a signal stack, the way leads on to memory that was not copied. */
	bool parked = !task_stack_holds(&subject->task, registers.value[REGISTER_SP]);

	walk(stacks, &registers, parked);
	return !parked || stood_still(stacks, subject);
}

/* With its kernel thread stopped, even a task that switches every 20 ns holds still. */
static int take_stopped(struct stacks *stacks, struct subject *subject)
{
	const grunning_task *task = &subject->task;
	const struct worker *stopped = task->worker;
	struct stop stop;
	int error = thread_stop(subject->tid, &stop);

	if (error)
		return error;

	struct registers registers = stop.registers;
	uint64_t sp = registers.value[REGISTER_SP];
	bool seen = look(stacks, subject);
	bool is_here = task->stack_high
			       ? task_stack_holds(task, sp)
			       : state_is_on_cpu(task->ledger.state) && task->worker == stopped;

	if (seen && is_here)
		copy_stack(stacks, task, sp);
	else if (!seen || !copy_saved(stacks, subject, &registers))
		error = -EAGAIN;
	thread_release(&stop);
	if (!error)
		walk(stacks, &registers, false);
	return error;
}

static const char *why_not(const grunning_task *task, uint64_t id)
{
	if (task->id != id || task->ledger.state == GRUNNING_DEAD)
		return "it has ended";
	if (!task->ledger.switches)
		return "it has not run yet";
	if (!state_is_on_cpu(task->ledger.state) && !task->saved_sp)
		return "its runtime does not say where the registers are saved";
	return NULL;
}

static int take_from_kernel_thread(struct stacks *stacks, struct subject *subject)
{
	bool on_cpu = state_is_on_cpu(subject->task.ledger.state);
	struct blocked blocked;

	subject->tid = find_thread(stacks, &subject->task);
	if (!thread_is_blocked(target_pid(stacks->target), subject->tid, &blocked))
		return take_stopped(stacks, subject);
	return on_cpu && take_blocked(stacks, subject, &blocked) ? 0 : -EAGAIN;
}

/* Returns NULL if it has the stack, and otherwise the excuse. */
static const char *take(struct stacks *stacks, struct subject *subject, uint64_t id)
{
	const grunning_task *task = &subject->task;
	bool truncated = false;
	int error = 0;

	for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
		/* A kernel thread that lost its CPU in mid-switch needs one to get any further. */
		if (attempt >= EAGER_ATTEMPTS)
			usleep(200 * attempt);
		if (!look(stacks, subject))
			return "the process has ended";
		if (why_not(task, id))
			return why_not(task, id);
		if (take_saved(stacks, subject))
			error = 0;
		else if (state_is_on_cpu(task->ledger.state) || attempt >= EAGER_ATTEMPTS)
			error = take_from_kernel_thread(stacks, subject);
		else
			error = -EAGAIN;
		if (error || task->id != id)
			continue;

		/* One that was caught between two stacks deserves a second look. */
		if (stacks->backtrace.complete || truncated)
			return NULL;
		truncated = true;
	}
	return error == -EPERM ? "it is running, and cannot be stopped; is a debugger attached?"
			       : "it moved too fast";
}

const struct backtrace *stacks_take(struct stacks *stacks, struct target_task *task,
				    const char **excuse)
{
	struct subject subject = { .address = (const grunning_task *)task->address };

	*excuse = take(stacks, &subject, task->id);
	if (*excuse)
		return NULL;
	if (task->state != subject.task.ledger.state)
		task->since_ns = 0;
	task->state = subject.task.ledger.state;
	task->tid = state_is_on_cpu(task->state) ? subject.tid : 0;
	return &stacks->backtrace;
}

static int prepare(struct stacks *stacks)
{
	if (images_create(&stacks->images) || unwinder_create(&stacks->unwinder, UNWIND_EH_FRAME) ||
	    space_create(&stacks->space, stacks->images, target_pid(stacks->target)))
		return -ENOMEM;
	return space_refresh(stacks->space);
}

int stacks_open(struct stacks **out, struct target *target, struct problem *why)
{
	struct stacks *stacks = calloc(1, sizeof(*stacks));

	if (!stacks)
		return fail(why, -ENOMEM, "out of memory");
	stacks->target = target;

	int error = prepare(stacks);

	if (error) {
		stacks_close(stacks);
		return fail(why, error, "cannot read the mappings of process %d: %s",
			    target_pid(target), strerror(-error));
	}
	*out = stacks;
	return 0;
}

void stacks_close(struct stacks *stacks)
{
	if (stacks->unwinder)
		unwinder_destroy(stacks->unwinder);
	if (stacks->space)
		space_destroy(stacks->space);
	if (stacks->images)
		images_destroy(stacks->images);
	intern_clear(&stacks->tids);
	free(stacks);
}
