/* What the runtime records, for every way in which a thread can leave and regain its processor. */
#include "tests/runtime/harness.h"

#include "libgrunning/seam.h"

#include <poll.h>
#include <sys/resource.h>

static void advance(int64_t nanos)
{
	add_fetch(gr_seam.wall, nanos);
}

/* One way out: the subject calls `leave`, and is in `state` until main calls `release`. */
struct way {
	enum grunning_state state;
	void (*leave)(void);
	void (*release)(void);
};

static grt_mutex mutex, cond_mutex;
static grt_cond cond;
static grt_waitgroup group;
static grt_chan *chan;
static grt_thread *subject;
static int ends[2];
static bool started, released;

static void by_yield(void)
{
	while (!load(released))
		grt_yield();
}

static void by_checkpoint(void)
{
	while (!load(released))
		grt_checkpoint();
}

static void by_force(void)
{
	spin_until(&released);
}

static void by_sleep(void)
{
	equal(grt_sleep(1000 * SECOND), -ECANCELED);
}

static void by_mutex(void)
{
	grt_mutex_lock(&mutex);
	grt_mutex_unlock(&mutex);
}

static void by_cond(void)
{
	grt_mutex_lock(&cond_mutex);
	equal(grt_cond_wait(&cond, &cond_mutex, GRT_FOREVER), -ECANCELED);
	grt_mutex_unlock(&cond_mutex);
}

static void by_group(void)
{
	equal(grt_waitgroup_wait(&group, GRT_FOREVER), -ECANCELED);
}

static void by_channel(void)
{
	equal(grt_chan_recv(chan, NULL, GRT_FOREVER), 0);
}

static void receive(UNUSED void *unused)
{
	by_channel();
}

static void by_join(void)
{
	join(spawn(receive, NULL));
}

static void by_pinned_wait(void)
{
	grt_pin();
	by_channel();
	grt_unpin();
}

static void by_io(void)
{
	equal(grt_wait_fd(ends[0], POLLIN, GRT_FOREVER), POLLIN);
	equal(read(ends[0], &(char){ 0 }, 1), 1);
}

static void by_syscall(void)
{
	grt_blocking_begin();
	equal(read(ends[0], &(char){ 0 }, 1), 1);
	grt_blocking_end();
}

static void with_flag(void)
{
	store_release(released, true);
}

static void with_cancel(void)
{
	grt_cancel(subject);
}

static void with_unlock(void)
{
	grt_mutex_unlock(&mutex);
}

static void with_send(void)
{
	equal(grt_chan_send(chan, NULL, GRT_FOREVER), 0);
}

static void with_write(void)
{
	equal(write(ends[1], "x", 1), 1);
}

static void run_leave_run(void *arg)
{
	const struct way *way = arg;

	advance(5 * MILLISECOND);
	store_release(started, true);
	way->leave();
	advance(1 * MILLISECOND);
	equal(grunning_time(), 6 * MILLISECOND);
}

/* The subject is held while 100 ms pass, so that it cannot start running in the middle of them. */
static void let_time_pass(enum grunning_state state)
{
	if (state == GRUNNING_SYSCALL) {
		await_state(subject, state);
		advance(100 * MILLISECOND);
		return;
	}
	for (bool done = false; !done;) {
		if (state != GRUNNING_WAIT_SUSPENDED)
			while (snapshot_of(subject).state != state)
				grt_yield();
		equal(grt_suspend(subject), 0);
		done = snapshot_of(subject).state == state;
		if (done)
			advance(100 * MILLISECOND);
		equal(grt_resume(subject), 0);
	}
}

static void try_way(void *arg)
{
	const struct way *way = arg;

	started = released = false;
	subject = spawn(run_leave_run, arg);
	while (!load_acquire(started))
		grt_yield();
	let_time_pass(way->state);
	way->release();
	equal(grt_wait(subject, GRT_FOREVER), 0);

	struct grunning_snapshot snapshot = snapshot_of(subject);

	equal(grt_thread_time(subject), 6 * MILLISECOND);
	equal(snapshot.state_ns[way->state], 100 * MILLISECOND);
	equal(snapshot.lifetime_ns, 106 * MILLISECOND);
	equal(snapshot.cpu_ns, (way->state == GRUNNING_SYSCALL ? 106 : 6) * MILLISECOND);
	join(subject);
}

static void set_up_and_try(void *way)
{
	grt_mutex_lock(&mutex);
	try_way(way);
	grt_mutex_unlock(&mutex);
}

static void try_ways(const struct way *ways, size_t count, unsigned workers)
{
	struct grt_opts opts = { .size = sizeof(opts), .workers = workers };

	gr_seam.fake_clock = true;
	chan = new_chan(0, 0);
	grt_waitgroup_add(&group, 1);
	equal(pipe(ends), 0);
	for (size_t i = 0; i < count; i++)
		equal(grt_run(set_up_and_try, (void *)&ways[i], &opts), 0);
	grt_chan_destroy(chan);
}

TEST(accounting, five_ms_then_any_wait_then_one_ms_is_exactly_six)
{
	static const struct way ways[] = {
		{ GRUNNING_RUNNABLE, by_yield, with_flag },
		{ GRUNNING_PREEMPTED, by_checkpoint, with_flag },
		{ GRUNNING_WAIT_SLEEP, by_sleep, with_cancel },
		{ GRUNNING_WAIT_MUTEX, by_mutex, with_unlock },
		{ GRUNNING_WAIT_COND, by_cond, with_cancel },
		{ GRUNNING_WAIT_GROUP, by_group, with_cancel },
		{ GRUNNING_WAIT_CHANNEL, by_channel, with_send },
		{ GRUNNING_WAIT_CHANNEL, by_pinned_wait, with_send },
		{ GRUNNING_WAIT_JOIN, by_join, with_send },
		{ GRUNNING_WAIT_IO, by_io, with_write },
		{ GRUNNING_SYSCALL, by_syscall, with_write },
	};

	try_ways(ways, ARRAY_SIZE(ways), 1);
}

TEST(accounting, five_ms_then_forced_preemption_then_one_ms_is_exactly_six)
{
	need_signals();
	try_ways(&(struct way){ GRUNNING_PREEMPTED, by_force, with_flag }, 1, 1);
}

TEST(accounting, five_ms_then_a_scan_then_one_ms_is_exactly_six)
{
	static const struct way ways[] = {
		{ GRUNNING_WAIT_SUSPENDED, by_force, with_flag },
		{ GRUNNING_WAIT_SUSPENDED, by_checkpoint, with_flag },
	};

	need_signals();
	try_ways(ways, ARRAY_SIZE(ways), 2);
}

/* From here on the clocks are real, and the judge is the kernel's own CPU clock. */

static int64_t kernel_cpu(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * SECOND + now.tv_nsec;
}

/* Returns what it really burnt. Forced preemption keeps a thread on its kernel thread. */
static int64_t burn_by_kernel(int64_t nanos)
{
	int64_t start = kernel_cpu(), now;

	while ((now = kernel_cpu()) - start < nanos)
		continue;
	return now - start;
}

static void expect_20_ms(void)
{
	int64_t cpu = grunning_cpu_time(), running = grunning_time();
	int64_t truth = burn_by_kernel(20 * MILLISECOND);

	within(grunning_cpu_time() - cpu, truth * 3 / 4, truth * 3 / 2);
	check(grunning_time() - running >= truth * 99 / 100);
}

static void *send_from_outside(UNUSED void *unused)
{
	grt_sleep(50 * MILLISECOND);
	with_send();
	return NULL;
}

static void wake_in_two_ways(UNUSED void *unused)
{
	grt_sleep(50 * MILLISECOND);
	with_write();
	grt_sleep(100 * MILLISECOND);
	with_send();
}

GREEN_TEST(accounting, a_burn_is_billed_after_each_kind_of_wake_up, .workers = 2)
{
	chan = new_chan(0, 0);
	equal(pipe(ends), 0);

	grt_sleep(50 * MILLISECOND);
	expect_20_ms();

	grt_thread *waker = spawn(wake_in_two_ways, NULL);

	by_io();
	expect_20_ms();
	by_channel();
	expect_20_ms();
	join(waker);

	pthread_t pthread = start_pthread(send_from_outside, NULL);

	by_channel();
	expect_20_ms();
	pthread_join(pthread, NULL);
	grt_chan_destroy(chan);
}

static grunning_account *tenant;
static int64_t truths[10];

static void work_in_steps(void *index)
{
	for (uintptr_t step = 0; step < 5 * ((uintptr_t)index + 1); step++) {
		truths[(uintptr_t)index] += burn_by_kernel(MILLISECOND);
		grt_yield();
	}
	check(grunning_account_current() == tenant);
}

static void bill_ten_threads(UNUSED void *unused)
{
	grt_thread *threads[10];
	int64_t sum = 0;

	equal(grunning_account_create(&tenant, NULL, "tenant"), 0);
	for (uintptr_t i = 0; i < 10; i++)
		threads[i] = spawn_as(NULL, tenant, work_in_steps, (void *)i);
	for (int i = 0; i < 10; i++) {
		equal(grt_wait(threads[i], GRT_FOREVER), 0);

		int64_t cpu = snapshot_of(threads[i]).cpu_ns;

		within(cpu, truths[i] * 9 / 10 - 3 * MILLISECOND,
		       truths[i] * 11 / 10 + 3 * MILLISECOND);
		sum += cpu;
		join(threads[i]);
	}
	within(grunning_account_cpu_time(tenant), sum, sum + 10); /* Each part is rounded down. */
	grunning_account_release(tenant);
}

TEST(accounting, work_of_one_to_ten_is_billed_one_to_ten_with_more_workers_than_cores)
{
	need_bare_machine("the tool's own work is billed too");
	equal(grt_run(bill_ten_threads, NULL,
		      &(struct grt_opts){ sizeof(struct grt_opts), .workers = 8 }),
	      0);
}

static void check_inherited(void *account)
{
	check(grunning_account_current() == account);
	grt_sleep(MILLISECOND);
	check(!strcmp(snapshot_of(grt_self()).account, "a"));
}

GREEN_TEST(accounting, a_spawned_thread_inherits_its_account_and_keeps_it_alive, .workers = 2)
{
	struct grunning_stats stats = { .size = sizeof(stats) };
	grunning_account *account;

	equal(grunning_account_create(&account, NULL, "a"), 0);
	grunning_account_enter(account);

	grt_thread *thread = spawn(check_inherited, account);

	grunning_account_enter(NULL);
	grunning_account_release(account);
	join(thread);
	equal(grunning_stats_read(&stats), 0);
	equal(stats.accounts, 0);
}

static int64_t children_queued, children_ran;

/* Every third one waits, and so leaves more for the next in its memory to clear. */
static void add_own_times(void *index)
{
	struct grunning_snapshot self = snapshot_of(grt_self());

	equal(self.switches, 1);
	for (int state = 0; state < GRUNNING_STATES; state++)
		if (state != GRUNNING_RUNNING && state != GRUNNING_RUNNABLE)
			equal(self.state_ns[state], 0);
	if ((uintptr_t)index % 3 == 0) {
		grt_sleep(MICROSECOND);
		self = snapshot_of(grt_self());
	}
	children_queued += self.state_ns[GRUNNING_RUNNABLE];
	children_ran += self.state_ns[GRUNNING_RUNNING];
}

/* The fake clock never takes the quick ways to spawn and to end, so this is on the real one. */
GREEN_TEST(accounting, short_threads_start_from_zero_and_leave_their_times_to_their_account,
	   .workers = 1, .quantum_ns = 1000 * SECOND, .flags = GRT_COOPERATIVE)
{
	struct grunning_account_times times = { .size = sizeof(times) };
	grunning_account *account;
	const intptr_t count = 600;

	equal(grunning_account_create(&account, NULL, "a"), 0);

	struct grunning_snapshot before = snapshot_of(grt_self());

	grunning_account_enter(account);
	for (intptr_t i = 0; i < count; i++) {
		grt_thread *thread;

		equal(grt_spawn(&thread, add_own_times, (void *)i, NULL), 0);
		join(thread);
	}
	grunning_account_enter(NULL);

	struct grunning_snapshot after = snapshot_of(grt_self());
	int64_t queued = children_queued + after.state_ns[GRUNNING_RUNNABLE] -
			 before.state_ns[GRUNNING_RUNNABLE];

	/* Each snapshot rounds to a nanosecond. */
	equal(grunning_account_snapshot(account, &times), 0);
	within(times.off_cpu_ns[GRUNNING_RUNNABLE], queued - 2 * count, queued + 2 * count);
	within(times.running_ns, children_ran, after.lifetime_ns);
	grunning_account_release(account);
}

static uint64_t accounts_alive(void)
{
	struct grunning_stats stats = { .size = sizeof(stats) };

	equal(grunning_stats_read(&stats), 0);
	return stats.accounts;
}

GREEN_TEST(accounting, threads_that_were_joined_or_detached_let_their_account_end, .workers = 1)
{
	uint64_t before = accounts_alive();
	grunning_account *account;

	equal(grunning_account_create(&account, NULL, "a"), 0);
	grunning_account_enter(account);
	for (int i = 0; i < 100; i++) {
		equal(grt_spawn(NULL, do_nothing, NULL, NULL), 0);
		join(spawn(do_nothing, NULL));
	}
	while (stats_now().threads > 1)
		grt_yield();
	grunning_account_enter(NULL);
	equal(accounts_alive(), before + 1);
	grunning_account_release(account);
	while (accounts_alive() != before) /* The last may be ending on another worker. */
		grt_yield();
}
