/* The helpers that common.h declares. */
#include "tests/adapters/common.h"

#include "libgrunning/ledger/task.h"

static int count_one(UNUSED grunning_task *task, void *count)
{
	++*(int *)count;
	return 0;
}

int count_tasks(void)
{
	int count = 0;

	grunning_task_foreach(count_one, &count);
	return count;
}

struct grunning_worker_snapshot first_worker(void)
{
	struct grunning_worker_snapshot worker = { .size = sizeof(worker) };

	assert_equal(grunning_worker_read(0, &worker), 0);
	return worker;
}

size_t own_stack_size(void)
{
	const grunning_task *task = grunning_task_self();
	uintptr_t high = (uintptr_t)task->stack_high;

	return high - (uintptr_t)__builtin_frame_address(0) < 8192
		       ? high - (uintptr_t)task->stack_low
		       : 0;
}
