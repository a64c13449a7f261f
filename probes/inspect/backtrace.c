/*
 * A green thread's registers are in one of three places, which are tried from the least intrusive:
 *
 * 1. Saved, if it is switched out: on its own stack, or on a signal stack after a
 *    forced preemption.
 * 2. In the kernel, if its kernel thread is blocked in a call.
 * 3. In a CPU. Its kernel thread is stopped for as long as it takes to copy the stack.
 *
 * The thread may move at any time, so a result counts only if its state did not change meanwhile.
 */
#include "probes/inspect/backtrace.h"

#include "probes/inspect/decode.h"
#include "probes/inspect/kernel.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ATTEMPTS 64
#define EAGER_ATTEMPTS 4
#define COPY_MAX ((size_t)1 << 20)
#define CHUNK 4096 /* divides every page size */

struct stacks {
	struct target *target;
	struct intern tids; /* as remote_map_threads() makes it */
	struct images *images;
	struct space *space;
	struct unwinder *unwinder;
	struct backtrace backtrace;

	struct stack_memory memory;
	bool may_read_live; /* what is not in the copy */
	char copy[COPY_MAX];
};

/* One attempt's view of the task. */
struct task_view {
	uintptr_t address;
	struct task_copy task;
	pid_t tid; /* of its kernel thread, once that was needed */
};

static bool read_word(const struct stack_memory *memory, uint64_t address, uint64_t *word)
{
	struct stacks *stacks = container_of(memory, struct stacks, memory);

	return stack_copy_read(memory, address, word) ||
	       (stacks->may_read_live && !remote_get(&stacks->target->process, address, word));
}

static bool stack_holds(const struct task_copy *task, uint64_t address)
{
	return address >= task->stack_low && address < task->stack_high;
}

/* Where the end of the stack is unknown, copies until memory ends. */
static void copy_stack(struct stacks *stacks, const struct task_copy *task, uint64_t sp)
{
	const uint64_t red_zone = 128;
	bool bounded = stack_holds(task, sp);
	uint64_t start = bounded && !stack_holds(task, sp - red_zone) ? sp : sp - red_zone;
	uint64_t top = bounded ? task->stack_high : 0;
	size_t size = 0, wanted = bounded && top - start < COPY_MAX ? top - start : COPY_MAX;

	while (size < wanted && (bounded || size < COPY_MAX / 8)) {
		size_t step = bounded ? wanted : CHUNK - (start + size) % CHUNK;

		if (remote_read(&stacks->target->process, start + size, stacks->copy + size, step))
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

static bool refresh(const struct stacks *stacks, struct task_view *view)
{
	return !copy_task(stacks->target, view->address, &view->task) &&
	       view->task.state <= LAST_STATE;
}

/* The kernel thread that runs the task, or ran it last; or 0. It may be newer than our list. */
static pid_t find_thread(struct stacks *stacks, const struct task_copy *task)
{
	struct worker_copy worker;

	if (!task->worker || copy_worker(stacks->target, task->worker, &worker))
		return 0;
	if (!remote_thread_id(&stacks->tids, worker.tid))
		remote_map_threads(&stacks->target->process, &stacks->tids);
	return remote_thread_id(&stacks->tids, worker.tid);
}

static bool is_unchanged(const struct stacks *stacks, const struct task_view *view)
{
	struct task_copy again;

	return !copy_task(stacks->target, view->address, &again) && again.seq == view->task.seq &&
	       !(again.seq & 1);
}

static bool take_blocked(struct stacks *stacks, const struct task_view *view,
			 const struct blocked_thread *before)
{
	struct blocked_thread after;
	struct stopped_thread stop;

	stacks->memory = (struct stack_memory){ .read = read_word };
	walk(stacks, &before->registers, true);

	/* Code with frame pointers cannot be unwound from the PC and SP alone. */
	if (!stacks->backtrace.complete && before->survives_stop &&
	    !thread_stop(view->tid, &stop)) {
		thread_release(&stop);
		walk(stacks, &stop.registers, true);
		return stop.registers.value[REGISTER_SP] == before->registers.value[REGISTER_SP] &&
		       is_unchanged(stacks, view);
	}
	return thread_is_blocked(target_pid(stacks->target), view->tid, &after) &&
	       !strcmp(before->text, after.text) && is_unchanged(stacks, view);
}

/* A switch is recorded just before it is made, so for a moment the saved SP is an old one. */
static bool copy_saved(struct stacks *stacks, const struct task_view *view,
		       struct registers *registers)
{
	const struct task_copy *task = &view->task;
	uint64_t sp, again;

	if (state_is_on_cpu(task->state) ||
	    remote_get(&stacks->target->process, task->saved_sp, &sp))
		return false;
	*registers = (struct registers){ 0 };
	register_set(registers, REGISTER_SP, sp);
	register_set(registers, REGISTER_PC, task->saved_pc);
	copy_stack(stacks, task, sp);
	return !remote_get(&stacks->target->process, task->saved_sp, &again) && again == sp &&
	       is_unchanged(stacks, view);
}

static bool take_saved(struct stacks *stacks, const struct task_view *view)
{
	struct registers registers;

	if (!copy_saved(stacks, view, &registers))
		return false;

	/* From a signal stack, the way leads on to memory that was not copied. */
	bool on_signal_stack = !stack_holds(&view->task, registers.value[REGISTER_SP]);

	walk(stacks, &registers, on_signal_stack);
	return !on_signal_stack || is_unchanged(stacks, view);
}

/* With its kernel thread stopped, even a task that switches every 20 ns holds still. */
static int take_stopped(struct stacks *stacks, struct task_view *view)
{
	const struct task_copy *task = &view->task;
	uintptr_t stopped = task->worker;
	struct stopped_thread stop;
	int error = thread_stop(view->tid, &stop);

	if (error)
		return error;

	struct registers registers = stop.registers;
	uint64_t sp = registers.value[REGISTER_SP];
	bool seen = refresh(stacks, view);
	bool is_here = task->stack_high ? stack_holds(task, sp)
					: state_is_on_cpu(task->state) && task->worker == stopped;

	if (seen && is_here)
		copy_stack(stacks, task, sp);
	else if (!seen || !copy_saved(stacks, view, &registers))
		error = -EAGAIN;
	thread_release(&stop);
	if (!error)
		walk(stacks, &registers, false);
	return error;
}

static const char *why_not(const struct task_copy *task, uint64_t id)
{
	if (task->id != id || task->state == GRUNNING_DEAD)
		return "it has ended";
	if (!task->switches)
		return "it has not run yet";
	if (!state_is_on_cpu(task->state) && !task->saved_sp)
		return "its runtime does not say where the registers are saved";
	return NULL;
}

static int take_from_kernel_thread(struct stacks *stacks, struct task_view *view)
{
	bool on_cpu = state_is_on_cpu(view->task.state);
	struct blocked_thread blocked;

	view->tid = find_thread(stacks, &view->task);
	if (!thread_is_blocked(target_pid(stacks->target), view->tid, &blocked))
		return take_stopped(stacks, view);
	return on_cpu && take_blocked(stacks, view, &blocked) ? 0 : -EAGAIN;
}

/* Returns NULL if it has the stack, and otherwise the reason. */
static const char *take(struct stacks *stacks, struct task_view *view, uint64_t id)
{
	const struct task_copy *task = &view->task;
	bool truncated = false;
	int error = 0;

	for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
		/* A kernel thread that lost its CPU in mid-switch needs one to get any further. */
		if (attempt >= EAGER_ATTEMPTS)
			usleep(200 * attempt);
		if (!refresh(stacks, view))
			return "the process has ended";
		if (why_not(task, id))
			return why_not(task, id);
		if (take_saved(stacks, view))
			error = 0;
		else if (state_is_on_cpu(task->state) || attempt >= EAGER_ATTEMPTS)
			error = take_from_kernel_thread(stacks, view);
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
				    const char **reason)
{
	struct task_view view = { .address = task->address };

	*reason = take(stacks, &view, task->id);
	if (*reason)
		return NULL;
	if (task->state != view.task.state)
		task->since_ns = 0;
	task->state = view.task.state;
	task->tid = state_is_on_cpu(task->state) ? view.tid : 0;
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
