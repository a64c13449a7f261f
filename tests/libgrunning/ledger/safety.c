/* The ledger in awkward places: signal handlers, the child of a fork, and under seccomp. */
#include "libgrunning/ledger/task.h"
#include "tests/libgrunning/ledger/machine.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <sys/time.h>

TestSuite(safety, .timeout = TIMEOUT);

static void assert_child_succeeds(int (*child)(void *), void *arg)
{
	pid_t pid = fork();
	int status;

	if (!pid)
		_exit(child(arg));
	assert_equal(waitpid(pid, &status, 0), pid);
	assert_equal(status, 0);
}

static grunning_task *tasks[2];
static volatile int64_t highest[3][2]; /* by task, or none; running and CPU time */
static volatile long signals, steps_back;

static void check_clocks(bool in_handler)
{
	grunning_task *self = grunning_task_self();
	volatile int64_t *seen = highest[self == tasks[0] ? 0 : self == tasks[1] ? 1 : 2];

	for (int cpu = 0; cpu < 2; cpu++) {
		int64_t before = seen[cpu], now = cpu ? grunning_cpu_time() : grunning_time();

		if (now < before)
			steps_back++;
		if (in_handler)
			seen[cpu] = now;
	}
}

static void on_alarm(UNUSED int signal)
{
	check_clocks(true);
	signals++;
}

Test(safety, a_handler_reads_the_clocks_whatever_it_interrupts)
{
	grunning_account *account = new_account(NULL, "tenant");

	assert_equal(grunning_worker_attach(), 0);
	tasks[0] = new_task(NULL);
	tasks[1] = new_task(NULL);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_alarm }, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 100 }, { 0, 100 } }, NULL);
	for (unsigned i = 0; signals < 3000; i++) {
		grunning_switch(i % 5 < 4 ? tasks[i % 5 % 2] : NULL, GRUNNING_RUNNABLE);
		check_clocks(false);
		if (i % 7 == 0) {
			grunning_account_enter(grunning_account_enter(account));
			grunning_syscall_begin();
			grunning_syscall_end();
		}
	}
	signal(SIGALRM, SIG_IGN);
	assert_equal(steps_back, 0);
}

static bool is_inside, should_stop;

static void *churn(void *tenant)
{
	grunning_account *query;

	if (grunning_worker_attach() || grunning_task_adopt(&tasks[0], NULL))
		abort();
	grunning_account_enter(tenant);
	store_release(is_inside, true);
	while (!load(should_stop)) {
		if (grunning_account_create(&query, tenant, "query"))
			abort();
		grunning_account_release(query);
		grunning_account_cpu_time(tenant);
	}
	grunning_task_destroy(tasks[0]);
	return NULL;
}

/* Reclaiming accounts waits for liburcu's readers, of whom the parent had one. */
static int use_the_ledger(void *tenant)
{
	struct grunning_snapshot left = { .size = sizeof(left) };
	int64_t running = grunning_account_time(tenant), cpu = grunning_account_cpu_time(tenant);
	grunning_account *own;

	for (int i = 0; i < 300; i++) {
		if (grunning_account_create(&own, NULL, "child"))
			return 1;
		grunning_account_enter(grunning_account_enter(own));
		grunning_account_release(own);
	}
	if (grunning_account_time(tenant) != running || grunning_account_cpu_time(tenant) != cpu)
		return 2;
	if (grunning_task_snapshot(tasks[0], &left) || left.state != GRUNNING_WAIT_OTHER)
		return 3;
	grunning_account_enter(tenant);

	int64_t burnt = burn(2 * MILLISECOND);

	return grunning_account_cpu_time(tenant) - cpu < burnt / 2 ? 4 : 0;
}

Test(safety, the_child_of_a_fork_is_billed_for_its_own_thread_alone)
{
	if (WITH_ASAN)
		cr_skip_test("ASan's malloc() can hang in the child of a fork");

	grunning_account *tenant = new_account(NULL, "tenant");
	pthread_t thread = start_pthread(churn, tenant);

	while (!load_acquire(is_inside))
		usleep(1000);
	for (int i = 0; i < 30; i++)
		assert_child_succeeds(use_the_ledger, tenant);
	store(should_stop, true);
	pthread_join(thread, NULL);
}

static int is_no_earlier(void *parents)
{
	return grunning_cpu_time() < *(int64_t *)parents;
}

Test(safety, a_plain_pthreads_clock_goes_on_across_a_fork)
{
	burn(20 * MILLISECOND);
	for (int reads = 0; reads < 40; reads++) /* without a worker, and then with one */
		assert_child_succeeds(is_no_earlier, &(int64_t){ grunning_cpu_time() });
}

Test(safety, the_clock_goes_on_in_a_child_for_which_no_fork_handler_ran)
{
	int status;

	assert_equal(grunning_worker_attach(), 0); /* for a page, which the child lacks */
	burn(50 * MILLISECOND);

	int64_t in_parent = grunning_cpu_time();
	pid_t child = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);

	if (!child) {
		int64_t before = grunning_cpu_time(), truth = burn(20 * MILLISECOND);

		_exit(before < in_parent || !is_near(grunning_cpu_time() - before, truth));
	}
	assert_equal(waitpid(child, &status, 0), child);
	assert_equal(status, 0);
}

/* The filter comes after the library has started, as a sandbox's does. */
static int work_under_a_filter(UNUSED void *arg)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct grunning_stats stats = { .size = sizeof(stats) };

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
		  &(struct sock_fprog){ ARRAY_SIZE(rules), rules }))
		return 1;
	for (int i = 0; i < 1500; i++) { /* often enough to want a page */
		burn(30 * MICROSECOND);
		grunning_cpu_time();
	}
	return grunning_worker_attach() || grunning_stats_read(&stats) ||
	       strcmp(stats.cpu_clock, "threshold") != 0;
}

Test(safety, a_filter_that_kills_on_perf_is_never_tried)
{
	unsetenv("GRUNNING_CPU_CLOCK");
	stats_now();
	assert_child_succeeds(work_under_a_filter, NULL);
}

static void *observe(void *task)
{
	assert_equal(snapshot_of(task).state_ns[GRUNNING_RUNNING], 500);
	return NULL;
}

Test(safety, a_snapshot_returns_although_its_tasks_owner_has_stopped_in_mid_write)
{
	attach_on_fake_clock();

	grunning_task *task = running_task(NULL);

	advance(500);
	grunning_time();
	seq_write_begin(&task->ledger.seq);
	on_another_pthread(observe, task);
}
