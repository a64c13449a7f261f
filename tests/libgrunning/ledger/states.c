/* Snapshots, workers' states and histograms: every nanosecond is in exactly one place. */
#include "tests/libgrunning/ledger/fixture.h"

#include <string.h>
#include <unistd.h>

TestSuite(states, .init = attach_on_fake_clock, .timeout = TIMEOUT);

Test(states, a_snapshot_tells_the_whole_life)
{
	grunning_task *task = new_task(new_account(new_account(NULL, "tenant"), "q1"));

	assert_equal(grunning_task_set_name(task, "scan"), 0);
	advance(1);
	grunning_switch(task, GRUNNING_RUNNABLE);
	advance(20);
	grunning_switch(NULL, GRUNNING_PREEMPTED);
	advance(300);
	grunning_switch(task, GRUNNING_RUNNABLE);
	advance(4000);
	grunning_switch(NULL, GRUNNING_WAIT_MUTEX);
	advance(50000);
	grunning_task_exit(task);
	advance(600000);

	struct grunning_snapshot life = snapshot_of(task);

	assert_equal(life.state, GRUNNING_DEAD);
	assert_equal(life.lifetime_ns, 54321);
	assert_equal(life.state_ns[GRUNNING_RUNNABLE], 1);
	assert_equal(life.state_ns[GRUNNING_RUNNING], 4020);
	assert_equal(life.state_ns[GRUNNING_PREEMPTED], 300);
	assert_equal(life.state_ns[GRUNNING_WAIT_MUTEX], 50000);
	assert_equal(life.cpu_ns, 4020);
	assert_equal(life.longest_slice_ns, 4000);
	assert_equal(life.switches, 2);
	assert_equal(life.preemptions, 1);
	cr_assert_str_eq(life.name, "scan");
	cr_assert_str_eq(life.account, "tenant/q1");
}

Test(states, a_new_task_inherits_nothing_from_the_one_whose_memory_it_has)
{
	grunning_task *old = running_task(NULL);

	assert_equal(grunning_task_set_name(old, "an old and rather long name"), 0);
	advance(SECOND);

	uint64_t old_id = snapshot_of(old).id;

	grunning_task_destroy(old);
	assert_equal(grunning_task_snapshot(old, &(struct grunning_snapshot){ .size = 16 }),
		     -ESRCH);

	grunning_task *task = new_task(NULL);
	struct grunning_snapshot life = snapshot_of(task);

	cr_assert(task == old && life.id && life.id != old_id);
	assert_equal(life.lifetime_ns + life.cpu_ns + life.longest_slice_ns + life.switches, 0);
	cr_assert_str_eq(life.name, "");
}

Test(states, a_workers_four_parts_are_its_wall_time)
{
	struct grunning_worker_snapshot worker = { .size = sizeof(worker) };

	advance(1);
	grunning_worker_idle(true);
	steal(20);
	running_task(NULL);
	advance(300);
	grunning_syscall_begin();
	advance(4000);

	assert_equal(grunning_worker_read(0, &worker), 0);
	assert_equal(worker.tid, gettid());
	assert_equal(worker.scheduler_ns, 1);
	assert_equal(worker.idle_ns, 20);
	assert_equal(worker.running_ns, 300);
	assert_equal(worker.syscall_ns, 4000);
	assert_equal(worker.wall_ns, 4321);
	assert_equal(stats_now().scheduler_cpu_ns, 1);

	assert_equal(grunning_worker_read(1, &worker), -ENOENT);
	grunning_switch(NULL, GRUNNING_RUNNABLE);
	assert_equal(grunning_worker_detach(), 0);
	assert_equal(grunning_worker_read(0, &worker), -ESRCH);
}

Test(states, slices_fall_into_buckets_by_powers_of_two)
{
	static const int64_t slices[] = { 0, 1, 2, 3, 1023, 1024, INT64_C(1) << 45 };
	static const uint64_t expected[GRUNNING_BUCKETS] = {
		1, 1, 2, [10] = 1, [11] = 1, [GRUNNING_BUCKETS - 1] = 1,
	};
	grunning_task *task = new_task(NULL);

	for (size_t i = 0; i < ARRAY_SIZE(slices); i++) {
		grunning_switch(task, GRUNNING_RUNNABLE);
		advance(slices[i]);
		grunning_switch(NULL, GRUNNING_RUNNABLE);
	}

	struct grunning_stats stats = stats_now();

	cr_assert_arr_eq(stats.slices.count, expected, sizeof(expected));
	assert_equal(stats.slices.sum_ns, grunning_task_time(task));
}

Test(states, latency_counts_the_queue_and_not_the_wait)
{
	grunning_task *task = new_task(NULL);

	advance(4);
	grunning_switch(task, GRUNNING_RUNNABLE);
	grunning_switch(NULL, GRUNNING_PREEMPTED);
	advance(16);
	grunning_switch(task, GRUNNING_RUNNABLE);
	grunning_switch(NULL, GRUNNING_WAIT_IO);
	advance(SECOND);
	grunning_task_ready(task);
	advance(64);
	grunning_switch(task, GRUNNING_RUNNABLE);

	static const uint64_t expected[GRUNNING_BUCKETS] = { [3] = 1, [5] = 1, [7] = 1 };
	struct grunning_stats stats = stats_now();

	cr_assert_arr_eq(stats.latencies.count, expected, sizeof(expected));
	assert_equal(stats.latencies.sum_ns, 84);
}

Test(states, an_older_callers_result_is_filled_only_as_far_as_it_reaches)
{
	struct grunning_snapshot old = { .size = offsetof(struct grunning_snapshot, state_ns) };
	grunning_task *task = running_task(NULL);

	old.state_ns[0] = -7;
	advance(5);
	assert_equal(grunning_task_snapshot(task, &old), 0);
	assert_equal(old.lifetime_ns, 5);
	assert_equal(old.state_ns[0], -7);
	old.size = 0;
	assert_equal(grunning_task_snapshot(task, &old), -EINVAL);
	assert_equal(grunning_task_snapshot(task, NULL), -EINVAL);
	assert_equal(grunning_task_snapshot(NULL, &old), -EINVAL);
}

Test(states, a_newer_caller_learns_how_much_was_filled)
{
	struct {
		struct grunning_stats known;
		uint64_t later;
	} newer = { .known.size = sizeof(newer), .later = 7 };

	assert_equal(grunning_stats_read(&newer.known), 0);
	assert_equal(newer.known.size, sizeof(newer.known));
	assert_equal(newer.later, 7);
}

Test(states, options_that_we_do_not_know_must_be_zero)
{
	struct {
		struct grunning_task_opts known;
		uint64_t later;
	} newer = { .known = { .size = sizeof(newer), .name = "named" } };
	grunning_task *task;

	assert_equal(grunning_task_create(&task, &newer.known), 0);
	assert_equal(strcmp(snapshot_of(task).name, "named"), 0);
	newer.later = 1;
	assert_equal(grunning_task_create(&task, &newer.known), -E2BIG);
	newer.known.size = 0;
	assert_equal(grunning_task_create(&task, &newer.known), -EINVAL);
	newer.known.size = offsetof(struct grunning_task_opts, name);
	assert_equal(grunning_task_create(&task, &newer.known), 0);
	assert_equal(strlen(snapshot_of(task).name), 0);
}
