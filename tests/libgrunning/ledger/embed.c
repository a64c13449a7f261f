/* The embed API: what it puts up with from a foreign runtime, and what it refuses. */
#include "tests/libgrunning/ledger/fixture.h"

#include <string.h>

TestSuite(embed, .init = attach_on_fake_clock, .timeout = TIMEOUT);

Test(embed, calls_that_say_nothing_new_do_nothing)
{
	grunning_task *task = running_task(NULL);

	advance(1);
	grunning_switch(task, GRUNNING_WAIT_IO);
	grunning_task_ready(task);
	grunning_syscall_end();
	grunning_worker_idle(true);
	advance(20);
	grunning_task_exit(task);
	advance(300);
	grunning_task_exit(task);
	grunning_task_ready(task);
	grunning_switch(NULL, GRUNNING_RUNNABLE);
	grunning_syscall_begin();
	grunning_task_destroy(NULL);

	cr_assert_null(grunning_task_self());
	assert_equal(snapshot_of(task).switches, 1);
	assert_equal(snapshot_of(task).lifetime_ns, 21);
	assert_equal(grunning_task_time(task), 21);
}

Test(embed, adopting_switches_from_whatever_ran)
{
	grunning_task *before = running_task(NULL), *adopted;

	advance(1);
	assert_equal(grunning_task_adopt(&adopted, NULL), 0);
	advance(20);
	cr_assert(grunning_task_self() == adopted);
	assert_equal(grunning_time(), 20);
	assert_equal(grunning_task_time(before), 1);
	assert_equal(snapshot_of(before).state, GRUNNING_WAIT_OTHER);
}

Test(embed, a_task_may_be_switched_out_of_a_syscall)
{
	grunning_task *task = running_task(NULL);

	grunning_syscall_begin();
	advance(1);
	grunning_switch(NULL, GRUNNING_WAIT_SUSPENDED);
	advance(20);
	assert_equal(grunning_task_cpu_time(task), 1);
	assert_equal(snapshot_of(task).state_ns[GRUNNING_SYSCALL], 1);
}

Test(embed, attaching_and_detaching_alternate)
{
	grunning_task *task = running_task(NULL);

	assert_equal(grunning_worker_attach(), -EEXIST);
	assert_equal(grunning_worker_detach(), -EBUSY);
	grunning_task_destroy(task);
	assert_equal(grunning_worker_detach(), 0);
	assert_equal(grunning_worker_detach(), -EINVAL);
	assert_equal(grunning_task_adopt(&task, NULL), -EINVAL);
	task = new_task(NULL);
	assert_equal(grunning_worker_attach(), 0);
	grunning_switch(task, GRUNNING_RUNNABLE);
	advance(5);
	assert_equal(grunning_cpu_time(), 5);
}

Test(embed, a_name_that_is_too_long_is_refused_and_the_old_one_stays)
{
	char name[GRUNNING_TASK_NAME_MAX + 2] = "";
	struct grunning_task_opts opts = { .size = sizeof(opts), .name = name };
	grunning_task *task = new_task(NULL);

	memset(name, 'x', sizeof(name) - 1);
	assert_equal(grunning_task_set_name(task, name + 1), 0);
	assert_equal(grunning_task_set_name(task, name), -ENAMETOOLONG);
	assert_equal(strlen(snapshot_of(task).name), GRUNNING_TASK_NAME_MAX);
	assert_equal(grunning_task_create(&task, &opts), -ENAMETOOLONG);
}

static int count(UNUSED grunning_task *task, void *total)
{
	++*(int *)total;
	return 0;
}

static int find(grunning_task *task, void *wanted)
{
	return task == wanted ? 7 : 0;
}

Test(embed, every_live_task_is_listed_and_has_room_of_its_own)
{
	static grunning_task *tasks[10000]; /* several slabs */
	int listed = 0;

	for (size_t i = 0; i < ARRAY_SIZE(tasks); i++) {
		tasks[i] = new_task(NULL);
		memset(grunning_task_data(tasks[i]), 0xff, GRUNNING_TASK_DATA_SIZE);
	}
	assert_equal((uintptr_t)grunning_task_data(tasks[1]) % CACHE_LINE, 0);
	for (size_t i = 100; i < ARRAY_SIZE(tasks); i++)
		grunning_task_destroy(tasks[i]);
	assert_equal(grunning_task_foreach(count, &listed), 0);
	assert_equal(listed, 100);
	assert_equal(grunning_task_foreach(find, tasks[99]), 7);
	assert_equal(snapshot_of(tasks[99]).lifetime_ns, 0);
	assert_equal(grunning_task_snapshot(tasks[5000], &(struct grunning_snapshot){ .size = 16 }),
		     -ESRCH);
}

static void *attach_without_memory(UNUSED void *arg)
{
	assert_equal(grunning_worker_attach(), -ENOMEM);
	return NULL;
}

Test(embed, running_out_of_memory_is_an_error_that_passes)
{
	grunning_task *task;

	gr_seam.fault = FAULT_NO_POOL_MEMORY;
	assert_equal(grunning_task_create(&task, NULL), -ENOMEM);
	on_another_pthread(attach_without_memory, NULL);
	gr_seam.fault = FAULT_NONE;
	assert_equal(grunning_task_create(&task, NULL), 0);
}

static grunning_task *victim;

static void switch_unattached(void)
{
	grunning_worker_detach();
	grunning_switch(victim, GRUNNING_RUNNABLE);
}

static void switch_to_dead(void)
{
	grunning_task_exit(victim);
	grunning_switch(victim, GRUNNING_RUNNABLE);
}

static void leave_running(void)
{
	grunning_switch(victim, GRUNNING_RUNNABLE);
	grunning_switch(NULL, GRUNNING_RUNNING);
}

static void destroy_twice(void)
{
	grunning_task_destroy(victim);
	grunning_task_destroy(victim);
}

static void *take_victim(UNUSED void *arg)
{
	grunning_worker_attach();
	grunning_switch(victim, GRUNNING_RUNNABLE);
	return NULL;
}

static void run_twice(void)
{
	pthread_t thread;

	grunning_switch(victim, GRUNNING_RUNNABLE);
	if (!pthread_create(&thread, NULL, take_victim, NULL))
		pthread_join(thread, NULL);
}

Test(embed, misuse_is_named)
{
	victim = new_task(NULL);
	assert_misuse(switch_unattached, "not attached");
	assert_misuse(switch_to_dead, "has exited");
	assert_misuse(leave_running, "not off the CPU");
	assert_misuse(destroy_twice, "destroyed twice");
	assert_misuse(run_twice, "runs on another kernel thread");
}

int64_t time_of_a_task_in_cxx(void (*work)(int64_t), int64_t nanos);

Test(embed, the_headers_work_from_cxx)
{
	assert_equal(time_of_a_task_in_cxx(advance, 42), 42);
}
