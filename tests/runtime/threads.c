/* Starting the runtime; spawning, joining, sleeping; per-thread state. */
#include "tests/runtime/harness.h"

#include "base/time.h"
#include "runtime/core/runtime.h"
#include "runtime/options.h"

#include <fenv.h>
#include <sched.h>
#include <signal.h>
#include <sys/stat.h>

static int counter;

static void count_late(UNUSED void *unused)
{
	grt_sleep(2 * MILLISECOND);
	add_fetch(counter, 1);
}

static void spawn_detached(UNUSED void *unused)
{
	for (int i = 0; i < 50; i++)
		equal(grt_spawn(NULL, count_late, NULL, NULL), 0);
	equal(grt_detach(spawn(count_late, NULL)), 0);
	equal(grt_run(do_nothing, NULL, NULL), -EBUSY);
}

TEST(run, returns_when_detached_threads_have_ended_and_can_run_again)
{
	for (int round = 1; round <= 3; round++) {
		equal(grt_run(spawn_detached, NULL, NULL), 0);
		equal(counter, 51 * round);
	}
	equal(grt_spawn(NULL, do_nothing, NULL, NULL), -ESRCH);
	equal(grt_stats_read(&(struct grt_stats){ .size = sizeof(struct grt_stats) }), -ESRCH);
}

static bool restarts_over;

static void count_now(UNUSED void *unused)
{
	add_fetch(counter, 1);
}

/* One at a time, so that each run has a moment with no thread, and can end. */
static void *spawn_through_restarts(void *accepted)
{
	while (!load(restarts_over)) {
		grt_thread *thread;
		int error = grt_spawn(&thread, count_now, NULL, NULL);

		if (error) {
			equal(error, -ESRCH);
		} else {
			join(thread);
			bump_release(*(int *)accepted, 1);
		}
		usleep(100);
	}
	return NULL;
}

static void await_a_spawn(void *accepted)
{
	for (int before = load(*(int *)accepted); load(*(int *)accepted) == before;)
		grt_sleep(MILLISECOND);
}

TEST(run, a_spawn_from_outside_runs_or_is_refused_through_restarts)
{
	int accepted = 0;
	pthread_t pthread = start_pthread(spawn_through_restarts, &accepted);

	for (unsigned round = 0; round < 20; round++) {
		struct grt_opts opts = { sizeof(opts), .workers = round % 2 ? 1 : 4 };

		equal(grt_run(await_a_spawn, &accepted, &opts), 0);
	}
	store(restarts_over, true);
	pthread_join(pthread, NULL);
	equal(counter, accepted);
}

TEST(run, refuses_bad_options)
{
	const size_t size = sizeof(struct grt_opts);
	const struct grt_opts bad[] = {
		{ .size = 0 },
		{ size, .workers = 1025 },
		{ size, .workers = 4, .max_kernel_threads = 3 },
		{ size, .stack_size = SIZE_MAX },
		{ size, .quantum_ns = -1 },
		{ size, .flags = 1 << 20 },
		{ size, .signal = SIGKILL },
	};

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		equal(grt_run(do_nothing, NULL, &bad[i]), -EINVAL);
	equal(grt_run(NULL, NULL, NULL), -EINVAL);
	setenv("GRUNNING_WORKERS", "two", 1);
	equal(grt_run(do_nothing, NULL, NULL), -EINVAL);
}

static void expect_workers(void *count)
{
	equal(stats_now().workers, (uintptr_t)count);
}

TEST(run, takes_its_worker_count_from_the_environment_or_the_affinity_mask)
{
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	equal(sched_setaffinity(0, sizeof(one), &one), 0);
	unsetenv("GRUNNING_WORKERS");
	equal(grt_run(expect_workers, (void *)1, NULL), 0);
	setenv("GRUNNING_WORKERS", "3", 1);
	equal(grt_run(expect_workers, (void *)3, NULL), 0);
}

static void write_file(const char *path, const char *text)
{
	FILE *file = fopen(path, "w");

	check(file && fputs(text, file) >= 0 && !fclose(file));
}

TEST(run, follows_the_tightest_cgroup_quota)
{
	static const char *const folders[] = { "./a", "./a/b", "./cpu" };
	static const char *const files[][2] = {
		{ "a/cpu.max", "250000 100000\n" },
		{ "a/b/cpu.max", "max 100000\n" },
		{ "cpu/cpu.cfs_quota_us", "50000\n" },
		{ "cpu/cpu.cfs_period_us", "100000\n" },
		{ "v2", "0::/a/b\n" },
		{ "none", "0::/\n3:cpuset:/a\n" },
		{ "v1", "4:cpu,cpuacct:/on/the/host\n" },
	};
	char top[] = "/tmp/grunning-cgroup-XXXXXX";

	check(mkdtemp(top) && !chdir(top));
	for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
		equal(mkdir(folders[i], 0700), 0);
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		write_file(files[i][0], files[i][1]);

	equal(rt_cgroup_cpus("v2", "."), 3);
	equal(rt_cgroup_cpus("v1", "."), 1);
	equal(rt_cgroup_cpus("none", "."), 0);
	equal(rt_cgroup_cpus("missing", "."), 0);

	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		unlink(files[i][0]);
	for (size_t i = ARRAY_SIZE(folders); i--;)
		rmdir(folders[i]);
	rmdir(top);
}

GREEN_TEST(run, idle_workers_sleep, .workers = 4)
{
	grt_sleep(20 * MILLISECOND);

	int64_t before = read_clock(CLOCK_PROCESS_CPUTIME_ID);

	grt_sleep(400 * MILLISECOND);
	within(read_clock(CLOCK_PROCESS_CPUTIME_ID) - before, 0, 200 * MILLISECOND);
}

static int order[9], order_count;

static void take_turns(void *index)
{
	for (int i = 0; i < 3; i++) {
		order[order_count++] = (int)(uintptr_t)index;
		grt_yield();
	}
}

GREEN_TEST(threads, yield_goes_round_in_order, .workers = 1, .quantum_ns = 100 * SECOND,
	   .max_kernel_threads = 1)
{
	run_many(3, take_turns);
	for (int i = 0; i < 9; i++)
		equal(order[i], i % 3);
}

struct subtree {
	int64_t first, size, sum;
};

static void sum_subtree(void *arg)
{
	struct subtree *tree = arg, parts[10];
	grt_thread *threads[10];

	tree->sum = tree->size == 1 ? tree->first : 0;
	for (int i = 0; i < 10 && tree->size > 1; i++) {
		parts[i] =
			(struct subtree){ tree->first + i * tree->size / 10, tree->size / 10, 0 };
		threads[i] = spawn(sum_subtree, &parts[i]);
	}
	for (int i = 0; i < 10 && tree->size > 1; i++) {
		join(threads[i]);
		tree->sum += parts[i].sum;
	}
}

GREEN_TEST(threads, a_tree_of_spawns_runs_each_leaf_once, .workers = 3)
{
	struct subtree tree = { 0, WITH_TSAN ? 1000 : 10000, 0 };

	sum_subtree(&tree);
	equal(tree.sum, tree.size * (tree.size - 1) / 2);
	equal(stats_now().threads, 1);
}

static void set_flag(void *flag)
{
	store_release(*(bool *)flag, true);
}

GREEN_TEST(threads, an_idle_worker_steals, .workers = 2, .flags = GRT_COOPERATIVE)
{
	while (!stats_now().steals) {
		bool done = false;
		grt_thread *thread = spawn(set_flag, &done);

		while (!load_acquire(done))
			sched_yield();
		join(thread);
	}
}

GREEN_TEST(threads, misuse_is_an_error, .workers = 1)
{
	char name[GRUNNING_TASK_NAME_MAX + 2] = { 0 };
	bool done = false;
	grt_thread *thread = spawn(do_nothing, NULL);
	struct grt_spawn_opts opts = { .size = sizeof(opts), .name = name };

	memset(name, 'x', sizeof(name) - 1);
	equal(grt_join(grt_self()), -EDEADLK);
	equal(grt_join(NULL), -EINVAL);
	join(thread);
	equal(grt_join(thread), -EINVAL);
	equal(grt_detach(grt_self()), -EINVAL);
	equal(grt_spawn(NULL, NULL, NULL, NULL), -EINVAL);
	equal(grt_spawn(NULL, set_flag, &done, &opts), -ENAMETOOLONG);
	equal(grt_set_name(name), -ENAMETOOLONG);
	equal(grt_set_name(name + 1), 0);
	check(!strcmp(snapshot_of(grt_self()).name, name + 1));
	equal(grt_unpin(), -EINVAL);
	equal(grt_noswitch_end(), -EINVAL);
}

static void sleep_for_good(UNUSED void *unused)
{
	equal(grt_sleep(INT64_MAX), -ECANCELED);
	check(grt_cancelled());
	equal(grt_sleep(SECOND), -ECANCELED);
}

static grt_thread *joiner;

static void outlive_a_suspension(UNUSED void *unused)
{
	await_state(joiner, GRUNNING_WAIT_JOIN);
	equal(grt_detach(grt_self()), -EINVAL);
	equal(grt_sleep(MILLISECOND), 0);
	equal(grt_suspend(joiner), 0);
}

static void join_a_queued_thread(UNUSED void *unused)
{
	join(spawn(outlive_a_suspension, NULL));
}

GREEN_TEST(threads, a_joiner_that_is_suspended_meanwhile_stays_so, .workers = 1)
{
	joiner = spawn(join_a_queued_thread, NULL);
	await_state(joiner, GRUNNING_WAIT_SUSPENDED);
	equal(grt_resume(joiner), 0);
	join(joiner);
}

static grt_thread *latecomer;

static void wait_too_late(void *arg)
{
	grt_thread *thread = arg;
	int expected = thread->joiner ? -EINVAL : 0;

	equal(grt_wait(thread, GRT_FOREVER), expected);
}

/* The race lasts nanoseconds. This lets a waiter see what one sees that is caught in it. */
static void admit_a_latecomer(UNUSED void *unused)
{
	grt_thread *self = grt_self();

	while (!load(self->handle_taken))
		grt_yield();
	store(self->handle_taken, false);
	latecomer = spawn(wait_too_late, self);
	await_state(latecomer, GRUNNING_WAIT_JOIN);
	store(self->handle_taken, true);
}

GREEN_TEST(threads, a_wait_that_a_join_overtakes_is_refused_and_not_lost, .workers = 1)
{
	for (int i = 0; i < 10; i++) {
		join(spawn(admit_a_latecomer, NULL));
		join(latecomer);
	}
}

GREEN_TEST(threads, wait_keeps_the_handle_and_cancel_wakes_a_sleeper, .workers = 2)
{
	grt_thread *thread = spawn(sleep_for_good, NULL);

	equal(grt_wait(thread, soon()), -ETIMEDOUT);
	await_state(thread, GRUNNING_WAIT_SLEEP);
	equal(grt_cancel(thread), 0);
	equal(grt_wait(thread, GRT_FOREVER), 0);
	equal(snapshot_of(thread).state, GRUNNING_DEAD);
	equal(grt_thread_time(thread), snapshot_of(thread).state_ns[GRUNNING_RUNNING]);
	join(thread);
	check(!grt_cancelled());
}

static void sleep_a_while(void *index)
{
	int64_t nanos = (int64_t)((uintptr_t)index * 7919 % 200) * 100 * MICROSECOND + 1;
	int64_t start = grt_now();

	equal(grt_sleep(nanos), 0);
	check(grt_now() - start >= nanos);
}

GREEN_TEST(threads, no_sleep_ends_early_and_none_is_lost, .workers = 2)
{
	run_many(500, sleep_a_while);
}

static unsigned key;

static void count_value(void *value)
{
	add_fetch(counter, (int)(uintptr_t)value);
}

static void keep_a_value(void *index)
{
	check(!grt_key_get(key));
	equal(grt_key_set(key, index), 0);
	grt_sleep(MILLISECOND);
	check(grt_key_get(key) == index);
}

GREEN_TEST(threads, each_has_its_own_storage_and_destructors_run, .workers = 2)
{
	equal(grt_key_create(&key, count_value), 0);
	run_many(10, keep_a_value);
	equal(counter, 45);
	equal(grt_key_set(key + 1, NULL), -EINVAL);
	for (int i = 1; i < GRT_KEYS_MAX; i++)
		equal(grt_key_create(&(unsigned){ 0 }, NULL), 0);
	equal(grt_key_create(&(unsigned){ 0 }, NULL), -EAGAIN);
}

static void keep_a_rounding_mode(void *index)
{
	static const int modes[] = { FE_UPWARD, FE_DOWNWARD };
	volatile double one = 1, three = 3;

	equal(fegetround(), FE_TOWARDZERO);
	fesetround(modes[(uintptr_t)index]);

	volatile double third = one / three;

	for (int i = 0; i < 10; i++) {
		errno = 100 + (int)(uintptr_t)index;
		grt_yield();
		equal(errno, 100 + (uintptr_t)index);
		equal(fegetround(), modes[(uintptr_t)index]);
		check(one / three == third);
	}
}

GREEN_TEST(threads, each_keeps_its_errno_and_rounding_mode, .workers = 1)
{
	fesetround(FE_TOWARDZERO);
	run_many(2, keep_a_rounding_mode);
	equal(fegetround(), FE_TOWARDZERO);
}

static void echo_once(void *chan)
{
	int value;

	equal(grt_chan_recv(chan, &value, GRT_FOREVER), 0);
	value++;
	equal(grt_chan_send(chan, &value, GRT_FOREVER), 0);
}

static void *outsider(void *group)
{
	grt_chan *chan = new_chan(sizeof(int), 0);
	int value = 0;

	check(!grt_self());
	equal(grt_set_name("x"), -EPERM);
	equal(grt_pin(), -EPERM);
	equal(grt_chan_recv(chan, &value, soon()), -ETIMEDOUT);
	for (int i = 0; i < 200; i++) {
		grt_thread *thread = spawn(echo_once, chan);

		equal(grt_chan_send(chan, &value, GRT_FOREVER), 0);
		equal(grt_chan_recv(chan, &value, GRT_FOREVER), 0);
		join(thread);
	}
	equal(value, 200);
	grt_chan_destroy(chan);
	grt_sleep(300 * MILLISECOND); /* Every green thread is blocked, and it is no deadlock. */
	equal(grt_waitgroup_add(group, -1), 0);
	return NULL;
}

GREEN_TEST(threads, a_plain_pthread_can_spawn_wake_wait_and_join, .workers = 2)
{
	grt_waitgroup group = { 0 };

	grt_waitgroup_add(&group, 1);

	pthread_t pthread = start_pthread(outsider, &group);

	equal(grt_waitgroup_wait(&group, GRT_FOREVER), 0);
	pthread_join(pthread, NULL);
}

static void lock_for_good(void *mutex)
{
	grt_mutex_lock(mutex);
}

static void deadlock(UNUSED void *unused)
{
	grt_mutex mutex = { 0 };

	grt_mutex_lock(&mutex);
	join(spawn_as("stuck\033[2J", NULL, lock_for_good, &mutex));
}

TEST(threads, a_deadlock_is_reported_with_its_threads)
{
	const char *words = dying_words(deadlock);

	contains(words, "grunning: misuse: deadlock");
	contains(words, "\"stuck\\x1b[2J\" account \"\" [wait:mutex]");
	contains(words, "\"main\" account \"\" [wait:join]");
}

static void sleep_while_announced(UNUSED void *unused)
{
	grt_blocking_begin();
	grt_sleep(SECOND);
}

static void read_after_join(UNUSED void *unused)
{
	grt_thread *thread = spawn(do_nothing, NULL);

	join(thread);
	grt_thread_time(thread);
}

static void join_inside_a_released_account(UNUSED void *unused)
{
	grunning_account *account;

	equal(grunning_account_create(&account, NULL, "a"), 0);
	grunning_account_enter(account);

	grt_thread *thread = spawn(do_nothing, NULL);

	grunning_account_release(account);
	join(thread);
}

static void exit_the_kernel_thread(UNUSED void *unused)
{
	pthread_exit(NULL);
}

TEST(threads, pthread_exit_is_named_and_does_not_hang)
{
	need_bare_machine("the tool does not follow an unwind from one stack to another");
	contains(dying_words(exit_the_kernel_thread), "a green thread called pthread_exit()");
}

TEST(threads, misuse_that_cannot_be_an_error_is_named)
{
	contains(dying_words(sleep_while_announced), "between grt_blocking_begin()");
	contains(dying_words(read_after_join), "used after grt_join()");
	contains(dying_words(join_inside_a_released_account), "still inside it");
}
