/* Races too narrow for the stress program. Each test holds one side still at the bad moment. */
#include "libgrunning/control/group.h"
#include "libgrunning/ledger/fork.h"
#include "libgrunning/ledger/init.h"
#include "libgrunning/ledger/task.h"
#include "tests/libgrunning/ledger/machine.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <sys/mman.h>

TestSuite(races, .timeout = TIMEOUT);

static void attach_with_a_page(void)
{
	assert_equal(grunning_worker_attach(), 0);
	if (!gr_self.worker->cpu.page)
		cr_skip_test("perf_event_open() is refused here, or its page tracks no switches");
}

static void assert_exits_with_0(pid_t child)
{
	int status;

	assert_equal(waitpid(child, &status, 0), child);
	assert_equal(status, 0);
}

Test(races, a_read_may_load_the_word_of_a_page_that_a_handler_has_just_dropped)
{
	attach_with_a_page();

	const uint32_t *word = gr_self.worker->cpu.word;

	assert_equal(grunning_worker_detach(), 0);
	assert_equal(load(*word), 0);
}

static bool reads_in_child;

static void read_in_child(void)
{
	if (reads_in_child)
		grunning_cpu_time();
}

/* Before the library's constructor, so that this handler runs before the library's. */
__attribute__((constructor(101))) static void register_early(void)
{
	pthread_atfork(NULL, NULL, read_in_child);
}

static void read_in_an_earlier_fork_handler(void)
{
	attach_with_a_page();
	reads_in_child = true;

	pid_t child = fork();

	if (!child)
		_exit(0);
	assert_exits_with_0(child);
}

Test(races, an_earlier_fork_handler_may_read_the_clock_in_the_child)
{
	read_in_an_earlier_fork_handler();
}

Test(races, an_earlier_fork_handler_may_read_the_clock_without_wipe_on_fork)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_madvise, 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, MADV_WIPEONFORK, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EINVAL),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	setenv("GRUNNING_CPU_CLOCK", "perf", 1); /* in spite of the filter */
	assert_equal(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
	assert_equal(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
			   &(struct sock_fprog){ ARRAY_SIZE(rules), rules }),
		     0);
	read_in_an_earlier_fork_handler();
}

static void *read_often(UNUSED void *arg)
{
	for (int i = 0; i < 100; i++)
		grunning_cpu_time();
	return NULL;
}

/* The holder may be a fork that waits for malloc(), which the reader's signal has interrupted. */
Test(races, a_read_never_waits_for_a_lock)
{
	stats_now();
	spin_lock(&gr_workers_lock);
	on_another_pthread(read_often, NULL);
	spin_unlock(&gr_workers_lock);
}

static bool has_read;

/* Starting the clocks sleeps, and an absence is explained from a file. */
static void *read_while_cancelled(void *account)
{
	pthread_cancel(pthread_self());
	read_often(NULL);
	grunning_account_enter(account);
	for (int64_t start = grunning_cpu_time(); grunning_cpu_time() < start + 30 * MILLISECOND;)
		continue;
	has_read = true;
	return NULL;
}

Test(races, a_read_is_no_cancellation_point)
{
	pid_t rival = start_rival();

	on_another_pthread(read_while_cancelled, new_account(NULL, "tenant"));
	kill(rival, SIGKILL);
	cr_assert(has_read);
}

/* A scheduler may need a pool to resume the holder of a lock that fork() waits for. */
Test(races, a_fork_does_not_wait_for_a_pool_and_its_child_can_use_it)
{
	grunning_task *task = new_task(NULL), *other;

	spin_lock(&gr_tasks.lock);

	pid_t child = fork();

	if (!child) {
		grunning_task_destroy(task);
		_exit(grunning_task_create(&other, NULL) || slab_of(other) == slab_of(task));
	}
	spin_unlock(&gr_tasks.lock);
	assert_exits_with_0(child);
}

static pid_t checker;

static void *check_budget(void *account)
{
	store(checker, gettid());
	grunning_budget_check(account);
	return NULL;
}

static bool is_asleep(pid_t tid)
{
	char path[64], text[256];

	snprintf(path, sizeof(path), "/proc/self/task/%d/syscall", tid);
	return raw_read_file(path, text, sizeof(text)) && strtol(text, NULL, 10) == SYS_futex;
}

/*
 * A thread's first read section waits for a fork. The fork may be waiting for gr_accounts_lock,
 * and its holder for the budget's.
 */
Test(races, a_check_does_not_hold_its_budget_while_it_waits_for_a_fork)
{
	struct grunning_budget budget = { sizeof(budget), .rate_ns = SECOND };
	grunning_account *tenant = new_account(NULL, "tenant");

	if (access("/proc/self/syscall", R_OK))
		cr_skip_test("/proc does not say what a thread waits for");
	grunning_account_enter(grunning_account_enter(tenant));
	assert_equal(grunning_account_set_budget(tenant, &budget), 0);
	gr_fork_prepare();

	pthread_t thread = start_pthread(check_budget, tenant);

	while (!is_asleep(load(checker)))
		usleep(1000);

	bool is_held = load(tenant->group->budget.lock.held);

	gr_fork_parent();
	pthread_join(thread, NULL);
	cr_assert(!is_held);
}

static void *destroy_task(void *task)
{
	grunning_task_destroy(task);
	return NULL;
}

/* The same scheduler may first have to free a task, which holds its account's last reference. */
Test(races, the_last_reference_to_an_account_does_not_wait_for_a_fork)
{
	grunning_account *tenant = new_account(NULL, "tenant");
	grunning_account *query = new_account(tenant, "query");
	grunning_task *task = new_task(query);

	assert_equal(grunning_account_set_weight(query, 2), 0);
	grunning_task_exit(task);
	grunning_account_release(query);
	grunning_account_release(tenant);
	gr_fork_prepare();
	on_another_pthread(destroy_task, task);
	assert_equal(gr_account_count, 2);
	gr_fork_parent();
	assert_equal(gr_account_count, 0);
}

/* Short of memory, a task of the query is charged to the tenant's cell, as is the next task. */
Test(races, a_task_is_in_its_own_account_after_one_that_had_no_cell)
{
	attach_on_fake_clock();

	grunning_account *tenant = new_account(NULL, "tenant");
	grunning_account *query = new_account(tenant, "query");
	grunning_task *first = running_task(tenant), *second = new_task(query);

	gr_seam.fault = FAULT_NO_POOL_MEMORY;
	grunning_switch(second, GRUNNING_RUNNABLE);
	cr_assert(grunning_account_current() == query);
	cr_assert(gr_self.worker->account == tenant);
	grunning_switch(first, GRUNNING_RUNNABLE);
	cr_assert(grunning_account_current() == tenant);
}

/* As if an earlier thread on this stack had taken the worker after its destructors had run. */
static void *inherit_a_worker(void *reads)
{
	struct worker *left = gr_vacant_workers;

	gr_vacant_workers = NULL;
	pthread_setspecific(gr_exit_key, left);
	return reads ? read_often(NULL) : NULL;
}

Test(races, a_worker_that_was_taken_after_its_threads_destructors_is_not_lost)
{
	on_another_pthread(read_often, NULL);
	on_another_pthread(inherit_a_worker, NULL);
	on_another_pthread(inherit_a_worker, "reads");
	cr_assert(gr_vacant_workers == gr_workers && !gr_workers->next);
}
