/* The machine's own clocks: each source and each CPU-clock mode, against the kernel's figures. */
#include "tests/libgrunning/ledger/machine.h"

TestSuite(real, .timeout = TIMEOUT);

static void attach_with(const char *clock, const char *cpu_clock)
{
	setenv("GRUNNING_CLOCK", clock, 1);
	setenv("GRUNNING_CPU_CLOCK", cpu_clock, 1);
	assert_equal(grunning_worker_attach(), 0);
	cr_assert_str_eq(stats_now().clock, clock);
	if (strcmp(stats_now().cpu_clock, cpu_clock) != 0)
		cr_skip_test("perf_event_open() is refused here, or its page tracks no switches");
}

static void share_a_cpu(const char *clock, const char *cpu_clock)
{
	attach_with(clock, cpu_clock);

	grunning_task *tasks[] = { new_task(NULL), new_task(NULL), new_task(NULL) };
	int64_t truth[3] = { 0 }, running = 0, cpu = 0;
	pid_t rival = start_rival();

	for (int turn = 0; turn < 300; turn++) {
		grunning_switch(tasks[turn % 3], GRUNNING_RUNNABLE);
		truth[turn % 3] += burn((turn % 3 + 1) * 300 * MICROSECOND);
	}
	grunning_switch(NULL, GRUNNING_RUNNABLE);
	kill(rival, SIGKILL);
	waitpid(rival, NULL, 0);

	for (int i = 0; i < 3; i++) {
		struct grunning_snapshot life = snapshot_of(tasks[i]);

		cr_assert(is_near(life.cpu_ns, truth[i]), "%lld ns of CPU; the kernel says %lld",
			  (long long)life.cpu_ns, (long long)truth[i]);
		running += life.state_ns[GRUNNING_RUNNING];
		cpu += life.cpu_ns;
	}
	cr_assert(running > cpu * 5 / 4, "the rival took no time, so nothing was shown");
	cr_assert(grunning_difference(grunning_account_cpu_time(NULL), cpu) <= 3); /* rounding */
}

Test(real, cpu_time_holds_beside_a_busy_process_with_tsc_and_perf)
{
	share_a_cpu("tsc", "perf");
}

Test(real, cpu_time_holds_beside_a_busy_process_with_tsc_and_threshold)
{
	share_a_cpu("tsc", "threshold");
}

Test(real, cpu_time_holds_beside_a_busy_process_with_monotonic_and_perf)
{
	share_a_cpu("monotonic", "perf");
}

Test(real, cpu_time_holds_beside_a_busy_process_with_monotonic_and_threshold)
{
	share_a_cpu("monotonic", "threshold");
}

Test(real, the_counter_keeps_the_kernels_pace)
{
	attach_with("tsc", "threshold");

	int64_t outer = read_clock(CLOCK_MONOTONIC_RAW);

	running_task(NULL);

	int64_t inner = read_clock(CLOCK_MONOTONIC_RAW);

	usleep(50000);
	inner = read_clock(CLOCK_MONOTONIC_RAW) - inner;

	int64_t ours = grunning_time();

	outer = read_clock(CLOCK_MONOTONIC_RAW) - outer;
	cr_assert(ours > inner - inner / 100 && ours < outer + outer / 100);
	cr_assert(grunning_cpu_time() < ours / 2, "a sleep was billed as CPU time");
}

Test(real, nanoseconds_add_up_although_ticks_are_rounded)
{
	struct grunning_worker_snapshot worker = { .size = sizeof(worker) };

	attach_with("tsc", "threshold");

	grunning_task *task = new_task(NULL);

	for (int i = 0; i < 2000; i++) {
		grunning_switch(task, GRUNNING_RUNNABLE);
		grunning_syscall_begin();
		grunning_syscall_end();
		grunning_switch(NULL, GRUNNING_WAIT_OTHER + i % 9);
		grunning_worker_idle(true);
		snapshot_of(task);
		assert_equal(grunning_worker_read(0, &worker), 0);
		assert_equal(worker.running_ns + worker.syscall_ns + worker.scheduler_ns +
				     worker.idle_ns,
			     worker.wall_ns);
	}
}

Test(real, a_plain_pthreads_clocks_and_account_are_its_cpu_time)
{
	grunning_account *account = new_account(NULL, "plain");

	grunning_account_enter(account);

	int64_t before = kernel_cpu();

	usleep(20000);
	burn(40 * MILLISECOND);

	int64_t least = kernel_cpu(), running = grunning_time(), cpu = grunning_cpu_time();

	cr_assert(least <= running && running <= cpu && cpu <= kernel_cpu());
	cr_assert(is_near(grunning_account_cpu_time(account), least - before));
}

/* Slices this short take the switch's quick path, which the fake clock never does. */
Test(real, quick_switches_between_accounts_charge_each_its_own_tasks)
{
	assert_equal(grunning_worker_attach(), 0);

	grunning_account *tenant = new_account(NULL, "tenant");
	grunning_account *accounts[] = { new_account(tenant, "a"), new_account(tenant, "b") };
	grunning_task *tasks[] = { new_task(accounts[0]), new_task(accounts[1]),
				   new_task(accounts[1]) };

	for (int turn = 0; turn < 300000; turn++)
		grunning_switch(tasks[turn % 3], GRUNNING_RUNNABLE);
	grunning_switch(NULL, GRUNNING_RUNNABLE);

	int64_t a = grunning_task_time(tasks[0]);
	int64_t b = grunning_task_time(tasks[1]) + grunning_task_time(tasks[2]);

	cr_assert(a > 0 && b > 0);
	assert_equal(grunning_account_time(accounts[0]), a);
	cr_assert(llabs(grunning_account_time(accounts[1]) - b) <= 2); /* rounding */
	cr_assert(llabs(grunning_account_time(tenant) - a - b) <= 3);
	assert_equal(grunning_account_cpu_time(accounts[0]), grunning_task_cpu_time(tasks[0]));
}

Test(real, the_child_of_a_fork_keeps_counting)
{
	int status;

	assert_equal(grunning_worker_attach(), 0);
	running_task(NULL);
	burn(20 * MILLISECOND);

	int64_t in_parent = grunning_cpu_time();
	pid_t child = fork();

	if (!child) {
		int64_t before = grunning_cpu_time(), truth = burn(40 * MILLISECOND);

		_exit(before < in_parent || !is_near(grunning_cpu_time() - before, truth));
	}
	assert_equal(waitpid(child, &status, 0), child);
	assert_equal(status, 0);
}

Test(real, an_unknown_clock_is_refused)
{
	setenv("GRUNNING_CLOCK", "sundial", 1);
	assert_equal(grunning_worker_attach(), -EINVAL);
}

Test(real, an_unknown_cpu_clock_is_refused)
{
	grunning_task *task;

	setenv("GRUNNING_CPU_CLOCK", "guess", 1);
	assert_equal(grunning_task_create(&task, NULL), -EINVAL);
}
